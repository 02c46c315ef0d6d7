from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.models import Job, Post, Project, SchemeVersion
from models_app.llm.core.endpoint import Endpoint
from models_app.llm.core.messages import Limits, Prices
from models_app.llm.core.task import MODES, OUTCOMES
from models_app.models import Run


class LlmEndpoint(models.Model):
    """A project's own settings. With no address, the operator's endpoint and key apply."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    base_url = models.CharField(max_length=500, blank=True)
    # Never shown, logged or exported.
    key = models.CharField(max_length=1000, blank=True)
    # A site admin typed the address, so it may lie on this machine or its network.
    may_be_private = models.BooleanField(default=False)
    model = models.CharField(max_length=150, blank=True)


class Prompt(models.Model):
    """One version of a prompt. It is never changed, so a run can always say what it asked."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="prompts")
    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    scheme_version = models.ForeignKey(SchemeVersion, models.CASCADE, related_name="+")
    field = models.CharField(max_length=60)
    mode = models.CharField(max_length=10, choices=MODES)
    instructions = models.TextField()
    shots = models.PositiveSmallIntegerField(default=0)
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name", "version"], name="prompt_version")]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    def get_absolute_url(self) -> str:
        return reverse("llm_prompt", args=[self.project_id, self.pk])


class PromptExample(models.Model):
    """A training post that a few-shot prompt shows, with its label as it stood then."""

    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="examples")
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    values = models.JSONField()


class Labelling(models.Model):
    """A model and a prompt put to some posts: a run, or a trial. It outlives its run, so that no reply is lost."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="labellings")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="labelling")
    prompt = models.ForeignKey(Prompt, models.CASCADE, related_name="labellings")
    field = models.CharField(max_length=60)
    base_url = models.CharField(max_length=500)
    model = models.CharField(max_length=150)
    is_trial = models.BooleanField(default=False)
    # The fields of `selection.Selection`.
    selection = models.JSONField(default=dict)
    use_batches = models.BooleanField(default=False)
    concurrency = models.PositiveSmallIntegerField(default=Limits.concurrency)
    requests_per_minute = models.PositiveIntegerField(null=True)
    tokens_per_minute = models.PositiveIntegerField(null=True)
    input_price = models.FloatField(null=True)
    output_price = models.FloatField(null=True)
    budget = models.FloatField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Counts the starts. A process that sees a later one gives way, so a kill leaves no lock behind.
    turn = models.PositiveIntegerField(default=0)
    # Calls that failed before this are made again.
    started = models.DateTimeField(default=timezone.now)
    # When the workers next look at its batches.
    next_check = models.DateTimeField(null=True, db_index=True)
    created = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.run.name if self.run else f"{'Trial' if self.is_trial else 'Deleted run'} of {self.prompt}"

    def get_absolute_url(self) -> str:
        return reverse("llm_labelling", args=[self.project_id, self.pk])

    @property
    def host(self) -> str:
        return Endpoint(self.base_url).host

    @property
    def limits(self) -> Limits:
        prices = Prices(self.input_price or 0, self.output_price or 0)
        return Limits(self.concurrency, self.requests_per_minute, self.tokens_per_minute, prices, self.budget)


class LlmAnswer(models.Model):
    """What the model replied about a post, and how that was read. These rows are also the cache."""

    labelling = models.ForeignKey(Labelling, models.CASCADE, related_name="answers", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, db_index=True)
    # The fields of `core.messages.Reply`.
    reply = models.JSONField()
    outcome = models.CharField(max_length=12, choices=OUTCOMES)
    label = models.SmallIntegerField(null=True)
    values = models.JSONField(null=True)
    rationale = models.TextField(blank=True)
    probabilities = models.JSONField(null=True)
    problem = models.TextField(blank=True)
    # What this row was charged: nothing when it came from the cache.
    cached = models.BooleanField(default=False)
    input_tokens = models.IntegerField(default=0)
    output_tokens = models.IntegerField(default=0)
    cost = models.FloatField(default=0)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["labelling", "post"], name="one_llm_answer")]
        indexes = [
            # A run's page: its counts, and the replies behind each.
            models.Index(fields=["labelling", "outcome", "post"], name="llm_answer_outcome"),
        ]


class SentBatch(models.Model):
    """A file of requests that is with the endpoint. The row goes when its replies are stored."""

    labelling = models.ForeignKey(Labelling, models.CASCADE, related_name="batches")
    file_id = models.TextField()
    batch_id = models.TextField(blank=True)
    # {key: [post id, ...]}
    posts = models.JSONField()
