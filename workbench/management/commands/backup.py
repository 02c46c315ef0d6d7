from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand
from workbench.backup.services import write_backup


class Command(WorkbenchCommand):
    help = "Writes every project, account and model to one file. People can go on working meanwhile."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def result(self, **options: Any) -> dict[str, Any]:
        target: Path = options["file"]
        # A backup that fails must not destroy the one before it.
        partial = target.with_name(f"{target.name}.partial")
        try:
            with partial.open("wb") as file:
                counts = write_backup(file)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
        return {"file": str(target), "bytes": target.stat().st_size, **counts}
