from uuid import uuid4

from django.conf import settings
from django.db import models

from annotation.models import Post
from models_app.models import Run


class Training(models.Model):
    """What only a trained run has."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="training")
    # Names the model's folder. Ids can be used again after a restore, and a cached copy must never be another's.
    token = models.UUIDField(default=uuid4)
    # {path within the folder: bytes}
    files = models.JSONField(default=dict)
    seconds = models.FloatField(null=True)
    # Among the scored posts, those longer than the model reads.
    truncated = models.IntegerField(default=0)
    scored = models.IntegerField(default=0)
    # Every post was scored, not only the labelled ones.
    covers_pool = models.BooleanField(default=False)
    # A base model finishes without being published, as it predicts nothing.
    finished = models.DateTimeField(null=True)

    @property
    def size(self) -> int:
        return sum(self.files.values())


class Promotion(models.Model):
    """The stack of a project's active models: rolling back pops it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="promotions")
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")


class ErasedText(models.Model):
    """The fingerprint of a deleted post that a run saw. If its text comes back, the run is still not judged on it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="erased_texts")
    duplicate_group = models.BigIntegerField()


class Explanation(models.Model):
    """Stored, because a web process cannot load a model."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="explanations", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    # [[start, end, weight], ...], as in `ml.estimator.Highlight`.
    spans = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "post"], name="one_explanation")]
