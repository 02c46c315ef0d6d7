from django.db import models

from annotation.core.splits import SPLITS
from annotation.models.projects import Project


class Post(models.Model):
    """Created only by `annotation.posts.add_posts`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="posts")
    domain = models.TextField(blank=True)
    external_id = models.TextField()
    split = models.CharField(max_length=10, choices=[(split, split) for split in SPLITS])
    # Seeded and uniform in [0, 1): any stretch of posts in this order is a simple random sample.
    lottery = models.FloatField()
    duplicate_group = models.BigIntegerField(null=True)
    subforum = models.TextField(blank=True)
    thread = models.TextField(blank=True)
    position = models.IntegerField(default=0)
    time = models.DateTimeField(null=True)
    author = models.TextField(blank=True)
    # What brought the post, such as "import:12" or "crawl:3".
    origin = models.TextField(blank=True)
    url = models.TextField(blank=True)
    text = models.TextField()
    quoted = models.TextField(blank=True)
    meta = models.JSONField(default=dict)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "domain", "external_id"], name="post_identity")]
        indexes = [
            # Thread context, and the split of a thread that grows.
            models.Index(fields=["project", "domain", "thread", "position"], name="post_thread"),
            # The split of a later copy.
            models.Index(fields=["duplicate_group"], name="post_copies"),
            # The queue's random share, and samples.
            models.Index(fields=["project", "lottery"], name="post_lottery"),
            # An author's earlier cases, and erasing an author.
            models.Index(fields=["author"], name="post_author", condition=~models.Q(author="")),
        ]

    @property
    def place(self) -> str:
        return " › ".join(filter(None, [self.domain, self.subforum, self.thread]))


class Tally(models.Model):
    """The number of posts in a domain and split, so that no page has to count millions of rows."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="tallies")
    domain = models.TextField(blank=True)
    split = models.CharField(max_length=10)
    posts = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "domain", "split"], name="one_tally")]
