"""A comparison in sentences and tables, for its page, the command, the report and the studies."""

from annotation.core.errors import UserError
from annotation.display.tables import Cell, Table
from models_app.comparison.core.three_way import BOTH_RIGHT, ONLY_A, ONLY_B
from models_app.comparison.services import Comparison, Group
from models_app.ml.metrics import METRICS

TONES = {BOTH_RIGHT: "", ONLY_A: "strong", ONLY_B: "strong"}
BINARY_METRICS = ("f1", "precision", "recall", "accuracy")
OTHER_METRICS = ("macro_f1", "macro_precision", "macro_recall", "accuracy")


def column_titles(comparison: Comparison) -> list[str]:
    a, b, names = comparison.a.name, comparison.b.name, comparison.names
    if len(names) == 2:
        return [f"Both: {names[0]}", f"Only {a}: {names[1]}", f"Only {b}: {names[1]}", f"Both: {names[1]}"]
    return ["Both right", f"Only {a} right", f"Only {b} right", "Both wrong, alike", "Both wrong, differently"]


def cell_key(row: int, column: int) -> str:
    return f"{row}-{column}"


def find_group(comparison: Comparison, key: str) -> Group:
    """The posts of a cell, or those left out for one reason."""
    if key in comparison.left_out:
        return comparison.left_out[key]
    for row, name in enumerate(comparison.names):
        for column, title in enumerate(column_titles(comparison)):
            if key == cell_key(row, column):
                return Group(f"People: {name}. {title}", comparison.cell(row, column))
    raise UserError("The comparison has no such posts now. Its labels or runs may have changed.")


def verdict(comparison: Comparison) -> str:
    table, metric = comparison.table, comparison.metric_title
    a, b, gap = comparison.a.name, comparison.b.name, table.difference
    if not table.n:
        return f"No labelled post has an answer from both “{a}” and “{b}” that neither trained on."
    if gap.value is None:
        return f"On {table.n:,} posts, {metric} is undefined. {gap.reason}"
    first, second = (figures[table.headline].value for figures in table.figures)
    scores = f"On {table.n:,} posts, “{a}” reaches {metric} {first:.2f} and “{b}” {second:.2f}."
    if not gap.ci:
        return f"{scores} The difference is {gap:+.2f}. {gap.reason}"
    outcome = "could be chance" if gap.ci[0] <= 0 <= gap.ci[1] else f"favours “{a if gap.ci[0] > 0 else b}”"
    return f"{scores} The difference, {gap:+.2f}, {outcome}."


def cautions(comparison: Comparison) -> list[str]:
    runs, found = (comparison.a, comparison.b), []
    ranges = [f"“{run.name}” {r[0]:.2f} to {r[1]:.2f}" for run, r in zip(runs, comparison.tie_ranges, strict=True) if r]
    if ties := len(comparison.on_ties[0]):
        moved = f" Settling them could give {comparison.metric_title}: {'; '.join(ranges)}." if ranges else ""
        found.append(f"Open ties left out: {ties:,}.{moved}")
    found += [f"The scheme has changed the labels since “{run.name}” was made." for run in runs if run.stale]
    return found


def matrix_table(comparison: Comparison, title: str = "") -> Table:
    table = comparison.table

    def cell(row: int, column: int, posts: int) -> Cell:
        url = comparison.url(cell_key(row, column)) if posts else ""
        return Cell(posts, url, tone=TONES.get(table.verdict(row, column), "bad"))

    rows = [
        [name, *(cell(row, column, posts) for column, posts in enumerate(counts))]
        for row, (name, counts) in enumerate(zip(comparison.names, table.cells.tolist(), strict=True))
    ]
    filters, folded = comparison.filters, comparison.out_of_fold
    scope = " ".join(filter(None, [filters.split, "posts", filters.domain and f"from {filters.domain}"]))
    note = f"n = {table.n:,} labelled {scope} that both runs answered."
    note += f" Predictions for {folded:,} of them are out of fold." if folded else " Neither trained on them."
    title = title or f"{comparison.field.label}: people, {comparison.a.name} and {comparison.b.name}"
    return Table(title, ["People’s label", *column_titles(comparison)], rows, note)


def scores_table(comparison: Comparison) -> Table:
    table = comparison.table
    names = BINARY_METRICS if table.classes == 2 else OTHER_METRICS
    runs = zip((comparison.a, comparison.b), table.figures, strict=True)
    rows = [[Cell(run.name, run.get_absolute_url()), *(figures[name] for name in names)] for run, figures in runs]
    note = " ".join([f"n = {table.n:,}, with 95% intervals from resampling threads.", *cautions(comparison)])
    return Table("Scores on the shared posts", ["Run", *(METRICS[name].title for name in names)], rows, note)


def tests_table(comparison: Comparison) -> Table:
    table, a, b = comparison.table, comparison.a.name, comparison.b.name
    rows = [
        [f"{METRICS[table.headline].title} of {a} less that of {b}", Cell(table.difference, spec="+.3f")],
        *([f"Posts that only {name} gets right", posts] for name, posts in zip((a, b), table.only_right, strict=True)),
        ["McNemar’s exact test, p", Cell(table.mcnemar_p, spec=".3g")],
    ]
    note = (
        "The interval judges both runs on the same resampled threads. McNemar’s test compares accuracy, "
        "not F1, and takes the posts to be independent."
    )
    return Table("Do the runs differ?", ["", "Value"], rows, note)


def left_out_table(comparison: Comparison) -> Table:
    groups = comparison.left_out.items()
    rows = [[group.title, Cell(len(group.post_ids), comparison.url(key))] for key, group in groups]
    return Table(
        "Posts left out", ["Why", "Posts"], rows, "Labelled and tied posts, each under the first reason that fits."
    )


def three_way_tables(comparison: Comparison) -> list[Table]:
    figures = [matrix_table, scores_table, tests_table] if comparison.table.n else []
    return [table for build in (*figures, left_out_table) if (table := build(comparison)).rows]
