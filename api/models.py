from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.models import Job, Post, Project


class Scope(models.TextChoices):
    SCORE = "score", "score: score texts"
    SUBMIT = "submit", "submit: send posts, reports and appeals"
    READ = "read", "read: read cases, decisions and policies"
    IMPORT = "import", "import: import files"
    EXPORT = "export", "export: export all posts, annotations and labels"
    JOBS = "jobs", "jobs: list, start and cancel jobs, and promote models"


class Key(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="api_keys")
    name = models.CharField(max_length=100)
    # The key itself is shown once and never stored. Its start tells keys apart.
    start = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    # Of the posts and texts that name none.
    domain = models.CharField(max_length=200, blank=True)
    per_minute = models.PositiveIntegerField(default=600)
    # The minute of its last request, counted from 1970, and its requests in that minute.
    minute = models.BigIntegerField(default=0)
    used = models.IntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    revoked = models.DateTimeField(null=True)


class Receipt(models.Model):
    """The job that a request with an `Idempotency-Key` started."""

    key = models.ForeignKey(Key, models.CASCADE, related_name="receipts")
    token = models.CharField(max_length=200)
    # A digest of the request, to notice a token that is used for another.
    request = models.CharField(max_length=64)
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "token"], name="one_receipt")]


class Webhook(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="webhooks")
    url = models.CharField(max_length=2000)
    # Empty: the posts of all domains.
    domain = models.CharField(max_length=200, blank=True)
    # Signing needs the secret itself, so it cannot be stored hashed.
    secret = models.CharField(max_length=100)
    paused = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.project_id, self.pk])


class Delivery(models.Model):
    """One event for one webhook, written in the transaction of the decision that it tells of."""

    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        FAILED = "failed"

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    # None for a test event.
    post = models.ForeignKey(Post, models.CASCADE, null=True, related_name="+", db_index=False)
    uuid = models.UUIDField(default=uuid4)
    payload = models.JSONField()
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    # The next attempt. A sender claims the row by moving it on.
    due = models.DateTimeField(default=timezone.now)
    # [{"time", "outcome"}]
    attempts = models.JSONField(default=list)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            # The next delivery, and the earlier ones of its post: `webhooks.send_due`.
            models.Index(fields=["webhook", "due"], condition=models.Q(state="waiting"), name="delivery_due"),
            models.Index(fields=["post", "webhook", "id"], name="delivery_order"),
        ]
