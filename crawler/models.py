from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.wording import counted
from annotation.models import Job, Project
from crawler.parsing.links import MAX_URL_LENGTH, Scope, canonical, digest, site_of
from crawler.parsing.presets import PRESETS, Preset, preset_for


class Source(models.Model):
    """A forum, or a part of one, and how to read it."""

    REPEATS = {0: "Never", 1: "Every hour", 6: "Every 6 hours", 24: "Every day", 168: "Every week"}
    DATE_ORDERS = {"": "Tell from the page", "DMY": "Day first", "MDY": "Month first"}

    project = models.ForeignKey(Project, models.CASCADE, related_name="sources")
    url = models.CharField("start URL", max_length=MAX_URL_LENGTH)
    engine = models.CharField(max_length=20, choices={engine: preset.label for engine, preset in PRESETS.items()})
    domain = models.CharField(max_length=200, blank=True)
    include = models.TextField(blank=True)
    exclude = models.TextField(blank=True)
    # {name: CSS}, in place of the preset's.
    selectors = models.JSONField(default=dict, blank=True)
    delay = models.FloatField(default=1, validators=[MinValueValidator(0), MaxValueValidator(3600)])
    contact = models.CharField(
        max_length=200, blank=True, validators=[RegexValidator(r"\A[!-~]*\Z", "Give one e-mail or web address.")]
    )
    time_zone = models.CharField(max_length=60, blank=True)
    date_order = models.CharField(max_length=3, blank=True, choices=DATE_ORDERS)
    repeat_hours = models.PositiveIntegerField("repeat", default=0, choices=REPEATS)
    next_crawl = models.DateTimeField(null=True, blank=True, db_index=True)
    # The `rules` under which its pages were found.
    pages_rules = models.CharField(max_length=32, blank=True, editable=False)

    def __str__(self) -> str:
        return self.url

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.project_id, self.pk])

    def clean(self) -> None:
        """Also fills in what was left empty."""
        self.url = web_address(self.url)
        self.domain = self.domain or site_of(self.url)[:200]
        if self.repeat_hours and not self.next_crawl:
            self.next_crawl = timezone.now()
        if self.time_zone and self.time_zone not in available_timezones():
            raise ValidationError({"time_zone": "Give a zone such as Europe/Stockholm."})
        if not isinstance(self.selectors, dict) or not all(isinstance(css, str) for css in self.selectors.values()):
            raise ValidationError("The selectors must be names, each with its CSS.")
        if self.engine:
            try:
                preset_for(self.engine, self.selectors)
            except UserError as error:
                raise ValidationError(str(error)) from error
        crawled = Source.objects.filter(pk=self.pk, crawls__isnull=False).first() if self.pk else None
        if crawled and (crawled.domain, site_of(crawled.url)) != (self.domain, site_of(self.url)):
            raise ValidationError("A crawled source keeps its host and its domain, which identify its posts.")

    @property
    def preset(self) -> Preset:
        return preset_for(self.engine, self.selectors, self.date_order, self.time_zone)

    @property
    def scope(self) -> Scope:
        return Scope(self.url, self.include.split(), self.exclude.split())

    @property
    def rules(self) -> str:
        """Changes whenever the source would find other pages, or other posts on them."""
        selectors = [f"{name}={css}" for name, css in sorted(self.selectors.items())]
        return digest([self.url, self.engine, str(self.include.split()), str(self.exclude.split()), *selectors])


def web_address(typed: str) -> str:
    typed = typed.strip()
    url = canonical(typed if "://" in typed else f"https://{typed}", PRESETS["custom"])
    if not url or " " in site_of(url):
        raise ValidationError({"url": "Give a web address that starts with http:// or https://."})
    return url


