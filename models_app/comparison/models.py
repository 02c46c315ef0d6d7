from django.conf import settings
from django.db import models

from annotation.models import Post
from models_app.models import Run


class RunSheet(models.Model):
    """A run's answers on the labelled posts, packed as `sheets.ROW`. Only a cache: it can be deleted at any time."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    # The run's `predictions_changed` when these were read.
    stamp = models.DateTimeField(null=True)
    rows = models.BinaryField()


class CauseTag(models.Model):
    """Why a post is where it is in the comparison of two runs. `first` is the run with the lower id."""

    first = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Run, models.CASCADE, related_name="+")
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    cause = models.CharField(max_length=40)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["first", "second", "post", "cause"], name="one_cause_tag")]
