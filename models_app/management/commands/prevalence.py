from argparse import ArgumentParser
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from models_app.predictions import find_run
from models_app.prevalence import display, samples, services

SEVERAL = "The field has several options: see “options”."
ADVICE = "Queue a sample on the Prevalence page or, if the imported labels were drawn at random, pass --declare-random."


class Command(WorkbenchCommand):
    help = "Estimate the share of a run's field among the posts, from its scores and a random sample of labels."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("run", metavar="RUN", help="the run's name")
        parser.add_argument("--domain", metavar="D", help="only this domain's posts")
        parser.add_argument(
            "--declare-random",
            action="store_true",
            help="record that the imported labels are a random sample of their domain's posts",
        )

    def result(self, **options: Any) -> dict[str, Any]:
        project, domain = options["project"], options["domain"]
        run = find_run(project, options["run"])
        if options["declare_random"]:
            samples.declare_random(project, domain)
        data = services.measure(project, run_id=run.pk, domain=domain)
        codes = [option["code"] for option in data["options"]]
        found = summary(data["all"], codes)
        if not data["all"]["labels"]:
            found["reason"] = f"{data['all']['estimates'][0]['reason']} {ADVICE}"
        for kind, groups in data["groups"].items():
            found[f"by_{kind}"] = [{kind: group["key"]} | summary(group, codes) for group in groups]
        verdicts = [display.verdict(run, data, option) for option in range(len(codes))]
        return found | {"summary": verdicts + [ADVICE] * (not data["all"]["labels"]), "notes": display.notes(run, data)}

    def describe(self, result: dict[str, Any]) -> str:
        return "\n".join([*result["summary"], *result["notes"]])


def summary(figures: dict[str, Any], codes: list[int]) -> dict[str, Any]:
    options = {
        str(code): {"counted": counted, "estimate": found["value"], "ci": found["ci"], "reason": found["reason"]}
        for code, counted, found in zip(codes, figures["counted"], figures["estimates"], strict=True)
    }
    several = {"counted": None, "estimate": None, "ci": None, "reason": SEVERAL, "options": options}
    sizes = {name: figures[name] for name in ("posts", "labels", "ties", "census")}
    return (options["1"] if len(codes) == 1 else several) | sizes
