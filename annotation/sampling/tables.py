from collections import Counter
from typing import Any

from annotation.browse.filters import PostFilter
from annotation.core.splits import SPLITS
from annotation.display.tables import Cell, Table
from annotation.domains import UNNAMED
from annotation.models import Batch, Project

# A matrix of more people is too wide to read.
MAX_IN_MATRIX = 30
PLAN_NOTE = "The plan assumes fresh posts: one that was judged before gets only the judgements that it lacks."


def people_table(batch: Batch, overlaps: dict[str, Any]) -> Table:
    rows = [
        [name, Cell(done, PostFilter(batch=batch.pk, annotator=pk).url(batch.project)), planned or None]
        for pk, name, done, planned in overlaps["people"]
    ]
    return Table("Judgements by person", ["Annotator", "So far", "By the plan"], rows)


def pair_tables(overlaps: dict[str, Any]) -> list[Table]:
    tables = []
    for title, column, note in (("Posts shared so far", 2, ""), ("Posts shared by the plan", 3, PLAN_NOTE)):
        people = [(person[0], person[1]) for person in overlaps["people"] if person[column]]
        counts = Counter({(pair[0], pair[1]): pair[column] for pair in overlaps["pairs"]})
        if counts.total() and len(people) <= MAX_IN_MATRIX:
            rows = [[name, *(pair_cell(counts, a, b, linked=column == 2) for b, _ in people)] for a, name in people]
            diagonal = "The diagonal counts the posts that one person judges twice."
            tables.append(Table(title, ["", *(name for _, name in people)], rows, f"{diagonal} {note}"))
    return tables


def pair_cell(counts: Counter[tuple[int, int]], a: int, b: int, *, linked: bool) -> Cell:
    low, high = sorted((a, b))
    url = f"?pair={low}-{high}" if linked and counts[low, high] else ""
    return Cell(counts[low, high], url, tone="strong" if a == b else "")


def overlap_sentence(overlaps: dict[str, Any]) -> str:
    people = [pk for pk, _, done, _ in overlaps["people"] if done]
    counts = Counter({(a, b): shared for a, b, shared, _ in overlaps["pairs"]})
    if not counts.total():
        return ""
    between = [counts[a, b] for a in people for b in people if a < b] or [0]
    repeats = sum(counts[a, a] for a in people)
    low, high = min(between), max(between)
    return (
        f"Each pair of people shares {f'{low:,}' if low == high else f'from {low:,} to {high:,}'} posts. "
        f"{repeats:,} of the {overlaps['judged']:,} posts judged so far were judged twice by one person."
    )


def strata_table(batch: Batch) -> Table | None:
    rows = [[*row, Cell(row[2] / row[1] if row[1] else None, spec=".1%")] for row in batch.parameters.get("table", [])]
    return Table("What was drawn", ["From", "Available", "Drawn", "Share"], rows) if rows else None


def splits_table(project: Project) -> Table:
    counts = Counter({(tally.domain or UNNAMED, tally.split): tally.posts for tally in project.tallies.all()})
    names = sorted({domain for domain, _ in counts})
    totals = [sum(counts[domain, split] for domain in names) for split in SPLITS]
    rows: list[list[Any]] = [
        [
            domain,
            *(Cell(counts[domain, split], PostFilter(domain=domain, split=split).url(project)) for split in SPLITS),
        ]
        for domain in names
    ]
    links = [PostFilter(split=split).url(project) for split in SPLITS]
    rows.append(["All", *(Cell(n, url, tone="strong") for n, url in zip(totals, links, strict=True))])
    rows.append(["Share", *(Cell(n / max(1, sum(totals)), spec=".1%") for n in totals)])
    note = "Spare posts would leak between splits, so models neither train nor are tested on them."
    return Table("Posts by split", ["Domain", *map(str.capitalize, SPLITS)], rows, note)
