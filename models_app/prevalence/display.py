"""The sentences, charts and tables of a prevalence measurement, for its page, its command and the report."""

from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from annotation.browse.filters import PostFilter
from annotation.core.bootstrap import Figure
from annotation.display.charts import Chart, interval_chart
from annotation.display.tables import Cell, Table
from annotation.domains import UNNAMED
from models_app.models import Run
from models_app.prevalence.samples import within
from models_app.prevalence.services import MAX_SUBFORUMS

KINDS = {"domain": "Domain", "subforum": "Subforum", "time": "Time"}
COLUMNS = ["Posts", "Labels used", "Estimate", "Raw count"]
RAW = "The raw count is the share that the run itself gives that label. It is no estimate."


@dataclass(frozen=True)
class Row:
    name: str
    figures: dict[str, Any]
    # The place of its option in the measurement's lists.
    option: int
    # Where its posts can be listed.
    posts: PostFilter | None

    @property
    def estimate(self) -> Figure:
        found = Figure.from_json(self.figures["estimates"][self.option])
        return replace(found, ci=None) if found.ci == (found.value, found.value) else found

    @property
    def counted(self) -> float | None:
        return self.figures["counted"][self.option]


def verdict(run: Run, data: dict[str, Any], option: int) -> str:
    row, name = Row("", data["all"], option, None), data["options"][option]["name"]
    count = f"“{run.name}” has labelled none of them."
    if row.counted is not None:
        count = f"Counting the predictions of “{run.name}” gives {row.counted:.1%}"
        count += ", but that is no estimate." if row.estimate.value is None else "."
    posts = f"{row.figures['posts']:,} posts"
    if row.estimate.value is None:
        return f"There is no estimate of “{name}” for these {posts}. {row.estimate.reason} {count}"
    if row.figures["census"]:
        share = f"{row.estimate:.1%}"
        return f"{share} of the {posts} are “{name}”, by people’s labels of {row.estimate.n:,} of them. {count}"
    labels = f"{row.estimate.n:,} randomly drawn labels"
    return f"An estimated {row.estimate:.1%} of the {posts} are “{name}”, from {labels}. {count}"


def notes(run: Run, data: dict[str, Any]) -> list[str]:
    figures, field = data["all"], run.project.scheme.field(run.field)
    sampled = not figures["census"] and figures["labels"] > 0
    possible = {
        f"The sample comes from: {', '.join(data['batches'])}.": sampled,
        f"The run learnt from {data['known']:,} of the posts. Their labels count as they are, and stand for no "
        "other post.": sampled and data["known"],
        "Whole threads were drawn, or fell into the test split, so the interval takes threads as its units.": sampled
        and data["by_thread"],
        "The run trained on part of the sample. Where it did, only the sample’s test posts are used, without the "
        "run’s scores. A new sample would give a narrower interval.": sampled and data["in_sample"],
        f"The run has labelled {figures['answered']:,} of the {figures['posts']:,} posts, and the raw count is of "
        "those.": figures["answered"] < figures["posts"],
        "Where the run has not scored every post, the estimate rests on labels alone.": sampled
        and data["partly_scored"],
        f"{data['missing']:,} drawn posts were skipped or still wait for a judgement. The estimate assumes that they "
        "are like the rest.": sampled and data["missing"],
        f"{figures['ties']:,} of the labels are open ties. The interval allows for either outcome of each; "
        "adjudicating them narrows it.": figures["ties"],
        "The labels cover these posts, so there is no sampling error. The figure says nothing of posts that were not "
        "collected.": figures["census"],
        f"“{field.label}” is asked only of some posts. Estimates are shares of all posts.": bool(field.when),
    }
    return [text for text, applies in possible.items() if applies]


def breakdowns(data: dict[str, Any], domain: str | None, option: int) -> dict[str, list[Row]]:
    """Rows by the title of their first column. The field's options come first."""
    base = within(domain)
    found = {
        KINDS[kind]: [Row(*labelled(kind, group, option, base)) for group in data["groups"][kind]]
        for kind in KINDS
        if kind in data["groups"]
    }
    options = [Row(each["name"], data["all"], place, base) for place, each in enumerate(data["options"])]
    return {"Option": options} | found


def labelled(kind: str, group: dict[str, Any], option: int, base: PostFilter) -> tuple[str, Any, int, Any]:
    key = group["key"]
    if kind == "domain":
        return key or UNNAMED, group, option, within(key)
    if kind == "subforum":
        posts = replace(within(key[0]), subforum=key[1] or UNNAMED)
        return " › ".join(filter(None, [key[0], key[1] or UNNAMED])), group, option, posts
    if key is None:
        return "undated", group, option, None
    year, first, last = int(key[:4]), int(key[5:] or 1), int(key[5:] or 12)
    until = date(year, last, monthrange(year, last)[1])
    return key, group, option, replace(base, since=date(year, first, 1), until=until)


def title_of(heading: str, data: dict[str, Any], option: int) -> str:
    return "Prevalence" if heading == "Option" else f"“{data['options'][option]['name']}” by {heading.lower()}"


def table(run: Run, data: dict[str, Any], heading: str, rows: list[Row]) -> Table:
    def cells(row: Row) -> list[Any]:
        code = str(data["options"][row.option]["code"])
        flagged = row.posts and replace(row.posts, run=run.pk, predicted=code).url(run.project)
        return [
            row.name,
            Cell(row.figures["posts"], row.posts.url(run.project) if row.posts else ""),
            row.figures["labels"],
            Cell(row.estimate, spec=".1%", tone="muted" if row.estimate.value is None else "strong"),
            Cell(row.counted, flagged or "", ".1%"),
        ]

    largest = f" Only the {MAX_SUBFORUMS} largest are shown." * (heading == "Subforum" and len(rows) == MAX_SUBFORUMS)
    title = title_of(heading, data, rows[0].option)
    return Table(
        title,
        [heading, *COLUMNS],
        [cells(row) for row in rows],
        f"Intervals are 95%; a census needs none. {RAW}{largest}",
    )


def chart(rows: list[Row]) -> Chart:
    drawn = interval_chart({row.name: row.estimate for row in rows}, x_title="Share of posts", x_format=".1%")
    drawn["data"][0]["name"] = "Estimate"
    raw = {"type": "scatter", "mode": "markers", "marker": {"symbol": "x-thin-open", "size": 8}, "name": "Raw count"}
    drawn["data"].append(raw | {"y": [row.name for row in rows], "x": [row.counted for row in rows]})
    drawn["layout"]["height"] += 20
    drawn["layout"]["xaxis"] |= {"rangemode": "tozero", "tickformat": ".1~%"}
    return drawn


def sections(run: Run, data: dict[str, Any], domain: str | None, option: int) -> list[tuple[Chart, Table]]:
    return [
        (chart(rows), table(run, data, heading, rows)) for heading, rows in breakdowns(data, domain, option).items()
    ]


def leading_option(data: dict[str, Any]) -> int:
    """The commonest option by estimate, or else by raw count."""
    figures = data["all"]
    sizes = [
        (found["value"] or 0, flagged) for found, flagged in zip(figures["estimates"], figures["flagged"], strict=True)
    ]
    return sizes.index(max(sizes))
