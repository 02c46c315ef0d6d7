"""The base of every command: results on standard output, as text or as one JSON object."""

import json
from argparse import ArgumentParser
from typing import Any

import yaml
from django.core.management.base import BaseCommand, CommandParser

from annotation.core.errors import UserError
from annotation.models import Project


class WorkbenchCommand(BaseCommand):
    requires_system_checks = ()
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"),
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
        return parser

    def result(self, **options: Any) -> dict[str, Any] | None:
        """Does the work. Raise `UserError` to fail."""
        raise NotImplementedError

    def describe(self, result: dict[str, Any]) -> str:
        """The result for people."""
        return yaml.safe_dump(result, sort_keys=False, allow_unicode=True, default_flow_style=False)

    def handle(self, *args: Any, **options: Any) -> None:
        result = self.result(**options)
        if result is not None:
            text = json.dumps(result, allow_nan=False)
            self.stdout.write(text if options["json"] else self.describe(json.loads(text)))


def add_project_argument(parser: ArgumentParser) -> None:
    parser.add_argument("project", metavar="PROJECT", type=find_project, help="the project's name")


def find_project(name: str) -> Project:
    if project := Project.objects.filter(name=name).first():
        return project
    names = ", ".join(Project.objects.order_by("name").values_list("name", flat=True))
    hint = f"The projects are: {names}." if names else "Make one with `workbench create_project`."
    raise UserError(f"There is no project named “{name}”. {hint}")
