from annotation import events
from models_app.training.sources import LabelSource, register
from moderation import feedback

events.periodic("moderation.screening.start_due_screenings")
events.on(events.posts_added, "moderation.intake.enlist_if_watching")
events.on(events.posts_erased, "moderation.log.erase_words")
events.on(events.posts_erased, "moderation.tallies.uncount")
events.on(events.active_run_changed, "moderation.thresholds.follow_promotion")

register(LabelSource("moderation", "Moderators’ decisions", feedback.decision_labels))
register(LabelSource("reports", "Users’ reports that no moderator has decided yet", feedback.report_labels))
