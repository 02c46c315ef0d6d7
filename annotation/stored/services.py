"""Keeps a report's figures until its data change. Small reports are worked out at once, and large ones by a job."""

import json
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.utils import timezone
from django.utils.module_loading import import_string

from annotation.access import ProjectRequest
from annotation.core.progress import Reporter
from annotation.jobs.services import start_job
from annotation.models import Job, Project
from annotation.stored.models import StoredReport

KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True)
class Report:
    row: StoredReport
    # The data have changed since. It is not redone unasked, as on a busy project that would never end.
    outdated: bool = False

    @property
    def data(self) -> Any:
        return self.row.data


def digest(*parts: Any) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def obtain(
    request: ProjectRequest,
    builder: str,
    params: dict[str, Any],
    *,
    small: bool,
    stamp: Any = None,
    title: str = "Work out a report",
    queue: str = "default",
) -> Report:
    """What `builder(project, **params)` returns, as JSON.

    `stamp` stands for whatever else it depends on besides the labels, the scheme and the posts.
    """
    project = request.project
    tallies = sorted(project.tallies.values_list("domain", "split", "posts"))
    now = digest(project.labels_stamp, project.scheme_version_id, tallies, stamp)
    row, created = project.stored_reports.get_or_create(key=digest(builder, params))
    if created:
        project.stored_reports.filter(computed__lt=timezone.now() - KEPT_FOR).delete()
    if row.stamp != now and small:
        compute(row, builder, params, now)
    elif row.data is None and (row.job is None or row.job.state == Job.State.DONE):
        job_params = {"report_id": row.pk, "builder": builder, "params": params, "stamp": now}
        row.job = start_job(project, f"{__name__}.compute_job", job_params, title=title, queue=queue, user=request.user)
        row.save(update_fields=["job"])
    return Report(row, outdated=row.data is not None and row.stamp != now)


def compute(row: StoredReport, builder: str, params: dict[str, Any], stamp: str) -> None:
    # Through JSON text, so that a fresh result has the same types as a stored one.
    row.data = json.loads(json.dumps(import_string(builder)(row.project, **params), allow_nan=False))
    row.stamp, row.computed = stamp, timezone.now()
    StoredReport.objects.filter(pk=row.pk).update(data=row.data, stamp=stamp, computed=row.computed, job=None)


def compute_job(
    reporter: Reporter, *, report_id: int, builder: str, params: dict[str, Any], stamp: str
) -> dict[str, Any]:
    reporter.progress(0, 0, "Working out the figures")
    if row := StoredReport.objects.filter(pk=report_id).first():
        compute(row, builder, params, stamp)
    return {"summary": "The figures are ready."}


def forget(project: Project, report_id: int | None = None) -> None:
    """Drops one report, or all of the project's, so that the next visit works it out again."""
    reports = project.stored_reports.all()
    (reports if report_id is None else reports.filter(pk=report_id)).delete()
