"""A run's figures in plain words, for pages, the model card and the command line."""

from annotation.core.bootstrap import Figure
from annotation.core.wording import counted
from models_app.judging.evaluation import TITLES, Json
from models_app.judging.evidence import LEFT_OUT
from models_app.models import Run
from models_app.training.plan import Plan

BINARY = ("f1", "precision", "recall", "average_precision", "macro_f1", "accuracy")
MULTI_CLASS = ("macro_f1", "macro_precision", "macro_recall", "weighted_f1", "average_precision", "accuracy")


def shown_metrics(summary: Json) -> tuple[str, ...]:
    return BINARY if summary["headline"] == "f1" else MULTI_CLASS


def figure_of(summary: Json, metric: str = "") -> Figure:
    return Figure.from_json(summary["figures"][metric or summary["headline"]])


def stored_headline(run: Run) -> tuple[str, Figure] | None:
    """The figure that ranks it, with its title, as it stood when the run was published."""
    test = run.metrics.get("test")
    return (TITLES[test["headline"]], figure_of(test)) if test else None


def verdict(summary: Json) -> str:
    figure, title, scope = figure_of(summary), TITLES[summary["headline"]], summary["scope"]
    if not summary["n"]:
        return f"There is nothing to judge it on yet: none of the {scope} has both a label and its prediction."
    if figure.value is None:
        return f"{title} is undefined on the {summary['n']:,} {scope}. {figure.reason}"
    interval = f", with a 95% interval of {figure.ci[0]:.2f} to {figure.ci[1]:.2f}" if figure.ci else ""
    return f"{title} is {figure.value:.2f} on {summary['n']:,} {scope}{interval}."


def ties(summary: Json) -> str:
    """Ties are the hard posts, so a figure without them is too kind."""
    waiting = f"{counted(summary['open_ties'], 'tied post')} had no label and did not count"
    span = summary["tie_ranges"].get(summary["headline"])
    if not span:
        return f"{waiting}."
    unanswered = summary["open_ties"] - summary["answered_ties"]
    rest = f", apart from the {unanswered:,} that it has not answered" if unanswered else ""
    return (
        f"{waiting}. Adjudication could move {TITLES[summary['headline']]} from {span[0]:.2f} to {span[1]:.2f}{rest}."
    )


def left_out(summary: Json) -> list[str]:
    return [
        f"Left out: {counted(count, 'labelled post')}, as {LEFT_OUT[why]}."
        for why, count in summary["left_out"].items()
    ]


def cautions(summary: Json) -> list[str]:
    return ([ties(summary)] if summary["open_ties"] else []) + left_out(summary)


def run_notes(run: Run) -> list[str]:
    if run.kind != Run.Kind.MODEL:
        return []
    training, cut_short = run.training, run.report.get("truncated", 0)
    notes = list(run.report.get("notes", []))
    if Plan.of(run).gated:
        notes.append("It is judged from end to end: “not asked” is a class, for posts that have no such label to find.")
    if training.scored:
        learnt = f" So were {cut_short:,} of the training posts." if cut_short else ""
        notes.append(f"{training.truncated:,} of the {training.scored:,} scored posts were truncated.{learnt}")
    return notes
