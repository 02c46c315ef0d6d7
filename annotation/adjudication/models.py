from django.conf import settings
from django.db import models
from django.utils import timezone

from annotation.models import Post, Project


class Referral(models.Model):
    """A post that was sent for a decision, disputed or not. The decision deletes the row."""

    post = models.OneToOneField(Post, models.CASCADE, primary_key=True, related_name="referral")
    project = models.ForeignKey(Project, models.CASCADE, related_name="referrals")
    note = models.TextField(blank=True)


class Claim(models.Model):
    """The post that an adjudicator was last served, so that two of them are not served the same one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="adjudication_claims")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    post = models.ForeignKey(Post, models.CASCADE, related_name="+")
    until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_claim_a_person")]


class Estimation(models.Model):
    """When Dawid-Skene was last fitted for a project, and on what."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="estimation")
    stamp = models.TextField(blank=True)
    checked = models.DateTimeField(default=timezone.now)
