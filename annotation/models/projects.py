import secrets
from functools import lru_cache
from uuid import UUID, uuid4

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from annotation.core.scheme import Scheme
from annotation.core.scheme_format import parse_scheme

SHARE = [MinValueValidator(0.0), MaxValueValidator(1.0)]
OVERLAP = [MinValueValidator(1), MaxValueValidator(50)]


class Role(models.TextChoices):
    ANNOTATOR = "annotator"
    RESEARCHER = "researcher"
    MODERATOR = "moderator"
    ADMIN = "admin"


class Project(models.Model):
    """Save with `update_fields`: the queue changes `labels_stamp` and `pool_cursor` all the time."""

    class Aggregation(models.TextChoices):
        MAJORITY = "majority"
        DAWID_SKENE = "dawid_skene", "Dawid-Skene"

    name = models.CharField(max_length=100, unique=True)
    created = models.DateTimeField(auto_now_add=True)
    seed = models.IntegerField(default=0)
    pseudonym_key = models.CharField(max_length=64, default=secrets.token_hex)
    notice = models.TextField(blank=True)
    scheme_version = models.ForeignKey("SchemeVersion", models.SET_NULL, null=True, related_name="+")
    aggregation = models.CharField(max_length=20, choices=Aggregation, default=Aggregation.MAJORITY)
    # Changes whenever an answer or a label does: a key for caching reports.
    labels_stamp = models.BigIntegerField(default=0)

    overlap = models.PositiveSmallIntegerField(default=1, validators=OVERLAP)
    overlap_share = models.FloatField(default=1.0, validators=SHARE)
    break_ties = models.BooleanField(default=False)
    serve_pool = models.BooleanField(default=True)
    random_share = models.FloatField(default=0.4, validators=[MinValueValidator(0.05), MaxValueValidator(1.0)])
    # How far the random share has come through the lottery order; from 1 on, through the posts with gold labels.
    pool_cursor = models.FloatField(default=0.0)
    check_share = models.FloatField(default=0.0, validators=[MinValueValidator(0.0), MaxValueValidator(0.5)])
    pass_mark = models.FloatField(default=0.8, validators=SHARE)
    suggestions = models.BooleanField(default=False)
    withheld_share = models.FloatField(default=0.2, validators=[MinValueValidator(0.05), MaxValueValidator(1.0)])

    daily_cap = models.PositiveIntegerField(default=0)
    break_minutes = models.PositiveSmallIntegerField(default=45)
    blur = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    @property
    def scheme(self) -> Scheme:
        assert self.scheme_version_id
        return scheme_of(self.scheme_version_id)


class SchemeVersion(models.Model):
    """Never changed once saved: an edit makes the next version."""

    id = models.UUIDField(primary_key=True, default=uuid4)
    project = models.ForeignKey(Project, models.CASCADE, related_name="scheme_versions")
    number = models.PositiveIntegerField()
    data = models.JSONField()
    note = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="scheme_version_number")]

    @property
    def scheme(self) -> Scheme:
        return scheme_of(self.pk)


@lru_cache(maxsize=256)
def scheme_of(version_id: UUID) -> Scheme:
    return parse_scheme(SchemeVersion.objects.get(pk=version_id).data)


class Member(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_membership")]


class AuditEntry(models.Model):
    """One change that an admin made. Names are copied, so that the entry outlives what it names."""

    project = models.ForeignKey(Project, models.SET_NULL, null=True, related_name="audit_entries")
    actor = models.CharField(max_length=150)
    action = models.CharField(max_length=100)
    detail = models.TextField(blank=True)
    created = models.DateTimeField(auto_now_add=True)
