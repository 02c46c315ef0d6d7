from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.jobs.running import run_here
from workbench.demo.services import DEMO_JOB, JOB_TITLE, demo_project


class Command(WorkbenchCommand):
    help = "Loads the demo project: model-written posts and labels, and a model trained on them."

    def result(self, **options: Any) -> dict[str, Any]:
        project = demo_project()
        return run_here(project, DEMO_JOB, {"project_id": project.pk}, title=JOB_TITLE)

    def describe(self, result: dict[str, Any]) -> str:
        return f"{result['summary']} Its project is named “{result['project']}”."
