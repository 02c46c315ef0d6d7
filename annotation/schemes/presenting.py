"""A scheme and its reports, as the templates show them."""

from typing import Any

from annotation.agreement.pages import Linker
from annotation.agreement.post_sets import Count
from annotation.core.bootstrap import Figure
from annotation.core.scheme import Scheme
from annotation.display.charts import interval_chart
from annotation.display.tables import Cell, Table
from annotation.schemes.changes import TYPES, condition_text


def outline(scheme: Scheme) -> dict[str, Any]:
    fields = [
        {
            "field": field,
            "type": TYPES[field.type],
            "key": scheme.keys.get(field.name),
            "when": condition_text(scheme, field.when),
            "explained": field.guidance or field.examples or any(option.guidance for option in field.options),
            "options": [(option, field.name_of(option.merged_into)) for option in field.options],
        }
        for field in scheme.fields
    ]
    rules = [
        {
            "rule": rule,
            "any": [(clause.label, condition_text(scheme, clause.when)) for clause in rule.any],
            "unless": [(clause.label, condition_text(scheme, clause.when)) for clause in rule.unless],
        }
        for rule in scheme.rules
    ]
    return {"scheme": scheme, "fields": fields, "rules": rules}


def preview_sections(draft: Scheme, data: dict[str, Any], link: Linker) -> list[dict[str, Any]]:
    sections = []
    for found in data["fields"]:
        label = draft.field(found["name"]).label
        shares, alphas = ([Figure.from_json(figure) for figure in found[name]] for name in ("prevalence", "alpha"))
        figures = [
            ["Prevalence", *(Cell(share, spec=".1%") for share in shares)],
            ["Labelled posts", *(share.n for share in shares)],
            ["Krippendorff’s α", *(Cell(alpha, spec=".3f") for alpha in alphas)],
            ["Posts judged by two or more", *(alpha.n for alpha in alphas)],
        ]
        note = f"Prevalence is the share of labelled posts that are {' or '.join(found['counted'])}, however drawn."
        moves = [
            [old, new, link(Count(posts, key), f"{label}: posts that would go from {old} to {new}")]
            for old, new, posts, key in found["flips"]
        ]
        sections.append(
            {
                "label": label,
                "flipped": sum(posts for _, _, posts, _ in found["flips"]),
                "figures": Table(f"{label}: figures", ["", "Now", "After saving"], figures, note),
                "flips": Table(f"{label}: posts that would flip", ["Now", "After saving", "Posts"], moves),
            }
        )
    return sections


def clause_sections(data: dict[str, Any], link: Linker) -> list[dict[str, Any]]:
    sections = []
    for rule in data["rules"]:
        rows, shares = [], {}
        for number, clause in enumerate(rule["clauses"], 1):
            label, share = clause["label"], Figure.from_json(clause["share"])
            shares[f"{number}. {label[:60]}"] = share
            fired = link(Count(**clause["posts"]), f"Posts on which “{label}” fires")
            decided = link(Count(**clause["alone_posts"]), f"Posts on which “{label}” decides alone")
            rows.append(
                [f"{number}. {label}", clause["fired"], Cell(share, spec=".1%"), fired, clause["alone"], decided]
            )
        columns = ["Clause", "Judgements", "Share", "On posts", "Decides alone", "Alone on posts"]
        note = "A clause decides a judgement alone when the outcome would differ without it."
        chart = interval_chart(shares, x_title="Share of judgements", x_format=".1%")
        sections.append(rule | {"table": Table(f"{rule['label']}: clauses", columns, rows, note), "chart": chart})
    return sections
