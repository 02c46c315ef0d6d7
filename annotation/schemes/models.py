from django.db import models

from annotation.models import Project


class SchemeDraft(models.Model):
    """Edits that nobody annotates with yet. Always a valid scheme; saving it makes the next `SchemeVersion`."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    data = models.JSONField()
