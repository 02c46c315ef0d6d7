"""Imports, exports and other long work. Each starts a job, which the caller watches."""

from typing import Annotated, Any, Literal

import pydantic
from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, Header, Query, Router, UploadedFile
from pydantic import Field

from annotation.core.errors import UserError
from annotation.exporting.services import HUB, Order, start_export
from annotation.exporting.sheets import SHEETS
from annotation.exporting.writers import FORMATS
from annotation.importing import services as importing
from annotation.importing.mapping import Mapping
from annotation.jobs.services import cancel_job
from annotation.models import Job
from api.errors import Refused
from api.keys import ApiKey, KeyRequest, start_once
from api.models import Key, Scope
from api.routes.common import replies
from api.schemas import JobOut, JobPage, Name, Paging, Strict
from models_app.ml.registry import DEFAULT_RECIPE, RECIPES
from models_app.predictions import find_run
from models_app.training.plan import Plan
from models_app.training.services import start_scoring, start_training
from moderation.forms import MAX_BACKLOG
from moderation.screening import start_backlog

router = Router(auth=ApiKey(Scope.JOBS), tags=["Jobs"])
may_watch = ApiKey(Scope.JOBS, Scope.IMPORT, Scope.EXPORT)
HANDLERS = {Scope.IMPORT: importing.HANDLER, Scope.EXPORT: "annotation.exporting.services.run_export"}
Once = Header(
    None,
    alias="Idempotency-Key",
    pattern="^[!-~]{1,200}$",
    description="Any unique text. A request that is repeated with it gets the first one’s job.",
)


class ExportIn(Strict):
    kind: str = Field("labels", json_schema_extra={"enum": [*SHEETS]})
    format: str = Field("csv", json_schema_extra={"enum": [*FORMATS, HUB]})
    filter: str = Field("", max_length=2000, description="The query of the Posts page, such as `split=test`.")
    runs: list[Name] = Field([], max_length=100, description="For predictions. Empty: all runs.")


class Train(Strict):
    kind: Literal["train"]
    name: Name = ""
    recipe: str = Field(DEFAULT_RECIPE, json_schema_extra={"enum": [*RECIPES]})
    field: Name = ""
    domains: list[Name] = Field([], max_length=100)
    sources: list[Name] = Field([], max_length=10, description="Further labels: `moderation`, `reports`.")
    seed: int = 0
    promote: bool | None = Field(None, description="By default, only a project’s first model becomes active.")

    def start(self, key: Key) -> Job:
        run = start_training(key.project, Plan(**self.model_dump(exclude={"kind", "name"})), name=self.name)
        assert run.job
        return run.job


class ScorePosts(Strict):
    """Scores the stored posts that a run has not scored."""

    kind: Literal["score"]
    run: Name

    def start(self, key: Key) -> Job:
        return start_scoring(find_run(key.project, self.run))


class OpenCases(Strict):
    """Opens cases for the stored posts that score highest."""

    kind: Literal["open_cases"]
    limit: int = Field(ge=1, le=MAX_BACKLOG)

    def start(self, key: Key) -> Job:
        return start_backlog(key.project, self.limit)


class JobIn(pydantic.RootModel[Annotated[Train | ScorePosts | OpenCases, Field(discriminator="kind")]]):
    pass


def visible_jobs(key: Key) -> QuerySet[Job]:
    jobs = key.project.jobs.all()
    return jobs if Scope.JOBS in key.scopes else jobs.filter(handler__in=[HANDLERS.get(s) for s in key.scopes])


@router.post("/imports", auth=ApiKey(Scope.IMPORT), response=replies(JobOut))
def import_file(
    request: KeyRequest,
    file: File[UploadedFile],
    mapping: str = Form("{}", description='JSON, such as `{"columns": {"text": "body"}}`.'),
    once: str | None = Once,
) -> Any:
    """Imports a file as the Import page does. The finished job’s `result` holds the counts. Scope: `import`."""
    try:
        columns = Mapping.model_validate_json(mapping)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"The mapping is not valid: {'.'.join(map(str, fault['loc']))} {fault['msg']}") from None
    if "\\u0000" in columns.model_dump_json():
        raise UserError("The mapping cannot hold a NUL character.")

    def start() -> Job:
        return importing.start_import(importing.receive(request.auth.project, file), columns)

    return JobOut.of(start_once(request.auth, once, repr((file.name, file.size, columns)), start))


@router.post("/exports", auth=ApiKey(Scope.EXPORT), response=replies(JobOut))
def export_data(request: KeyRequest, body: ExportIn, once: str | None = Once) -> Any:
    """Once the job is done, `/jobs/{job_id}/file` gives the file. Annotators are pseudonyms in it. Scope: `export`."""
    order = Order(body.kind, body.format, body.filter, runs=tuple(body.runs))

    def start() -> Job:
        job = start_export(request.auth.project, order).job
        assert job
        return job

    return JobOut.of(start_once(request.auth, once, repr(order), start))


@router.get("/jobs/{int:job_id}/file", auth=ApiKey(Scope.EXPORT), response=replies(None))
def download_export(request: KeyRequest, job_id: int) -> FileResponse:
    """The file of an export. Scope: `export`."""
    # An export made in the browser may hold annotators' real names.
    export = get_object_or_404(request.auth.project.exports, job=get_job_of(request, job_id), order__real_names=False)
    if not export.file:
        raise Refused(409, "conflict", "The export is not finished. Watch its job.")
    return FileResponse(export.file.open("rb"), as_attachment=True, filename=export.file_name)


@router.post("/jobs", response=replies(JobOut, 503))
def start_job(request: KeyRequest, body: JobIn, once: str | None = Once) -> Any:
    """Trains a model, scores stored posts or opens cases for them. Scope: `jobs`."""
    return JobOut.of(start_once(request.auth, once, repr(body), lambda: body.root.start(request.auth)))


@router.get("/jobs", auth=may_watch, response=replies(JobPage))
def list_jobs(request: KeyRequest, query: Query[Paging]) -> Any:
    """Oldest first. Scope: `jobs`; `import` and `export` see their own kind."""
    return query.page(visible_jobs(request.auth).defer("log", "series"), lambda rows: map(JobOut.of, rows))


def get_job_of(request: KeyRequest, job_id: int) -> Job:
    return get_object_or_404(visible_jobs(request.auth), pk=job_id)


@router.get("/jobs/{int:job_id}", auth=may_watch, response=replies(JobOut))
def get_job(request: KeyRequest, job_id: int) -> Any:
    """Scope: `jobs`; `import` and `export` see their own kind."""
    return JobOut.of(get_job_of(request, job_id))


@router.post("/jobs/{int:job_id}/cancel", response=replies(JobOut))
def cancel(request: KeyRequest, job_id: int) -> Any:
    """A running job stops within seconds. Scope: `jobs`."""
    cancel_job(get_job_of(request, job_id))
    return JobOut.of(get_job_of(request, job_id))
