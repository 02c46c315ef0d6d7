"""What the report says. Its figures, sentences and tables are those of the pages, so the two cannot differ."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from textwrap import shorten

from django.db.models import Max, Min

from annotation.agreement import charts as agreement_charts
from annotation.agreement import tables as agreement_tables
from annotation.agreement import wording
from annotation.agreement.services import project_agreement
from annotation.core.splits import TRAIN, VALIDATION
from annotation.core.wording import counted
from annotation.display.charts import Chart
from annotation.display.tables import Cell, Table
from annotation.labels import label_code, tied_posts, votes
from annotation.models import Gold, Project
from annotation.posts import post_count
from annotation.sampling.progress import standings
from annotation.sampling.tables import splits_table
from annotation.schemes.presenting import outline
from models_app.active import display as active_display
from models_app.active.setup import last_round, learning_of
from models_app.comparison import services as comparing
from models_app.comparison import tables as comparison_tables
from models_app.judging import leaderboard, leaderboard_tables, sentences
from models_app.judging import tables as judging_tables
from models_app.judging.evaluation import evaluate
from models_app.judging.evidence import ALL, Scope, home_scope
from models_app.models import Run
from models_app.predictions import published
from models_app.prevalence import display as prevalence_display
from models_app.prevalence import services as prevalence
from models_app.training.plan import Plan, is_cross_validated
from models_app.training.record import settings_of


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Plot:
    title: str
    figure: Chart | None


Blocks = Iterator[str | Heading | Plot | Table]
KINDS = {"random": "Yes", "enriched": "No: a model had a part", "selective": "No"}
MAX_COMPARISONS = 4


def data(project: Project) -> Blocks:
    span, judgements = project.posts.aggregate(first=Min("time"), last=Max("time")), votes(project)
    dated = f", dated {span['first']:%-d %b %Y} to {span['last']:%-d %b %Y}" if span["first"] else ""
    yield (
        f"The project holds {post_count(project):,} posts{dated}. Annotators: "
        f"{judgements.values('annotator').distinct().count():,}. Judgements: {judgements.count():,}. "
        f"Posts with imported gold labels: {Gold.objects.filter(project=project).count():,}. "
        f"Adjudicated posts: {project.adjudications.values('post').distinct().count():,}."
    )
    yield splits_table(project)
    field = project.scheme.main_field
    if field.type != "multiple":
        counts = Counter(project.labels.values_list(label_code(field.name, "values"), flat=True))
        rows = [[field.name_of(code), counts[code]] for code in field.codes]
        rows.append(["Open ties", tied_posts(project, field.name).count()])
        note = "Labelled posts need not be a random sample, so their shares are no prevalence."
        yield Table(f"Labels: {field.label}", ["Label", "Posts"], rows, note)


def sampling(project: Project) -> Blocks:
    method = "majority vote" if project.aggregation == Project.Aggregation.MAJORITY else "Dawid-Skene estimate"
    yield (
        f"Each post is meant to get {counted(project.overlap, 'judgement')}"
        + (f" ({project.overlap_share:.0%} of the posts; the others get one)" if project.overlap_share < 1 else "")
        + f". A post’s label is its adjudication, else its imported gold label, else the {method}."
    )
    if (last := last_round(project)) and last.ranked:
        yield f"The queue was last ordered by {last.ordered_by}. Of its posts, {project.random_share:.0%} are random."
    rows = [
        [
            each.batch.name,
            each.how.title,
            KINDS[each.how.kind],
            Cell(each.batch.seed, spec="d"),
            each.posts,
            each.finished,
        ]
        for each in standings(list(project.batches.order_by("pk")))
        if each.finished
    ]
    if rows:
        yield Table("Batches", ["Batch", "Drawn", "Random sample", "Seed", "Posts", "Finished"], rows)
    else:
        yield "No batch has been annotated here, so how the labelled posts were chosen is not on record."


def rule(project: Project) -> Blocks:
    parts, version = outline(project.scheme), project.scheme_version
    yield f"The scheme is “{project.scheme.title}”, version {version and version.number}."
    rows = [
        [
            item["field"].label,
            item["type"],
            "; ".join(f"{code} {item['field'].name_of(code)}" for code in item["field"].codes),
            item["when"] or "always",
        ]
        for item in parts["fields"]
    ]
    yield Table("Fields", ["Field", "Type", "Options", "Asked"], rows)
    for item in parts["rules"]:
        derived = item["rule"]
        clauses = [[f"{derived.yes} when", *clause] for clause in item["any"]]
        clauses += [["unless", *clause] for clause in item["unless"]]
        note = f"Otherwise it is {derived.no}. The rule is applied to each person’s answers, before the vote."
        yield Table(f"Rule: {derived.label}", ["", "Clause", "Condition"], clauses, note)


def agreement(project: Project) -> Blocks:
    results, main = project_agreement(project), project.scheme.main_field
    yield wording.verdict(main, results[main.name])
    if any(result.compared.n or result.repeated.n for result in results.values()):
        fields = project.scheme.main_first
        yield wording.rare_label_advice(main, results[main.name])
        alphas = {field.label: results[field.name].alpha for field in fields}
        yield Plot("Krippendorff’s α by field", agreement_charts.alpha_chart(alphas))
        rows = [(field, results[field.name], "") for field in fields]
        yield from agreement_tables.field_tables(rows, lambda count, caption: Cell(count.n))


def runs_by_field(project: Project) -> dict[str, list[Run]]:
    """The main field first."""
    runs = list(published(project))
    names = dict.fromkeys([project.scheme.main_field.name, *project.scheme.by_name])
    return {name: found for name in names if (found := [run for run in runs if run.field == name])}


def models(project: Project) -> Blocks:
    fields = runs_by_field(project)
    if not fields:
        yield "There are no runs."
    for name, runs in fields.items():
        for scope in [Scope(), *[Scope(ALL)] * any(map(is_cross_validated, runs))]:
            if contenders := leaderboard.contenders(project, name, scope):
                board = leaderboard.rank(project, name, contenders, scope)
                yield Heading(f"{project.scheme.field(name).label}, on the {scope}")
                yield leaderboard_tables.verdict(board)
                if board["rows"]:
                    yield Plot("Ranking, with 95% intervals", leaderboard_tables.chart(board))
                    yield from leaderboard_tables.tables(project, board)
    for run in published(project).filter(active=True, field__in=list(fields)):
        yield from active_model(run)
    if (curve := learning_of(project).curve) and "points" in curve:
        yield Heading("Learning curve")
        yield active_display.curve_verdict(curve)
        yield Plot("Learning curve", active_display.curve_chart(curve))
        yield active_display.curve_table(curve)


def active_model(run: Run) -> Blocks:
    scope = home_scope(run)
    judged = evaluate(run, scope)
    yield Heading(f"The active model: {run.name}")
    seen, plan = Counter(run.seen_labels.values_list("role", flat=True)), Plan.of(run)
    yield (
        f"The recipe is “{plan.method.title}”, with {counted(seen[TRAIN], 'training label')} and "
        f"{counted(seen[VALIDATION], 'validation label')}."
    )
    settings = [[title, shorten(value, 80)] for title, value in settings_of(plan) if value]
    yield Table("Settings", ["Setting", "Value"], [*settings, ["Seed", str(run.seed)]])
    yield " ".join([sentences.verdict(judged), *sentences.cautions(judged)])
    if run.stale:
        yield "The scheme has changed the labels since it was trained."
    if judged["n"]:
        yield judging_tables.metrics_table(judged)
        yield replace(
            judging_tables.confusion_table(run, scope, judged), note="Rows are people’s labels, columns the model’s."
        )
        yield Plot("Precision and recall", judging_tables.curve_chart(judged))


def three_way(project: Project) -> Blocks:
    pair = comparing.default_pair(project)
    if pair is None:
        yield "A three-way table takes two runs of one field, such as a model and an LLM."
        return
    first, second = pair
    others = comparing.comparable(project).filter(field=first.field).exclude(kind=Run.Kind.MODEL)
    for other in [second, *others.exclude(pk__in=[first.pk, second.pk])][:MAX_COMPARISONS]:
        comparison = comparing.compare(project, first, other)
        yield Heading(f"{first.name} and {other.name}")
        yield comparison_tables.verdict(comparison)
        yield "In the first table, only one run is right where the count is bold, and both are wrong where it is red."
        yield from comparison_tables.three_way_tables(comparison)


def prevalences(project: Project) -> Blocks:
    runs = [prevalence.default_run(project, name) for name in runs_by_field(project)]
    if not runs or not post_count(project):
        yield "An estimate starts from a run’s predictions, and there is no run."
        return
    for run in filter(None, runs):
        measured = prevalence.measure(project, run_id=run.pk)
        option = prevalence_display.leading_option(measured)
        yield Heading(f"{project.scheme.field(run.field).label}, with {run.name}")
        yield prevalence_display.verdict(run, measured, option)
        yield " ".join(prevalence_display.notes(run, measured))
        for figure, table in prevalence_display.sections(run, measured, None, option):
            yield Plot(table.title, figure)
            yield table


SECTIONS: dict[str, Callable[[Project], Blocks]] = {
    "Data": data,
    "Sampling": sampling,
    "Scheme and rule": rule,
    "Agreement": agreement,
    "Models": models,
    "Three-way tables": three_way,
    "Prevalence": prevalences,
}
