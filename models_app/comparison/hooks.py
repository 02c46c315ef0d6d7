from typing import Any

from django.dispatch import receiver

from annotation.events import run_published
from models_app.models import Run


@receiver(run_published)
def prepare_for_comparing(run: Run, **event: Any) -> None:
    from models_app.comparison.sheets import prepare  # NumPy, which every command would otherwise load

    prepare(run)
