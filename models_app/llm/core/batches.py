"""The Batch API: the same requests in a file, answered within a day at half the price."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson
from openai.types import Batch

from annotation.core.errors import UserError
from models_app.llm.core.client import Client, EndpointError
from models_app.llm.core.messages import Reply

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
ENDED = ("completed", "failed", "expired", "cancelled")
RECENT_BATCHES = 500


def files(requests: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[tuple[list[str], bytes]]:
    """The keys and the content of each file that these requests need."""
    keys: list[str] = []
    content = bytearray()
    for key, body in requests:
        line = orjson.dumps({"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": body}) + b"\n"
        if keys and (len(keys) == MOST_REQUESTS or len(content) + len(line) > MOST_BYTES):
            yield keys, bytes(content)
            keys, content = [], bytearray()
        keys.append(key)
        content += line
    if keys:
        yield keys, bytes(content)


def upload(client: Client, content: bytes) -> str:
    with client.explained():
        return client.api.files.create(file=("posts.jsonl", content), purpose="batch").id


def start(client: Client, file_id: str) -> str:
    """The id of the batch that answers this file. A start that was interrupted may have made it already."""
    with client.explained():
        for batch in islice(client.api.batches.list(limit=100), RECENT_BATCHES):
            if batch.input_file_id == file_id:
                return batch.id
        batch = client.api.batches.create(
            input_file_id=file_id, endpoint="/v1/chat/completions", completion_window="24h"
        )
    return batch.id


def ended(client: Client, batch_id: str) -> Batch | None:
    with client.explained():
        batch = client.api.batches.retrieve(batch_id)
    return batch if batch.status in ENDED else None


def cancel(client: Client, batch_id: str) -> None:
    with client.explained():
        client.api.batches.cancel(batch_id)


def replies(client: Client, batch: Batch) -> Iterator[tuple[str, Reply]]:
    """What an ended batch answered. One that expired or was cancelled still holds replies that were paid for."""
    for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
        with client.explained():
            content = client.api.files.content(file_id).content
        for line in filter(None, content.splitlines()):
            row = orjson.loads(line)
            yield row["custom_id"], _reply(client, row)


def _reply(client: Client, row: dict[str, Any]) -> Reply:
    response = row.get("response") or {}
    body = response.get("body") or {}
    if response.get("status_code") != 200:
        return Reply(error=client.complaint(row.get("error") or body.get("error")) or "The request failed.")
    try:
        return client.read(orjson.dumps(body))
    except UserError as error:
        return Reply(error=str(error))


def why_unfinished(client: Client, batch: Batch) -> EndpointError:
    errors = (batch.errors.data or []) if batch.errors else []
    complaint = client.complaint(errors[0].to_dict()) if errors else "Start the run again to send them anew."
    return EndpointError(f"A batch ended as {batch.status} with some requests unanswered. {complaint}")


def remove_files(client: Client, batch: Batch) -> None:
    """The endpoint keeps the posts until it is told otherwise."""
    for file_id in filter(None, (batch.input_file_id, batch.output_file_id, batch.error_file_id)):
        remove_file(client, file_id)


def remove_file(client: Client, file_id: str) -> None:
    with suppress(UserError), client.explained():
        client.api.files.delete(file_id)
