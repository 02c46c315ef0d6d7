"""The agreement reports as tables."""

from annotation.agreement.depth import MAX_PAIRED, MAX_PEOPLE, Slice
from annotation.agreement.pages import Linker
from annotation.agreement.reports import FieldReport
from annotation.agreement.services import FieldAgreement
from annotation.agreement.wording import marked_name
from annotation.core.bootstrap import Figure
from annotation.core.scheme import Field
from annotation.core.wording import INTERVALS
from annotation.display.tables import Cell, Table


def percent(figure: Figure) -> Cell:
    return Cell(figure, spec=".1%")


def summary_links(field: Field, result: FieldAgreement, link: Linker) -> dict[str, Cell]:
    return {
        "compared": link(result.compared, f"Posts where two or more people answered “{field.label}”"),
        "disputed": link(result.disputed, f"Posts where people differ on “{field.label}”"),
        "repeated": link(result.repeated, f"Posts where somebody answered “{field.label}” twice"),
    }


def field_tables(fields: list[tuple[Field, FieldAgreement, str]], link: Linker) -> list[Table]:
    """From each field with its result and its page's address. Self-agreement has a table once there are repeats."""
    between, within = [], []
    for field, result, url in fields:
        name, counts = Cell(field.label, url=url), summary_links(field, result, link)
        figures = [result.alpha, percent(result.raw), percent(result.prevalence), result.fleiss]
        between.append([name, result.level, *figures, counts["compared"], counts["disputed"]])
        within.append([name, result.self_alpha, counts["repeated"]])
    columns = ["Field", "Level", "α", "Raw agreement", "Prevalence", "Fleiss’ κ", "Posts", "Disputed"]
    prevalence = (
        "Prevalence is the share of answers, on these posts, other than “no” or “none”; a field’s page says which."
    )
    tables = [Table("Agreement between people", columns, between, f"{INTERVALS} {prevalence}")]
    if any(result.repeated.n for _, result, _ in fields):
        note = "The same person on the same post in a later round: about the most that two people can reach."
        tables.append(Table("Self-agreement", ["Field", "α", "Posts"], within, note))
    return tables


def levels_table(report: FieldReport) -> Table:
    penalties = {
        "nominal": "Any two options are equally far apart",
        "ordinal": "Options are as far apart as their ranks",
        "interval": "Options are as far apart as their codes",
        "ratio": "Codes are compared in proportion to their size",
    }
    rows = [[level, penalties[level], alpha] for level, alpha in report.levels.items()]
    return Table("Alpha at each level", ["Level", "Assumes", "α"], rows, "Choose the level before you see the figures.")


def slice_rows(slices: list[Slice], link: Linker, caption: str) -> list[list[object]]:
    return [
        [part.name, part.alpha, percent(part.raw), percent(part.prevalence), link(part.posts, caption + part.name)]
        for part in slices
    ]


def options_table(report: FieldReport, link: Linker) -> Table:
    return Table(
        "Each option against the rest",
        ["Option", "α", "Raw agreement", "Share of answers", "Posts where chosen"],
        slice_rows(report.options, link, "Posts where somebody chose: "),
    )


def drift_table(field: Field, report: FieldReport, link: Linker) -> Table:
    return Table(
        "Agreement by period",
        ["Period", "α", "Raw agreement", f"Share {marked_name(field)}", "Posts"],
        slice_rows(report.drift, link, "Posts finished in: "),
        "A post counts in the period of its last judgement. Imported answers count at the time of their import.",
    )


def people_table(report: FieldReport, link: Linker) -> Table:
    has_repeats = bool(report.summary.repeated.n)
    rows = []
    for person in report.people:
        change = Cell(person.change, spec="+.3f", tone="warn" if person.change.ci and person.change.ci[0] > 0 else "")
        shared = link(person.shared, f"Posts that {person.name} shares with somebody")
        repeats = [person.self_alpha, link(person.repeated, f"Posts that {person.name} judged twice")]
        rows.append([person.name, shared, person.alpha_without, change, *repeats * has_repeats])
    note = "Above zero, the others agree better without this person. A change is coloured where all its interval is."
    if report.raters > MAX_PEOPLE:
        note += f" These are the {MAX_PEOPLE} most active of {report.raters:,} people."
    columns = ["Annotator", "Shared posts", "α without them", "Change", *["Self-agreement", "Repeats"] * has_repeats]
    return Table("Alpha without each annotator", columns, rows, note)


def pairs_table(report: FieldReport, link: Linker) -> Table:
    rows = [
        [p.name, p.other, p.alpha, percent(p.raw), link(p.posts, f"Posts judged by both {p.name} and {p.other}")]
        for p in report.pairs
    ]
    note = f"Among the {MAX_PAIRED} most active of {report.raters:,} people." if report.raters > MAX_PAIRED else ""
    return Table("Each pair of annotators", ["Annotator", "With", "α", "Raw agreement", "Posts"], rows, note)


def coincidence_table(field: Field, report: FieldReport, link: Linker) -> Table:
    names = [field.name_of(code) for code in field.codes]
    whole = all(abs(cell.weight - round(cell.weight)) < 1e-6 for row in report.coincidences for cell in row)
    rows = [
        [
            name,
            *(
                Cell(
                    cell.weight,
                    url=link(cell.posts, f"Posts where one person chose “{name}” and another “{other}”").url,
                    spec=",.0f" if whole else ",.1f",
                    tone="strong" if at == row else "",
                )
                for at, (other, cell) in enumerate(zip(names, cells, strict=True))
            ),
        ]
        for row, (name, cells) in enumerate(zip(names, report.coincidences, strict=False))
    ]
    note = "Each answer counts once, shared among the other answers to its post. Off the diagonal, people disagree."
    return Table("Coincidence matrix", ["Answer", *names], rows, note)


def causes_table(report: FieldReport, link: Linker) -> Table:
    rows: list[list[object]] = [
        [
            cause.field,
            link(cause.differs, f"Disputed posts where people also differ on “{cause.field}”"),
            link(cause.decides, f"Disputed posts that “{cause.field}” alone decides"),
            Cell(cause.share, spec=".0%"),
        ]
        for cause in report.causes
    ]
    if report.several_causes:
        rows.append(
            ["No single field", None, link(report.several_causes, "Disputes that no single field decides"), None]
        )
    note = (
        "A field decides a dispute when one person would have had the other’s label had they given the other’s answer"
        " to that field alone. Two fields can decide the same post. Fields that the rule does not read decide none."
    )
    return Table("Causes of disagreement", ["Field", "Differs on", "Decides", "Share of disputes decided"], rows, note)
