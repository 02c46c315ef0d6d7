from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.models.projects import Project


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN_STATES = (State.QUEUED, State.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    title = models.TextField()
    # The dotted path of `handler(reporter, **params)`, so that the web process need not import it.
    handler = models.CharField(max_length=200)
    params = models.JSONField(default=dict)
    queue = models.CharField(max_length=20)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    cancel_requested = models.BooleanField(default=False)
    done = models.FloatField(default=0)
    total = models.FloatField(default=0)
    seconds_left = models.FloatField(null=True)
    message = models.TextField(blank=True)
    log = models.TextField(blank=True)
    # {name: [[x, y], ...]}
    series = models.JSONField(default=dict)
    # What the handler returned. The job's page shows its "summary" and links to its "url".
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)
    started = models.DateTimeField(null=True)
    finished = models.DateTimeField(null=True)
    heartbeat = models.DateTimeField(default=timezone.now)

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.project_id, self.pk])

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN_STATES


class Worker(models.Model):
    """The last sign of life from a worker process."""

    # Its host's name and its process id.
    name = models.CharField(max_length=300, unique=True)
    queue = models.CharField(max_length=20)
    seen = models.DateTimeField()
