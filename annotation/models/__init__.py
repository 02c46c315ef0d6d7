"""The tables that all features share. A feature keeps its own in its package's models.py."""

from annotation.models.answers import Adjudication, Annotation, Annotator, Estimate, Gold, Label, Revision
from annotation.models.jobs import Job, Worker
from annotation.models.posts import Post, Tally
from annotation.models.projects import AuditEntry, Member, Project, Role, SchemeVersion
from annotation.models.queue import Batch, Draw, Skip, Slot

__all__ = [
    "Adjudication",
    "Annotation",
    "Annotator",
    "AuditEntry",
    "Batch",
    "Draw",
    "Estimate",
    "Gold",
    "Job",
    "Label",
    "Member",
    "Post",
    "Project",
    "Revision",
    "Role",
    "SchemeVersion",
    "Skip",
    "Slot",
    "Tally",
    "Worker",
]
