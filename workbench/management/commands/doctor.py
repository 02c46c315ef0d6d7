from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.core.errors import UserError
from workbench.doctor import examine


class Command(WorkbenchCommand):
    help = "Reports on the database, the workers, the device, the disk and the models."

    def result(self, **options: Any) -> dict[str, Any]:
        findings = examine(with_device=True)
        if not findings["database"]["ok"]:
            raise UserError(findings["database"]["detail"])
        return findings

    def describe(self, result: dict[str, Any]) -> str:
        return "\n".join(f"{part:<9} {'ok' if each['ok'] else '!!'}  {each['detail']}" for part, each in result.items())
