from typing import Any

from django.dispatch import receiver

from annotation import events
from models_app.models import Run


@receiver(events.run_published)
def judge_outside_run(run: Run, **_: Any) -> None:
    """A trained run is judged before it is published."""
    from models_app.judging.evaluation import record_metrics

    if run.kind != Run.Kind.MODEL:
        record_metrics(run)
