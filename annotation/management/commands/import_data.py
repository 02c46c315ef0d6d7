from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.importing.mapping import ANY_FIELD, ROLES, Mapping, label_columns, parse_value_map
from annotation.importing.services import COUNTS, import_here
from annotation.importing.times import ORDERS


class Command(WorkbenchCommand):
    help = "Imports posts, with any gold labels, annotations and predictions, from a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("file", metavar="FILE", type=Path)
        columns = parser.add_argument_group("columns", "A column named like its option needs none; '' means no column.")
        for role, title in ROLES.items():
            columns.add_argument(f"--{role}", metavar="COL", help=title)
        columns.add_argument("--domain-name", default="", metavar="NAME", help="One domain for the whole file")
        labels = parser.add_argument_group("labels", "All but --field and --replace can be repeated.")
        labels.add_argument("--field", default="", help="The field that labels are about (default: hate)")
        for option, spelling, meaning in (
            ("gold", "[FIELD=]COL", "Settled labels"),
            ("raters", "GLOB", "A column per annotator, as in 'label_[0-9]*'"),
            ("answer", "[FIELD=]COL", "With --annotator: answers in a column that is not named like its field"),
            ("prediction", "NAME=COL", "A model's or an LLM's labels or scores, as the run NAME"),
            ("map", "VALUE=CODE,...", "Values to option codes, as in 'Hateful=1,Non-hateful=0'"),
            ("ignore", "COL", "A column not to keep as metadata"),
        ):
            labels.add_argument(f"--{option}", action="append", default=[], metavar=spelling, help=meaning)
        labels.add_argument("--replace", action="store_true", help="Let the file change labels imported earlier")
        reading = parser.add_argument_group("reading")
        reading.add_argument("--date-order", choices=ORDERS, help="For dates such as 01/02/2024")
        reading.add_argument("--encoding", default="", help="If not UTF-8, UTF-16 or Windows-1252")
        reading.add_argument("--sheet", default="", help="The workbook's sheet or the database's table")

    def result(self, **options: Any) -> dict[str, Any]:
        mapping = Mapping(
            columns={role: options[role] for role in ROLES if options[role] is not None},
            labels=label_columns(options["gold"], options["raters"], options["answer"], options["prediction"]),
            values={ANY_FIELD: {k: v for text in options["map"] for k, v in parse_value_map(text).items()}},
            ignored=options["ignore"],
            date_order=options["date_order"] or "",
            **{name: options[name] for name in ("field", "domain_name", "encoding", "sheet", "replace")},
        )
        result = import_here(options["project"], options["file"], mapping)
        return {name: result[name] for name in COUNTS}
