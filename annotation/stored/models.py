from django.db import models
from django.utils import timezone

from annotation.models import Job, Project


class StoredReport(models.Model):
    """Figures that took a while to work out. Any row can be deleted at any time."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="stored_reports")
    # Digests of what was asked, and of the state of the data that the answer came from.
    key = models.CharField(max_length=64)
    stamp = models.CharField(max_length=64, blank=True)
    data = models.JSONField(null=True)
    computed = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="one_stored_report")]