class Crawl(models.Model):
    """One pass over a source. It stays open through pauses and failures, until it is finished or cancelled."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        STOPPING = "stopping"
        PAUSED = "paused"
        FAILED = "failed"
        CANCELLED = "cancelled"
        FINISHED = "finished"
        NO_POSTS = "no_posts", "No posts found"

    source = models.ForeignKey(Source, models.CASCADE, related_name="crawls")
    # The latest job that worked on it.
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    # Also read the pages of long threads that an earlier crawl has completed.
    everything = models.BooleanField(default=False)
    # The source's `rules` when the frontier was made ready; empty before that.
    rules = models.CharField(max_length=32, blank=True)
    started = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True)
    cancelled = models.BooleanField(default=False)
    seconds = models.FloatField(default=0)
    pages = models.IntegerField("pages read", default=0)
    waiting = models.IntegerField("pages waiting", default=0)
    failed = models.IntegerField("pages failed", default=0)
    refused = models.IntegerField("pages not allowed", default=0)
    retries = models.IntegerField("requests repeated", default=0)
    created = models.IntegerField("new posts", default=0)
    existing = models.IntegerField("posts stored before", default=0)
    empty = models.IntegerField("posts without own words", default=0)
    # {text: the number of pages that gave it}
    warnings = models.JSONField(default=dict)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source"], condition=models.Q(ended=None), name="one_open_crawl")
        ]

    def __str__(self) -> str:
        return f"Crawl {self.pk}"

    @property
    def state(self) -> State:
        if self.job and self.job.is_open:
            return self.State.STOPPING if self.job.cancel_requested else self.State(self.job.state)
        if self.cancelled:
            return self.State.CANCELLED
        if self.ended:
            return self.State.FINISHED if self.created or self.existing else self.State.NO_POSTS
        return self.State.FAILED if self.job and self.job.state == Job.State.FAILED else self.State.PAUSED

    @property
    def is_active(self) -> bool:
        return bool(self.job and self.job.is_open)

    @property
    def pages_a_minute(self) -> float:
        return 60 * self.pages / self.seconds if self.seconds else 0

    @property
    def seconds_left(self) -> float:
        """For the pages found so far."""
        return self.waiting * self.seconds / self.pages if self.pages else 0

    @property
    def notes(self) -> list[str]:
        """Everything that the person who started it should know."""
        notes = [f"{text} ({counted(pages, 'page')})" for text, pages in self.warnings.items()]
        if self.failed:
            notes.append(f"Pages that could not be read: {self.failed:,}. The next crawl tries them again.")
        if self.refused:
            notes.append(f"Pages that robots.txt forbids, or that lead out of the source: {self.refused:,}.")
        if self.ended and not (self.cancelled or self.created or self.existing):
            notes.append("No posts were found. Check the engine, the selectors and the include and exclude patterns.")
        return notes


class Page(models.Model):
    """The frontier. A page is marked as read in the transaction that stores its posts and its links."""

    class State(models.TextChoices):
        WAITING = "waiting"
        READ = "read"
        UNMATCHED = "unmatched", "Nothing matched"
        REFUSED = "refused", "Not allowed"
        FAILED = "failed"

    TROUBLE = (State.UNMATCHED, State.REFUSED, State.FAILED)

    source = models.ForeignKey(Source, models.CASCADE, related_name="pages", db_index=False)
    key = models.CharField(max_length=32)
    url = models.TextField()
    # The `Place` that the linking page knew.
    place = models.JSONField(default=dict)
    # The id of the thread's page before this one.
    previous = models.BigIntegerField(null=True)
    # No new post can appear on it, so a re-crawl passes it by.
    complete = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    attempts = models.SmallIntegerField(default=0)
    fingerprint = models.CharField(max_length=32, blank=True)
    problem = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="page_identity")]
        indexes = [
            # `Frontier.waiting`, and the list of pages with problems.
            models.Index(fields=["source", "state", "attempts", "id"], name="page_turn"),
            # One page under a second URL.
            models.Index(fields=["source", "fingerprint"], name="page_content"),
        ]
