from django.db import models
from django.urls import reverse

from annotation.models import Job, Project


class Study(models.Model):
    """Runs that are trained by one job and read together."""

    class Kind(models.TextChoices):
        MATRIX = "matrix", "Domain matrix"
        GREN = "gren", "Gren’s study"

    project = models.ForeignKey(Project, models.CASCADE, related_name="studies")
    kind = models.CharField(max_length=10, choices=Kind)
    title = models.TextField()
    field = models.CharField(max_length=60)
    # The matrix's columns; for Gren's study, the first domain and the new one.
    domains = models.JSONField()
    # [[role, run id], ...] in the order of training. A run may since have been deleted.
    parts = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.project_id, self.pk])
