"""What a run says about itself: its step, the command that repeats it and the labels that it saw."""

import re
import shlex
from typing import Any

from django.db.models import Count

from annotation.display.tables import Table
from models_app.models import Run
from models_app.training.labelled import NOT_ASKED
from models_app.training.plan import Plan

STEP = re.compile(r"Step (\d+) of \d+: ")


def current_step(run: Run) -> int:
    """The number of the pipeline's step that the job's log announced last; 0 before the first."""
    lines = run.job.log.splitlines() if run.job else []
    own = (line.removeprefix(f"{run.name}: ") for line in reversed(lines))
    return next((int(found[1]) for line in own if (found := STEP.match(line))), 0)


def as_word(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def settings_of(plan: Plan) -> list[tuple[str, str]]:
    return [(option.title, as_word(plan.options.get(option.name))) for option in plan.method.options]


def command_line(run: Run) -> str:
    """The command that repeats the run, with the settings that differ from the preset's or the recipe's own."""
    plan = Plan.of(run)
    standard = {option.name: option.default for option in plan.method.options}
    standard |= next((preset.options for preset in plan.method.presets if preset.name == plan.preset), {})
    single = {"recipe": plan.recipe, "preset": plan.preset, "field": plan.field, "base": plan.base, "folds": plan.folds}
    flags: list[tuple[str, Any]] = [(name, value) for name, value in single.items() if value]
    flags += [("option", f"{name}={value}") for name, value in plan.options.items() if value != standard.get(name)]
    flags += [*(("domain", name) for name in plan.domains), *(("include", name) for name in plan.sources)]
    flags += [("test-domain", plan.test_domain)] * (plan.test_domain is not None) + [("seed", plan.seed)]
    return shlex.join(["workbench", "train", run.project.name, *(f"--{name}={value}" for name, value in flags)])


def seen_table(run: Run) -> Table:
    counts = (
        run.seen_labels.values_list("code", "role", "source").annotate(Count("pk")).order_by("role", "source", "code")
    )
    field = run.scheme_version.scheme.field(run.field)
    rows = [
        ["not asked" if code == NOT_ASKED else field.name_of(code), role, source, count]
        for code, role, source, count in counts
    ]
    return Table("Labels that it saw", ["Label", "Used for", "Source", "Posts"], rows)
