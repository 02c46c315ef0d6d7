from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse

from annotation.models import Job, Project
from annotation.storage import project_folder


def stored_name(export: "Export", file_name: str) -> str:
    return f"{project_folder(export.project_id)}/exports/{uuid4().hex}"


class Export(models.Model):
    """A file that a job makes for download. It is kept for a week."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="exports")
    # An `annotation.exporting.services.Order`.
    order = models.JSONField()
    file_name = models.TextField()
    selection = models.TextField()
    file = models.FileField(upload_to=stored_name, blank=True)
    rows = models.BigIntegerField(null=True)
    size = models.BigIntegerField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True, db_index=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    def get_absolute_url(self) -> str:
        return reverse("export_file", args=[self.project_id, self.pk])
