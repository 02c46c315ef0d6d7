"""A finished run from replies that are at hand, for the demo. No endpoint is called."""

from collections.abc import Mapping
from dataclasses import asdict

import orjson

from annotation.core.progress import Silent
from annotation.models import Project
from models_app.llm.answers import Ledger, publish_answers
from models_app.llm.core.messages import Prices, Reply
from models_app.llm.core.task import EXPLAINED
from models_app.llm.core.wording import DEFINITION
from models_app.llm.models import Labelling
from models_app.llm.planning import store
from models_app.llm.prompts import drafted_prompt, task_of
from models_app.llm.selection import ALL, Selection
from models_app.models import Run


def record_sample_run(project: Project, name: str, replies: Mapping[int, tuple[int | None, str]]) -> Run:
    """`replies` has a label for the main field and a rationale by post id. With no label, the text is a refusal."""
    prompt = drafted_prompt(project, mode=EXPLAINED, context=DEFINITION)
    labelling = Labelling(
        project=project, prompt=prompt, field=prompt.field, model=name, selection=asdict(Selection(ALL))
    )
    store(labelling, name)
    ledger = Ledger(labelling, task_of(prompt), Silent(), done=0, total=len(replies))
    ledger.waiting = {f"sample {pk}": [pk] for pk in replies}
    ledger.record(((f"sample {pk}", _reply(*reply)) for pk, reply in replies.items()), Prices())
    assert labelling.run
    publish_answers(labelling, labelling.run)
    return labelling.run


def _reply(label: int | None, text: str) -> Reply:
    return Reply(refusal=text) if label is None else Reply(orjson.dumps({"rationale": text, "label": label}).decode())
