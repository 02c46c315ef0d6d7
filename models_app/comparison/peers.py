"""A run as one more annotator."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from annotation.agreement.loading import load_judgements
from annotation.core.bootstrap import Figure
from annotation.display.charts import Chart, interval_chart
from annotation.display.tables import Cell, Table
from annotation.labels import votes
from annotation.models import Project
from models_app.comparison.core.peers import as_peer
from models_app.comparison.lineup import Filters, class_indices
from models_app.comparison.sheets import sheet

Json = dict[str, Any]


def peer_figures(project: Project, *, run_ids: Sequence[int], field: str, domain: str = "", split: str = "") -> Json:
    """By run name: the annotators' alpha, the run's with them, and the gap. It reads every judgement."""
    scheme, coded = project.scheme, project.scheme.field(field)
    judgements = load_judgements(votes(project).filter(**Filters(domain, split).where("post__")), scheme)
    ratings = judgements.between_people(judgements.column(coded))
    on_scale = np.array([coded.codes.index(code) for code in sorted(coded.codes)])
    runs, figures = project.runs.in_bulk(run_ids), {}
    for run in (runs[pk] for pk in run_ids if pk in runs):
        classes = class_indices(scheme, run, coded)[sheet(run, judgements.post_ids)["answer"]]
        peer = as_peer(ratings, np.where(classes < 0, -1, on_scale[classes.clip(0)]), judgements.bootstrap)
        figures[run.name] = {name: figure.to_json() for name, figure in vars(peer).items()}
    return {"runs": list(figures.items())}


def _parsed(data: Json) -> list[tuple[str, Figure, Figure, Figure]]:
    return [
        (name, Figure.from_json(of["among_people"]), Figure.from_json(of["with_run"]), Figure.from_json(of["gap"]))
        for name, of in data["runs"]
    ]


def peer_sentences(data: Json) -> list[str]:
    return [_sentence(*row) for row in _parsed(data)]


def _sentence(name: str, people: Figure, run: Figure, gap: Figure) -> str:
    if not people.n:
        return f"No post that “{name}” answered and did not train on has blind answers from two people."
    if not gap.ci:
        return f"The {people.n:,} posts cannot tell how well “{name}” agrees with the annotators. {gap.reason}"
    figures = f"α = {run.value:.2f} against their own {people.value:.2f}, on {people.n:,} posts"
    if gap.ci[0] <= 0 <= gap.ci[1]:
        return f"“{name}” agrees with the annotators at {figures}. The gap, {gap:+.2f}, could be chance."
    how = "better" if gap.ci[0] > 0 else "less well"
    return f"“{name}” agrees with the annotators {how} than they agree with each other: {figures}."


def peer_table(data: Json) -> Table:
    rows = [[name, people.n, people, run, Cell(gap, spec="+.2f")] for name, people, run, gap in _parsed(data)]
    note = (
        "Krippendorff’s alpha on posts with blind answers from two people or more, ties included. The run is set "
        "against each person’s own answer, not the majority’s. Intervals are 95%, from resampling threads."
    )
    return Table("The runs as annotators", ["Run", "Posts", "α among people", "α of run and people", "Gap"], rows, note)


def peer_chart(data: Json) -> Chart | None:
    figures: dict[str, Figure] = {}
    for name, people, run, _ in _parsed(data):
        if people.n:
            figures |= {f"People, on the posts of {name}": people, f"{name} and people": run}
    return interval_chart(figures, x_title="Krippendorff’s alpha") if figures else None
