from argparse import ArgumentParser
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.splits import SPLITS
from annotation.display.tables import Table
from annotation.domains import check_domain, domain_named
from models_app.comparison.lineup import Filters
from models_app.comparison.services import compare
from models_app.comparison.tables import three_way_tables, verdict
from models_app.predictions import find_run


class Command(WorkbenchCommand):
    help = "Sets two runs against people's labels, on the posts that both scored and neither trained on."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("a", metavar="RUN_A")
        parser.add_argument("b", metavar="RUN_B")
        parser.add_argument("--split", choices=[*SPLITS, "all"], default="all", help="default: all")
        parser.add_argument("--domain", default="")

    def result(self, **options: Any) -> dict[str, Any]:
        project, domain = options["project"], options["domain"]
        if domain:
            check_domain(project, domain_named(domain))
        filters = Filters(domain, "" if options["split"] == "all" else options["split"])
        self.comparison = compare(project, find_run(project, options["a"]), find_run(project, options["b"]), filters)
        return self.comparison.to_json()

    def describe(self, result: dict[str, Any]) -> str:
        return "\n\n".join([verdict(self.comparison), *map(Table.as_text, three_way_tables(self.comparison))])
