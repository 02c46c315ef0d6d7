from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.core.errors import UserError
from annotation.core.scheme_format import BUILTIN, builtin_scheme, read_scheme
from annotation.projects.services import create_project


class Command(WorkbenchCommand):
    help = "Creates a project."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", metavar="NAME")
        parser.add_argument("--scheme", required=True, help=f"{', '.join(BUILTIN)} or a scheme file")
        parser.add_argument("--overlap", type=int, default=1, help="how many people judge each post (default 1)")

    def result(self, **options: Any) -> dict[str, Any]:
        source = options["scheme"]
        if source in BUILTIN:
            scheme = builtin_scheme(source)
        elif Path(source).is_file():
            with Path(source).open("rb") as file:
                scheme = read_scheme(file)
        else:
            raise UserError(f"“{source}” is neither a file nor a built-in scheme ({', '.join(BUILTIN)}).")
        project = create_project(options["name"], scheme, overlap=options["overlap"])
        return {"project": project.name, "fields": list(scheme.by_name), "overlap": project.overlap}

    def describe(self, result: dict[str, Any]) -> str:
        return f"Created the project “{result['project']}”."
