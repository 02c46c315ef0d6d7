"""Single calls that a page waits for. They import the client late, to keep `openai` out of a web process's start."""

from annotation.core.errors import UserError
from annotation.models import Project
from models_app.llm.core.messages import Limits, Question
from models_app.llm.core.task import delimited
from models_app.llm.endpoints import endpoint_for, usual_model
from models_app.llm.models import Labelling

PATIENCE = 30.0
MOST_TOKENS = 400


def list_models(project: Project) -> list[str]:
    from models_app.llm.core.client import Client

    with Client(endpoint_for(project), PATIENCE) as client:
        return client.models()


def complete(project: Project, *, instructions: str, post: str) -> str:
    """The project's usual model's free text about a post, which it gets between <post> and </post>. Nothing is kept."""
    from models_app.llm.core.client import Client
    from models_app.llm.core.runner import Runner

    endpoint, model = endpoint_for(project), usual_model(project)
    if not model:
        raise UserError("The project has no LLM model yet. An admin can choose one in the LLM lab, under Endpoint.")
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": delimited(post)}]
    with Client(endpoint, PATIENCE) as client:
        rounds = Runner(client, model, Limits()).replies([("", Question(messages, MOST_TOKENS))])
        reply = next(reply for arrived in rounds for _, reply in arrived)
    if reply.error:
        raise UserError(reply.error)
    if reply.refusal or reply.finish_reason == "content_filter" or not reply.content.strip():
        raise UserError(f"{model} declined to answer. {reply.refusal}".strip())
    return reply.content.strip()


def cancel_batches(labelling: Labelling) -> None:
    """What they have answered so far is collected at the next check."""
    from models_app.llm.core import batches
    from models_app.llm.core.client import Client

    with Client(endpoint_for(labelling.project), PATIENCE) as client:
        for batch_id in labelling.batches.exclude(batch_id="").values_list("batch_id", flat=True):
            batches.cancel(client, batch_id)
