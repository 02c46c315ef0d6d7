from uuid import uuid4

from django.conf import settings
from django.db import models
from django.urls import reverse

from annotation.models import Annotator, Job, Post, Project
from annotation.storage import project_folder

ORIGIN_PREFIX = "import:"


def upload_name(record: "Import", file_name: str) -> str:
    return f"{project_folder(record.project_id)}/uploads/{uuid4().hex}"


class Import(models.Model):
    """One file, from its upload to the record of what it added."""

    class State(models.TextChoices):
        DRAFT = "draft", "Not imported"
        CHECKING = "checking", "Checking"
        WRITING = "writing", "Importing"
        DONE = "done", "Imported"
        UNDOING = "undoing", "Undoing"
        UNDONE = "undone", "Undone"

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    file_name = models.TextField()
    size = models.BigIntegerField()
    # The upload and its preview hold authors' names, so both go as soon as the import is done.
    upload = models.FileField(upload_to=upload_name, blank=True)
    preview = models.JSONField(null=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT, db_index=True)
    mapping = models.JSONField(default=dict)
    # {field: [values]} that the last attempt found to fit no option.
    unknown = models.JSONField(default=dict)
    counts = models.JSONField(default=dict)
    notes = models.JSONField(default=list)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.file_name

    def get_absolute_url(self) -> str:
        return reverse("import_file", args=[self.project_id, self.pk])

    @property
    def origin(self) -> str:
        return f"{ORIGIN_PREFIX}{self.pk}"

    def move(self, to: str, *sources: str) -> bool:
        """Changes the state only from one of `sources`, so that of two who try at once only one succeeds."""
        moved = Import.objects.filter(pk=self.pk, state__in=sources).update(state=to)
        self.refresh_from_db(fields=["state"])
        return bool(moved)


class Change(models.Model):
    """What an import did to a post that was there before it, so that this can be undone."""

    class Kind(models.TextChoices):
        GOLD = "gold"
        ANNOTATION = "annotation"
        SKIP = "skip"
        METADATA = "metadata"
        # It gave labels that the post had already, and so relies on the import that brought them.
        REPEAT = "repeat"

    source = models.ForeignKey(Import, models.CASCADE, related_name="changes")
    post = models.ForeignKey(Post, models.CASCADE, related_name="import_changes")
    kind = models.CharField(max_length=10, choices=Kind)
    annotator = models.ForeignKey(Annotator, models.CASCADE, null=True, related_name="+", db_index=False)
    round = models.PositiveSmallIntegerField(default=1)
    # The changed row's columns as they were; NULL where the import made the row.
    before = models.JSONField(null=True)


class Sighting(models.Model):
    """Another file, a crawl or the API brought an imported post too, so the post outlives the undoing of its import."""

    post = models.ForeignKey(Post, models.CASCADE, related_name="sightings", db_index=False)
    origin = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post", "origin"], name="sighted_once")]


class ErasedAuthor(models.Model):
    """Keeps a later crawl or import from bringing an erased author's posts back."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="erased_authors")
    pseudonym = models.CharField(max_length=40)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "pseudonym"], name="erased_once")]
