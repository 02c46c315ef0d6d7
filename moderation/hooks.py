from typing import Any

from django.dispatch import receiver

from annotation import events
from annotation.models import Project
from models_app.training.lifecycle import active_run_changed
from models_app.training.sources import LabelSource, register
from moderation import feedback, log, screening, thresholds

events.periodic(screening.start_due_screenings)
register(LabelSource("moderation", "Moderators’ decisions", feedback.decision_labels))
register(LabelSource("reports", "Users’ reports that no moderator has decided yet", feedback.report_labels))


@receiver(events.posts_added)
def screen_new_posts(project: Project, post_ids: list[int], **_: Any) -> None:
    screening.enlist_if_watching(project, post_ids)


@receiver(events.posts_erased)
def erase_quotes(post_ids: list[int], **_: Any) -> None:
    log.erase_words(post_ids)


@receiver(active_run_changed)
def choose_threshold_again(project: Project, **_: Any) -> None:
    thresholds.follow_promotion(project)
