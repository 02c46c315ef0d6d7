from functools import partial
from typing import Any

from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver

from models_app.training.artifacts import delete_files
from models_app.training.models import Training


@receiver(post_delete, sender=Training)
def delete_model_files(instance: Training, **_: Any) -> None:
    transaction.on_commit(partial(delete_files, instance))
