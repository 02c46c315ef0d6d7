from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.models import Post, Project
from models_app.models import Run

# English, Swedish and Dutch. They only change the order of cases, so a false match costs little.
URGENT_WORDS = (
    "kill*, murder*, shoot*, stab, lynch*, bomb*, behead*, rape*, exterminat*, hang them, burn them, "
    "döda*, mörda*, skjut*, våldta*, utrota*, vermoord*, afmaken, afschieten, neerschieten, ophangen, verkracht*"
)


class Setup(models.Model):
    """A project's moderation settings. Whoever changes its cases locks this row."""

    class Goal(models.TextChoices):
        MODEL = "model", "The model’s own threshold"
        PRECISION = "precision", "Precision, in percent"
        RECALL = "recall", "Recall, in percent"
        WORKLOAD = "workload", "Workload, in cases a day"

    project = models.OneToOneField(Project, models.CASCADE, related_name="moderation")
    # Imported and crawled posts are screened too. Submitted ones always are.
    watching = models.BooleanField(default=False)
    audit_share = models.FloatField(default=0.02)
    urgent_words = models.TextField(blank=True, default=URGENT_WORDS)
    goal = models.CharField(max_length=10, choices=Goal, default=Goal.MODEL)
    wanted = models.FloatField(default=0)
    daily_posts = models.PositiveIntegerField(null=True)
    # Scores differ between models, so a threshold holds only for the one that it was chosen for.
    threshold = models.FloatField(null=True)
    threshold_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")


class Policy(models.Model):
    """A reason for a decision or a report."""

    class Kind(models.TextChoices):
        THREAT = "threat", "Breach: hate, and urgent"
        HATE = "hate", "Breach: hate"
        OTHER = "other", "Breach: something else"
        ALLOWED = "allowed", "Reason to keep: not hate"
        UNCLEAR = "unclear", "Reason to keep: may be hate"

    project = models.ForeignKey(Project, models.CASCADE, related_name="policies")
    code = models.SlugField(max_length=40)
    name = models.CharField(max_length=80)
    kind = models.CharField(max_length=10, choices=Kind)
    retired = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "code"], name="policy_code")]

    @property
    def is_breach(self) -> bool:
        return self.kind not in (self.Kind.ALLOWED, self.Kind.UNCLEAR)

    @property
    def label(self) -> int | None:
        """What it teaches a model. A post that was removed as spam may or may not be hate."""
        return {"threat": 1, "hate": 1, "allowed": 0}.get(self.kind)


class Screening(models.Model):
    """A post that is to be checked by the model, or has been."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="screening")
    project = models.ForeignKey(Project, models.CASCADE, related_name="screenings")
    score = models.FloatField(null=True)
    flagged = models.BooleanField(null=True)
    # Where in `ScoreTally` it is counted.
    day = models.DateField(null=True)
    run_number = models.BigIntegerField(null=True)

    class Meta:
        # Serves `intake.waiting`.
        indexes = [models.Index(fields=["project", "post"], condition=models.Q(score=None), name="screening_waiting")]


class ScoreTally(models.Model):
    """The posts of one day that one model put in one tenth of the scale, so that the dashboard counts no posts."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="score_tallies")
    day = models.DateField()
    # Not a foreign key: the counts outlive the run.
    run_number = models.BigIntegerField()
    tenth = models.SmallIntegerField()
    posts = models.IntegerField()
    flagged = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day", "run_number", "tenth"], name="score_tally")]


class Case(models.Model):
    class State(models.TextChoices):
        OPEN = "open"
        ESCALATED = "escalated"
        APPEALED = "appealed"
        DECIDED = "decided"

    project = models.ForeignKey(Project, models.CASCADE, related_name="cases")
    post = models.ForeignKey(Post, models.CASCADE, related_name="cases")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    flagged = models.BooleanField(default=False)
    # For a random check of an unflagged post: the chance that it had of being drawn.
    audit_chance = models.FloatField(null=True)
    report_count = models.IntegerField(default=0)
    urgent = models.BooleanField(default=False)
    score = models.FloatField(null=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    # The highest is served first; None once the case is decided.
    rank = models.FloatField(null=True)
    holder = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    held_until = models.DateTimeField(null=True)
    skipped_by = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    # The decision in force. It stays in force during an appeal.
    decision = models.ForeignKey("Entry", models.SET_NULL, null=True, related_name="+")
    opened = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["post"], condition=~models.Q(state="decided"), name="one_open_case"),
        ]
        indexes = [
            # The next case, and the backlog.
            models.Index(fields=["project", "-rank", "id"], condition=models.Q(rank__isnull=False), name="case_queue"),
            # The case that a moderator holds.
            models.Index(fields=["project", "holder"], condition=models.Q(holder__isnull=False), name="case_held"),
            # The estimate of misses.
            models.Index(
                fields=["project", "opened"], condition=models.Q(audit_chance__isnull=False), name="case_audits"
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.project_id, self.pk])

    @property
    def causes(self) -> list[str]:
        found = {"flagged": self.flagged, "reported": self.report_count, "random check": self.audit_chance}
        return [cause for cause, holds in found.items() if holds]


class Band(models.Model):
    """A MinHash band of an open case's text. Near-copies share some."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="bands")
    value = models.BigIntegerField(db_index=True)


class Report(models.Model):
    case = models.ForeignKey(Case, models.CASCADE, related_name="reports")
    # A pseudonym.
    reporter = models.CharField(max_length=20)
    policy = models.ForeignKey(Policy, models.SET_NULL, null=True, related_name="+")
    comment = models.TextField(blank=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "reporter"], name="one_report")]


class Entry(models.Model):
    """A line of the append-only log. Names are copied, so that it outlives what it names."""

    class Kind(models.TextChoices):
        OPENED = "opened"
        REPORTED = "reported"
        DECIDED = "decided"
        ESCALATED = "escalated"
        UNDONE = "undone"
        APPEALED = "appealed"

    class Action(models.TextChoices):
        KEEP = "keep"
        REMOVE = "remove"
        WARN = "warn"
        ESCALATE = "escalate"

    project = models.ForeignKey(Project, models.CASCADE, related_name="case_log")
    # Unconstrained, so that the number stays when a post is erased.
    case = models.ForeignKey(Case, models.DO_NOTHING, db_constraint=False, null=True, related_name="entries")
    kind = models.CharField(max_length=10, choices=Kind)
    action = models.CharField(max_length=10, choices=Action, blank=True)
    policy = models.CharField(max_length=40, blank=True)
    reason = models.CharField(max_length=80, blank=True)
    label = models.SmallIntegerField(null=True)
    note = models.TextField(blank=True)
    # What the moderator chose to send to the post's author.
    reply = models.TextField(blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False)
    actor = models.CharField(max_length=150)
    # The case's state and decision before this step: what undoing it restores.
    state_before = models.CharField(max_length=10, blank=True)
    decision_before = models.BigIntegerField(null=True)
    # Shared by the entries of one key press, which makes a repeated request harmless.
    token = models.CharField(max_length=64, null=True, db_index=True)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            # A moderator's count for the day, and their last step.
            models.Index(fields=["user", "project", "created"], name="entry_by_user"),
            # The dashboard's latest decisions.
            models.Index(fields=["project", "kind", "created"], name="entry_by_kind"),
        ]

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("The moderation log is append-only.")
        super().save(**options)

    def delete(self, *args: Any, **options: Any) -> Any:
        raise TypeError("The moderation log is append-only.")
