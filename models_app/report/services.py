"""Writes the project's report as one HTML file that needs no server and no network."""

from base64 import b64encode
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.contrib.staticfiles import finders
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone

from annotation.core.progress import Reporter
from annotation.display.tables import Table
from annotation.jobs.services import open_jobs, start_job
from annotation.models import Job, Project
from annotation.posts import is_demo
from annotation.storage import project_folder
from models_app.report.sections import SECTIONS, Heading, Plot

REPORT_JOB = f"{__name__}.report_job"
STYLES = ("base/tokens.css", "base/layout.css", "base/components.css", "report/document.css")
KEPT = 10


def start_report(project: Project, user: User | None = None) -> Job:
    return open_jobs(project, REPORT_JOB).first() or start_job(
        project, REPORT_JOB, {"project_id": project.pk}, title="Write the report", user=user
    )


def written(project: Project) -> QuerySet[Job]:
    """Newest first."""
    return project.jobs.filter(handler=REPORT_JOB, state=Job.State.DONE).order_by("-pk")


def file_of(job: Job) -> str:
    assert job.result
    return str(job.result["file"])


def report_job(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    content = ContentFile(render_report(project, reporter).encode())
    name = default_storage.save(f"{project_folder(project.pk)}/reports/{timezone.now():%Y%m%d-%H%M%S}.html", content)
    for old in written(project)[KEPT - 1 :]:
        default_storage.delete(file_of(old))
        old.delete()
    link = {"url": reverse("report", args=[project.pk]), "link": "Get the report"}
    return {"summary": "The report is ready.", "file": name, "bytes": content.size} | link


def render_report(project: Project, reporter: Reporter) -> str:
    sections = {}
    for number, (title, blocks) in enumerate(SECTIONS.items()):
        reporter.progress(number, len(SECTIONS), title)
        sections[title] = [shown for block in blocks(project) if (shown := for_template(block))]
    has_charts = any("plot" in block for blocks in sections.values() for block in blocks)
    scripts = (
        [static_text("plotly/plotly.min.js"), f"{static_text('base/charts.js')}\ndrawAll();"] if has_charts else []
    )
    context = {
        "project": project,
        "is_demo": is_demo(project),
        "written": timezone.now(),
        "sections": sections,
        "styles": "\n".join(map(static_text, STYLES)),
        "scripts": scripts,
        # The file's own policy lets these scripts run, and nothing else.
        "hashes": [b64encode(sha256(script.encode()).digest()).decode() for script in scripts],
    }
    return render_to_string("report/document.html", context)


def for_template(block: str | Heading | Plot | Table) -> dict[str, Any] | None:
    if isinstance(block, Table):
        # Links into the application would be dead in a file that travels.
        return {"table": replace(block, rows=[[replace(cell, url="") for cell in row] for row in block.cells])}
    if isinstance(block, Plot):
        return {"plot": block} if block.figure else None
    if isinstance(block, Heading):
        return {"heading": block.text}
    return {"text": block} if block else None


def static_text(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")
