from django.db import models

from annotation.models import Project


class Shard(models.Model):
    """A part of some work that any worker on any host can do."""

    class State(models.TextChoices):
        FREE = "free"
        TAKEN = "taken"
        DONE = "done"

    project = models.ForeignKey(Project, models.CASCADE, related_name="shards")
    # `services.Work.name`
    work = models.TextField()
    part = models.JSONField()
    state = models.CharField(max_length=5, choices=State, default=State.FREE)
