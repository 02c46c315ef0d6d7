from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models.answers import Annotation, Annotator
from annotation.models.posts import Post
from annotation.models.projects import OVERLAP, SHARE, Project


class Batch(models.Model):
    """Posts that were drawn together, and the plan for handing them out."""

    # The queue's own two methods; sampling has the others.
    QUEUES_OWN = POOL, RANKING = "pool", "ranking"

    project = models.ForeignKey(Project, models.CASCADE, related_name="batches")
    name = models.CharField(max_length=200)
    method = models.CharField(max_length=30)
    parameters = models.JSONField(default=dict)
    seed = models.IntegerField(default=0)
    purpose = models.CharField(max_length=15, choices=Annotation.Purpose, default=Annotation.Purpose.REGULAR)
    paused = models.BooleanField(default=False)
    # Higher is served sooner; among equals, the older batch.
    priority = models.IntegerField(default=0)
    # NULL follows the project.
    overlap = models.PositiveSmallIntegerField(null=True, blank=True, validators=OVERLAP)
    overlap_share = models.FloatField(null=True, blank=True, validators=SHARE)
    # With a team, posts are dealt evenly over its pairs, and this share goes to one person twice.
    team = models.ManyToManyField(Annotator, blank=True, related_name="batches")
    self_share = models.FloatField(default=0.0, validators=SHARE)
    created = models.DateTimeField(auto_now_add=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


class Draw(models.Model):
    """How a post came to be chosen. A post can be drawn by several batches and is still judged only once over."""

    batch = models.ForeignKey(Batch, models.CASCADE, related_name="draws", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="draws")
    position = models.IntegerField()
    # The chance that this post had of being drawn; NULL where that is unknown, as when a model chose it.
    probability = models.FloatField(null=True)
    # Whether the queue has made its slots.
    queued = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["batch", "post"], name="drawn_once_a_batch")]
        indexes = [
            # The next posts to make slots for.
            models.Index(fields=["batch", "position"], name="draw_waiting", condition=Q(queued=False)),
        ]


class Slot(models.Model):
    """One wanted judgement: the queue entry and the lease at once."""

    class State(models.TextChoices):
        FREE = "free"
        LEASED = "leased"
        DONE = "done"
        # A second, unannounced judgement by the person who gives the first.
        REPEAT = "repeat"

    project = models.ForeignKey(Project, models.CASCADE, related_name="slots", db_index=False)
    post = models.ForeignKey(Post, models.CASCADE, related_name="slots")
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="slots")
    purpose = models.CharField(max_length=15, choices=Annotation.Purpose, default=Annotation.Purpose.REGULAR)
    rank = models.BigIntegerField()
    state = models.CharField(max_length=10, choices=State, default=State.FREE)
    reserved_for = models.ForeignKey(Annotator, models.SET_NULL, null=True, related_name="+", db_index=False)
    # A repeat is served once its person has given this many answers. NULL until they have judged the post.
    due = models.IntegerField(null=True)
    # A further opinion on a tie. The post does not wait for it, since nobody may be left to give one.
    tie_break = models.BooleanField(default=False)
    # Stays set when a lease runs out, so that a late answer still counts if nobody has taken the slot.
    holder = models.ForeignKey(Annotator, models.SET_NULL, null=True, related_name="slots", db_index=False)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["holder"], condition=Q(state="leased"), name="one_lease_a_person"),
        ]
        indexes = [
            # The next free slot, open (reserved_for IS NULL) or reserved.
            models.Index(fields=["project", "reserved_for", "rank"], name="slot_free", condition=Q(state="free")),
            # Abandoned leases.
            models.Index(fields=["project", "lease_until"], name="slot_leased", condition=Q(state="leased")),
            # Repeats that have come due.
            models.Index(fields=["reserved_for", "due"], name="slot_repeat", condition=Q(state="repeat")),
            # The rank for new slots.
            models.Index(fields=["project", "rank"], name="slot_rank"),
        ]


class Skip(models.Model):
    """No answer, and never a vote. The post is not offered to this person again."""

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="skips")
    post = models.ForeignKey(Post, models.CASCADE, related_name="skips", db_index=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["post", "annotator"], name="skipped_once")]
