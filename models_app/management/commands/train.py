from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.bootstrap import Figure
from annotation.core.errors import UserError
from models_app.judging import sentences
from models_app.judging.evaluation import TITLES
from models_app.ml.registry import DEFAULT_RECIPE, RECIPES
from models_app.training.plan import Plan
from models_app.training.services import train_here

REPORTED = ("f1", "precision", "recall", "macro_f1", "accuracy", "average_precision")


class Command(WorkbenchCommand):
    help = "Train a model, judge it on the test split and score the posts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        add = parser.add_argument
        add("--recipe", metavar="R", default=DEFAULT_RECIPE, help=f"{', '.join(RECIPES)} (default: %(default)s)")
        add("--preset", metavar="P", default="", help="a paper's settings for the recipe")
        add("--field", metavar="F", default="", help="the field to predict (default: hate)")
        add("--name", metavar="N", default="", help="the run's name; a stopped run of this name is resumed")
        add("--model", metavar="M", help="the encoder: a name on the Hugging Face hub, or a folder")
        add("--option", metavar="NAME=VALUE", action="append", default=[], help="a setting of the recipe; repeatable")
        add("--base", metavar="RUN", default="", help="the run to build on, or the teacher of a student")
        add("--domain", metavar="D", action="append", default=[], help="learn only from this domain; repeatable")
        add("--test-domain", metavar="D", help="judge on this domain (default: those that it learns from)")
        add("--folds", metavar="K", type=int, help="pool K grouped folds over all labelled posts, and keep no model")
        add("--seed", metavar="S", type=int, default=0)
        add("--include", metavar="SOURCE", action="append", default=[], help="also learn from this label source")
        add("--out-of-fold", action="store_true", help="predict each training post by a model that did not see it")
        add("--labelled-only", action="store_true", help="score only the labelled posts, not the whole pool")
        add("--promote", action=BooleanOptionalAction, help="make it the active model (default: if there is none)")

    def result(self, **options: Any) -> dict[str, Any]:
        plan = Plan(
            **{name: options[name] for name in ("recipe", "preset", "field", "base", "test_domain", "folds", "seed")},
            options=recipe_options(options["option"], options["model"]),
            domains=options["domain"],
            sources=options["include"],
            out_of_fold=options["out_of_fold"],
            score_pool=not options["labelled_only"],
            promote=options["promote"],
        )
        self.run = run = train_here(options["project"], plan, name=options["name"])
        return {
            "run": run.name,
            "test": flat_figures(run.metrics.get("test")),
            "threshold": run.threshold,
            "active": run.active,
            "seconds": round(run.training.seconds or 0, 1),
            "truncated": run.training.truncated,
            "notes": run.report["notes"],
        }

    def describe(self, result: dict[str, Any]) -> str:
        lines = [f"Run “{self.run.name}”{', now the active model' if self.run.active else ''}."]
        if test := self.run.metrics.get("test"):
            figures = {TITLES[name]: Figure.from_json(test["figures"][name]) for name in sentences.shown_metrics(test)}
            lines += [sentences.verdict(test), *(f"  {title:<18} {figure:.3f}" for title, figure in figures.items())]
            lines += [*dict.fromkeys(f.reason for f in figures.values() if f.reason), *sentences.cautions(test)]
        return "\n".join([*lines, *sentences.run_notes(self.run)])


def recipe_options(pairs: list[str], model: str | None) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise UserError(f"--option takes NAME=VALUE, not “{malformed[0]}”.")
    return dict(pair.split("=", 1) for pair in pairs) | ({"model": model} if model else {})


def flat_figures(test: dict[str, Any] | None) -> dict[str, Any]:
    """Each figure as a number or null, with its interval under `ci` and the cause of a gap under `reasons`."""
    if test is None:
        return {"n": 0, **dict.fromkeys(REPORTED), "reason": "A base model predicts nothing."}
    figures = {name: test["figures"][name] for name in REPORTED}
    missing = [figure["reason"] for figure in figures.values() if figure["value"] is None]
    return {
        "n": test["n"],
        **{name: figure["value"] for name, figure in figures.items()},
        "ci": {name: figure["ci"] for name, figure in figures.items()},
        "reason": " ".join(dict.fromkeys(missing)) or None,
        "reasons": {name: figure["reason"] for name, figure in figures.items() if figure["reason"]},
        "open_ties": test["open_ties"],
        "tie_ranges": {name: span for name, span in test["tie_ranges"].items() if name in REPORTED},
    }
