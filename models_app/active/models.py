from django.db import models

from annotation.models import Project
from models_app.models import Run


class Learning(models.Model):
    """A project's settings for active learning, and where its automatic work stands."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="learning")
    strategy = models.CharField(max_length=20, default="mixed")
    # Empty: the scheme's main field.
    field = models.CharField(max_length=60, blank=True)
    # 0: the quick model never trains by itself.
    retrain_every = models.PositiveIntegerField(default=25)
    seed_words = models.TextField(blank=True)
    # NULL: the newest LLM run on the field.
    llm_run = models.ForeignKey(Run, models.SET_NULL, null=True, blank=True, related_name="+")
    # The project's `labels_stamp` when its labels were last counted, and when the next count may be.
    checked_stamp = models.BigIntegerField(default=-1)
    quiet_until = models.DateTimeField(null=True)
    # As `curve.Curve.to_json` gives it.
    curve = models.JSONField(null=True)

    # Empty: no heavier retraining.
    scheduled_recipe = models.CharField(max_length=60, blank=True)
    scheduled_hours = models.PositiveIntegerField(default=24)
    scheduled_at = models.DateTimeField(null=True)
    scheduled_stamp = models.BigIntegerField(default=-1)
    scheduled_outcome = models.TextField(blank=True)


class Round(models.Model):
    """One ordering of the queue."""

    class Ranker(models.TextChoices):
        RUN = "run"
        EMBEDDINGS = "embeddings", "the quick model on embeddings"
        NGRAMS = "ngrams", "the quick model on n-grams"
        COLD = "cold", "variety, with no model"
        SEED_WORDS = "seed_words", "seed words and variety"
        CHANCE = "chance", "chance"

    project = models.ForeignKey(Project, models.CASCADE, related_name="rounds")
    ranker = models.CharField(max_length=15, choices=Ranker)
    # The run that ordered the queue, alone or beside the quick model. Its name outlives it.
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    run_name = models.CharField(max_length=200, blank=True)
    strategy = models.CharField(max_length=20)
    # The project's labels at the time, in all splits.
    labels = models.IntegerField()
    candidates = models.IntegerField()
    ranked = models.IntegerField()
    seconds = models.FloatField()
    created = models.DateTimeField(auto_now_add=True)

    @property
    def ordered_by(self) -> str:
        if self.ranker == self.Ranker.RUN:
            return f"the run “{self.run_name}”"
        return self.get_ranker_display() + (f", together with the run “{self.run_name}”" if self.run_name else "")
