from argparse import ArgumentParser
from dataclasses import fields
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.jobs.running import run_here
from models_app.active import display
from models_app.active.simulating import FEATURES, QUEUE, SIMULATE_JOB, Trial, job_params
from models_app.ml.strategies import STRATEGIES


class Command(WorkbenchCommand):
    help = "Replay the queue on known labels, against random order. It changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("--strategy", help=f"one of {', '.join(STRATEGIES)} (default: the project's)")
        parser.add_argument("--budget", type=int, metavar="N", help=f"labels to spend (default {Trial.budget})")
        parser.add_argument("--seed", type=int, metavar="S", help="the first seed (default 0)")
        parser.add_argument("--repeats", type=int, metavar="N", help="average over this many seeds (default 1)")
        parser.add_argument("--step", type=int, metavar="N", help=f"labels between retrainings (default {Trial.step})")
        parser.add_argument("--field", metavar="F", help="default: the field that steers the queue")
        parser.add_argument("--features", choices=FEATURES, help="auto uses embeddings if they are cached")
        parser.add_argument("--thin-to", type=float, metavar="SHARE", help="drop positives down to this share")

    def result(self, **options: Any) -> dict[str, Any]:
        given = {field.name: options[field.name] for field in fields(Trial) if options[field.name] is not None}
        params = job_params(options["project"], Trial(**given))
        result = run_here(options["project"], SIMULATE_JOB, params, title="Simulate", queue=QUEUE)
        del result["url"]
        return result

    def describe(self, result: dict[str, Any]) -> str:
        return f"{display.simulation_table(result).as_text()}\n\n{display.simulation_verdict(result)}"
