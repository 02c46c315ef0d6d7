from typing import Any

from django.dispatch import receiver

from annotation import events
from models_app.active import schedule, services
from models_app.models import Run
from models_app.training.lifecycle import active_run_changed

events.periodic(services.reorder_where_due)
events.periodic(schedule.retrain_where_due)


@receiver(events.run_published)
def order_by_finished_run(run: Run, **_: Any) -> None:
    services.order_by_finished_run(run)


@receiver(active_run_changed)
def order_by_promoted_run(run: Run | None, **_: Any) -> None:
    services.order_by_promoted_run(run)
