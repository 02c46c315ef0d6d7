"""What the pages that read every judgement share: a stored report, and counts that open their posts."""

from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.module_loading import import_string
from pydantic import TypeAdapter

from annotation.access import ProjectRequest
from annotation.agreement.loading import Question
from annotation.agreement.post_sets import Count, PostSets, unpack
from annotation.browse.listing import post_list_page
from annotation.display.tables import Cell
from annotation.models import Draw, Project
from annotation.stored.services import Report, obtain

# With more than this, a job works the report out.
MAX_LIVE_ANNOTATIONS = 20_000

T = TypeVar("T")
# Makes a count into a link to its posts, given what to call them.
Linker = Callable[[Count, str], Cell]


class Links:
    """A `Linker` that remembers its links, so that `?posts=` opens no list but those that the page offers."""

    def __init__(self, request: ProjectRequest) -> None:
        self.request, self.query = request, request.GET.copy()
        self.captions: dict[str, str] = {}

    def __call__(self, count: Count, caption: str) -> Cell:
        self.query["posts"], self.captions[count.key] = count.key, caption
        return Cell(count.n, url=f"?{self.query.urlencode()}" if count.n else "")

    def followed(self, report: Report) -> HttpResponse | None:
        """The list of posts, if the request came by one of the links."""
        if (key := self.request.GET.get("posts", "")) not in self.captions:
            return None
        return post_list_page(self.request, self.request.project, unpack(report.data["posts"], key), self.captions[key])


def report_page(
    request: ProjectRequest,
    template: str,
    build: Callable[[Project, Question], tuple[T, PostSets]],
    question: Question,
    present: Callable[[T, Linker], dict[str, Any]],
    stamp: object = None,
    **context: Any,
) -> HttpResponse:
    """`present` adds to the template's context once `build` has a result. `?posts=` opens one count instead.

    `stamp` stands for whatever the result depends on besides the answers, the scheme and the posts.
    """
    project, builder = request.project, f"{build.__module__}.{build.__name__}"
    annotations = project.annotations.count()
    report = obtain(
        request,
        f"{__name__}.built",
        {"report": builder, "question": asdict(question)},
        small=annotations <= MAX_LIVE_ANNOTATIONS,
        stamp=[stamp, annotations, question.batch and Draw.objects.filter(batch=question.batch).count()],
    )
    link = Links(request)
    # After a change to the scheme, the old figures may name fields and options that are gone.
    if report.data and report.data["scheme"] == str(project.scheme_version_id):
        context |= present(_adapter(builder).validate_python(report.data["figures"]), link)
    return link.followed(report) or render(request, template, {"report": report, **context})


def built(project: Project, report: str, question: dict[str, Any]) -> dict[str, Any]:
    figures, sets = import_string(report)(project, Question(**question))
    data = _adapter(report).dump_python(figures, mode="json")
    return {"scheme": str(project.scheme_version_id), "figures": data, "posts": sets.packed()}


@cache
def _adapter(report: str) -> TypeAdapter[Any]:
    """Turns the figures that a report's signature promises into JSON and back."""
    return TypeAdapter(get_args(get_type_hints(import_string(report))["return"])[0])
