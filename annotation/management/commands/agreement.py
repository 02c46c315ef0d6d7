from argparse import ArgumentParser
from typing import Any

from annotation.agreement.loading import Filters
from annotation.agreement.services import project_agreement
from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.bootstrap import Figure
from annotation.core.errors import UserError
from annotation.core.ratings import LEVELS
from annotation.core.splits import SPLITS
from annotation.display.tables import Cell, Table
from annotation.domains import check_domain
from annotation.models import Project


class Command(WorkbenchCommand):
    help = "Measures how far the annotators agree on each field."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("--level", choices=LEVELS, help="for all single-choice fields (default: each field's own)")
        parser.add_argument("--batch", default="", help="only the posts of the batch with this name")
        parser.add_argument("--domain", default="", help="only the posts of this domain")
        parser.add_argument("--split", default="", choices=SPLITS, help="only the posts of this split")

    def result(self, **options: Any) -> dict[str, Any]:
        project = options["project"]
        if options["domain"]:
            check_domain(project, options["domain"])
        filters = Filters(find_batch(project, options["batch"]), options["domain"], options["split"])
        fields = project_agreement(project, filters=filters, level=options["level"])
        return {"fields": {name: result.to_json() for name, result in fields.items()}}

    def describe(self, result: dict[str, Any]) -> str:
        fields = result["fields"]
        columns, rows = (
            ("field", "level", "posts", "alpha (95% interval)", "raw", "fleiss", "prevalence", "self-alpha"),
            [],
        )
        for name, row in fields.items():
            alpha = Figure(row["alpha"], row["posts"], row["ci"])
            figures = [alpha, *(row[key] for key in ("raw", "fleiss", "prevalence", "self_alpha"))]
            rows.append([name, row["level"], alpha.n, *(Cell(figure, spec=".3f") for figure in figures)])
        lines = [Table("", columns, rows).as_text()]
        for reason in dict.fromkeys(row["reason"] for row in fields.values() if row["reason"]):
            lines += ["", f"{', '.join(name for name, row in fields.items() if row['reason'] == reason)}: {reason}"]
        return "\n".join(lines)


def find_batch(project: Project, name: str) -> int | None:
    if not name:
        return None
    found = list(project.batches.filter(name=name).values_list("pk", flat=True))
    if len(found) != 1:
        raise UserError(f"The project has {len(found) or 'no'} batches named “{name}”.")
    return found[0]
