from argparse import ArgumentParser
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.errors import UserError
from annotation.jobs.running import run_here
from models_app.llm import planning
from models_app.llm.core.messages import Limits
from models_app.llm.core.task import MODES, OUTCOMES
from models_app.llm.core.wording import CONTEXTS, LANGUAGES
from models_app.llm.models import Prompt
from models_app.llm.prompts import drafted_prompt, find_prompt, save_prompt
from models_app.llm.selection import SPLIT_CHOICES, TRIAL_POSTS, Selection


class Command(WorkbenchCommand):
    help = "Has an LLM label posts. Run it again to resume: no reply is paid for twice."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("--model", required=True, help="a model of the endpoint")
        parser.add_argument("--name", default="", help="the run's name (default: the model's)")
        parser.add_argument("--field", help="the field to label (default: the scheme's main field)")
        parser.add_argument("--estimate", action="store_true", help="say what would be sent where, and send nothing")
        parser.add_argument("--trial", action="store_true", help=f"try {TRIAL_POSTS} training posts, and make no run")
        add = parser.add_argument_group("posts").add_argument
        add("--split", choices=SPLIT_CHOICES, default="test", help="default: test")
        add("--domain")
        add("--labelled", action="store_true", help="only posts that have a human label")
        add("--limit", type=int, help="a random sample of at most this many")
        add = parser.add_argument_group("prompt").add_argument
        add("--prompt", metavar="NAME[@VERSION]", help="a saved prompt")
        add("--instructions", type=Path, metavar="FILE", help="your own wording, saved under the file's name")
        add("--mode", choices=MODES, help="the label alone (default), with a rationale, or the whole form")
        add("--include", choices=CONTEXTS, help="what the built-in wording explains (default: nothing)")
        add("--language", choices=LANGUAGES, help="of the built-in wording (default: en)")
        add("--shots", type=int, help="how many training posts to show as examples (default: 0)")
        add = parser.add_argument_group("speed and cost").add_argument
        add("--batch", action="store_true", dest="use_batches", help="use the Batch API, and wait for it")
        add("--concurrency", type=int, default=Limits.concurrency, help="calls at once (default: %(default)s)")
        add("--requests-per-minute", type=int, metavar="N")
        add("--tokens-per-minute", type=int, metavar="N")
        add("--input-price", type=float, metavar="PRICE", help="of a million tokens")
        add("--output-price", type=float, metavar="PRICE", help="of a million tokens")
        add("--budget", type=float, help="the most that the run may cost over all its starts")

    def result(self, **options: Any) -> dict[str, Any]:
        project = options["project"]
        selection = Selection(options["split"], options["domain"], options["labelled"], options["limit"])
        spending = planning.Spending(**{field.name: options[field.name] for field in fields(planning.Spending)})
        wish = planning.Wish(prompt(options), options["model"], options["name"], options["field"], selection, spending)
        labelling = planning.planned(project, wish, trial=options["trial"])
        if options["estimate"]:
            estimate = planning.estimate(labelling)
            return asdict(estimate) | {"summary": str(estimate)}
        planning.store(labelling, wish.name)
        params, title = {"labelling_id": labelling.pk, "wait": True}, planning.job_title(labelling)
        result = run_here(project, planning.HANDLER, params, title=title, queue="network")
        return {name: value for name, value in result.items() if name not in ("url", "link")}

    def describe(self, result: dict[str, Any]) -> str:
        outcomes = [f"{OUTCOMES[outcome]}: {posts:,}" for outcome, posts in result.get("outcomes", {}).items()]
        return "\n".join([result["summary"], *outcomes, *([f"Run: {result['run']}"] if result.get("run") else [])])


def prompt(options: dict[str, Any]) -> Prompt:
    project, path = options["project"], options["instructions"]
    wording = {"context": options["include"], "language": options["language"]}
    given = {"mode": options["mode"], "shots": options["shots"], **wording}
    given = {name: value for name, value in given.items() if value is not None}
    if options["prompt"]:
        if given or path:
            raise UserError("A saved prompt has its own wording, mode and examples: give --prompt by itself.")
        return find_prompt(project, options["prompt"])
    if not path:
        return drafted_prompt(project, field=options["field"], **given)
    if any(wording.values()):
        raise UserError("--include and --language shape the built-in wording, so they do not go with --instructions.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UserError(f"{path} cannot be read as UTF-8 text: {error}") from None
    return save_prompt(project, name=path.stem, field=options["field"], instructions=text, **given)
