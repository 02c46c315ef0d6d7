"""The tables that all model features share. A feature keeps its own in its package's models.py."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from annotation.models import Job, Post, Project, SchemeVersion


class Run(models.Model):
    """A trained model, an LLM with a prompt, or imported predictions."""

    class Kind(models.TextChoices):
        MODEL = "model"
        LLM = "llm", "LLM"
        IMPORTED = "imported"

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=10, choices=Kind)
    field = models.CharField(max_length=60)
    # The field's codes, in the order of a prediction's probabilities.
    classes = models.JSONField(default=list)
    scheme_version = models.ForeignKey(SchemeVersion, models.CASCADE, related_name="+")
    recipe = models.CharField(max_length=60, blank=True)
    config = models.JSONField(default=dict)
    seed = models.IntegerField(default=0)
    versions = models.JSONField(default=dict)
    threshold = models.FloatField(null=True)
    metrics = models.JSONField(default=dict)
    report = models.JSONField(default=dict)
    # The name of the model's files in the default storage.
    artifact = models.TextField(blank=True)
    # Set by `predictions.publish`. Nothing may use a run before that.
    published = models.DateTimeField(null=True)
    # Changes whenever its predictions do: a key for caching.
    predictions_changed = models.DateTimeField(null=True)
    # The project's active model.
    active = models.BooleanField(default=False)
    # The scheme has since changed the labels that it was trained on.
    stale = models.BooleanField(default=False)
    origin = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="runs")
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name"], name="run_name"),
            models.UniqueConstraint(fields=["project"], condition=models.Q(active=True), name="one_active_run"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.project_id, self.pk])


class Prediction(models.Model):
    """The columns are those of `annotation.predictions.Predicted`."""

    class Outcome(models.TextChoices):
        LABELLED = "labelled"
        REFUSED = "refused"
        FAILED = "failed"
        # A cascade's first step, or an LLM's other answers on the form, ruled the field out.
        NOT_ASKED = "not_asked"

    run = models.ForeignKey(Run, models.CASCADE, related_name="predictions", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="predictions", db_index=False)
    label = models.SmallIntegerField(null=True)
    score = models.FloatField(null=True)
    probabilities = models.JSONField(null=True)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.LABELLED)
    # The run trained on this post, but this prediction comes from a fold that did not.
    out_of_fold = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post", "run"], name="one_prediction")]
        indexes = [
            # Flagged posts, enriched samples and filters by score.
            models.Index(fields=["run", "score"], name="prediction_score"),
        ]


class SeenLabel(models.Model):
    """A label that a run was fitted or tuned on, exactly as it stood then."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="seen_labels", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="seen_labels")
    code = models.SmallIntegerField()
    # "train" or "validation"
    role = models.CharField(max_length=10)
    # "human", or the name of another label source.
    source = models.CharField(max_length=30, default="human")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "post"], name="seen_once")]
