from django.conf import settings
from django.db import models
from django.utils import timezone

from annotation.models.posts import Post
from annotation.models.projects import Project, SchemeVersion


class Annotator(models.Model):
    """A person whose judgements count in a project. Raters from an imported file have no account."""

    class Stage(models.TextChoices):
        """New people go through the training round and the qualification test, where the project has them."""

        NEW = "new"
        WORKING = "working"
        FAILED = "failed", "Did not pass"

    project = models.ForeignKey(Project, models.CASCADE, related_name="annotators")
    name = models.TextField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="annotators")
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.NEW)
    quota = models.PositiveIntegerField(null=True, blank=True)
    accepted_notice = models.BooleanField(default=False)
    # No open slot below this rank is free for this person.
    cursor = models.BigIntegerField(default=0)
    # Slots filled: in all, and on `day`.
    answered = models.PositiveIntegerField(default=0)
    answered_on_day = models.PositiveIntegerField(default=0)
    day = models.DateField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="annotator_name"),
            models.UniqueConstraint(fields=["project", "user"], name="annotator_user"),
        ]

    def __str__(self) -> str:
        return self.name


class Annotation(models.Model):
    """One person's judgement of a post in one round, as it stands now. Its history is in `revisions`."""

    class Purpose(models.TextChoices):
        """Only regular judgements are votes; the others are marked against a gold label."""

        REGULAR = "regular"
        TRAINING = "training"
        QUALIFICATION = "qualification"
        CHECK = "check", "Gold check"

    project = models.ForeignKey(Project, models.CASCADE, related_name="annotations")
    post = models.ForeignKey(Post, models.CASCADE, related_name="annotations", db_index=False)
    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="annotations")
    round = models.PositiveSmallIntegerField(default=1)
    purpose = models.CharField(max_length=15, choices=Purpose, default=Purpose.REGULAR)
    # NULL is "not applicable".
    answers = models.JSONField(null=True)
    # What agreement uses: the last answers given with no suggestion, label or other answer in sight. NULL if none.
    blind_answers = models.JSONField(null=True)
    # Time spent on the first revision; NULL when imported.
    seconds = models.FloatField(null=True)
    origin = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post", "annotator", "round"], name="one_judgement_a_round")]
        indexes = [
            # The few answers that are marked against gold labels, and are no votes.
            models.Index(fields=["project"], name="annotation_marked", condition=~models.Q(purpose="regular")),
        ]


class Revision(models.Model):
    """Append-only."""

    class Suggestion(models.TextChoices):
        NONE = ""
        SHOWN = "shown"
        WITHHELD = "withheld"

    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="revisions")
    answers = models.JSONField(null=True)
    scheme_version = models.ForeignKey(SchemeVersion, models.CASCADE, related_name="+", db_index=False)
    blind = models.BooleanField(default=True)
    seconds = models.FloatField(null=True)
    suggestion = models.CharField(max_length=10, choices=Suggestion, blank=True)
    # The model's {field: code}, whether it was shown or withheld.
    suggested = models.JSONField(null=True)
    # Made by the browser for each submission, so that a retry adds nothing.
    token = models.CharField(max_length=64, null=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["token"], condition=models.Q(token__isnull=False), name="revision_token")
        ]


class Gold(models.Model):
    """Settled answers that came with the data."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="gold")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    answers = models.JSONField()


class Adjudication(models.Model):
    """A decision on a disputed post, kept apart from the votes. Append-only: the latest one counts."""

    class Reason(models.TextChoices):
        SLIP = "slip", "A slip"
        GAP = "gap", "A gap in the guidelines"
        AMBIGUOUS = "ambiguous", "Truly ambiguous"

    project = models.ForeignKey(Project, models.CASCADE, related_name="adjudications")
    post = models.ForeignKey(Post, models.CASCADE, related_name="adjudications")
    # NULL is "not applicable".
    answers = models.JSONField(null=True)
    reason = models.CharField(max_length=10, choices=Reason)
    notes = models.TextField(blank=True)
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)


class Estimate(models.Model):
    """Dawid-Skene's {field: code} for a post. It stands in for the majority where the project chooses that."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="estimate")
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    values = models.JSONField()


class Label(models.Model):
    """The human truth about a post. Written only by `annotation.labels.refresh_labels`."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="label")
    project = models.ForeignKey(Project, models.CASCADE, related_name="labels")
    # {field: code}, derived fields included. A field that is tied or unanswered is missing.
    values = models.JSONField()
    # {field: "adjudicated" | "gold" | "estimate"}; every other value is the majority's.
    sources = models.JSONField()
    # The fields that wait for adjudication.
    tied = models.JSONField()
    has_tie = models.BooleanField()
    # No field has a value: the post is not applicable, or tied throughout.
    empty = models.BooleanField(db_default=False)
    # The votes differ on some field, and nobody has adjudicated the post.
    disputed = models.BooleanField()

    class Meta:
        indexes = [
            # The number of labelled posts.
            models.Index(fields=["project"], name="label_empty", condition=models.Q(empty=True)),
            # The adjudication queue.
            models.Index(
                fields=["project", "has_tie", "post"], name="label_disputed", condition=models.Q(disputed=True)
            ),
        ]
