from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.core.errors import UserError
from workbench.backup.services import holds_data, restore_backup


class Command(WorkbenchCommand):
    help = "Restores a backup, into SQLite or PostgreSQL, whichever it came from."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the projects and accounts that are here")

    def result(self, **options: Any) -> dict[str, Any]:
        with options["file"].open("rb") as file:
            if holds_data() and not options["overwrite"]:
                raise UserError("This workbench holds projects or accounts already. Add --overwrite to replace them.")
            return restore_backup(file)
