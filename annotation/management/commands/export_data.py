import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.http import QueryDict

from annotation.browse.forms import FilterForm
from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.errors import UserError
from annotation.exporting.services import HUB, Order, count_rows, export_to, write_export
from annotation.exporting.sheets import SHEETS
from annotation.exporting.writers import FORMATS
from annotation.jobs.terminal import terminal_progress


class Command(WorkbenchCommand):
    help = "Exports posts, annotations, labels or predictions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("kind", choices=SHEETS)
        parser.add_argument("--format", choices=[*FORMATS, HUB], help="default: by FILE's extension; csv without one")
        parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: standard output")
        parser.add_argument("--filter", default="", help="as in the Posts page's address: 'split=test&label=hate:1'")
        parser.add_argument("--run", action="append", default=[], metavar="NAME", help="only this run's predictions")
        parser.add_argument("--real-names", action="store_true", help="annotators' names in place of pseudonyms")
        parser.add_argument("--count", action="store_true", help="only say how many rows there would be")

    def result(self, **options: Any) -> dict[str, Any] | None:
        project, path = options["project"], options["output"]
        # A misspelt filter would otherwise export everything.
        if unknown := QueryDict(options["filter"]).keys() - FilterForm.base_fields.keys():
            raise UserError(f"“{unknown.pop()}” is no filter. The filters are: {', '.join(FilterForm.base_fields)}.")
        format = options["format"] or (path.suffix.lower()[1:] if path else "") or "csv"
        if format not in (*FORMATS, HUB):
            raise UserError(f"No format ends in “.{format}”. End the name in .{', .'.join(FORMATS)}, or give --format.")
        order = Order(options["kind"], format, options["filter"], options["real_names"], tuple(options["run"]))
        rows = count_rows(project, order)
        if options["count"]:
            return {"rows": rows}
        if not path and (options["json"] or (format not in ("csv", "jsonl") and sys.stdout.isatty())):
            raise UserError("Give a file to write to (-o FILE).")
        with terminal_progress() as reporter:
            reporter.log(f"Exporting {rows:,} rows.")
            if path:
                return {"rows": export_to(project, order, path, reporter), "file": str(path)}
            write_export(project, order, sys.stdout.buffer, reporter)
        return None
