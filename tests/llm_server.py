"""A loopback server that speaks OpenAI's protocol: models, chat completions, files and batches.

    with LLMServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)

It calls a post hate when it holds one of `HOSTILE`. Pass `answer`, a function of the post's text, for other replies: it
returns a string, a `completion(...)`, an `error(...)` or None for the usual reply. `python -m tests.llm_server PORT`
serves until it is stopped.
"""

import email
import json
import math
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HOSTILE = re.compile(r"\b(hate|vermin|scum|filth\w*|kill|drive them out)\b", re.IGNORECASE)
MODELS = ["loopback-chat", "loopback-reasoner"]
PROSE = "People are not a threat because of where they come from. What happened that made you see it this way?"
REASONING_TOKENS = 200


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, *, finish_reason="stop", refusal=None, logprobs=None, reasoning_tokens=0):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason, "logprobs": logprobs}
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": math.ceil(len(content or "") / 4) + reasoning_tokens,
        "completion_tokens_details": {"reasoning_tokens": reasoning_tokens},
    }
    return Response({"id": "chatcmpl-1", "object": "chat.completion", "choices": [choice], "usage": usage})


def error(status, message="Something went wrong.", *, code=None, param=None, headers=None):
    return Response({"error": {"message": message, "code": code, "param": param}}, status, headers or {})


def post_of(body):
    text = body["messages"][-1]["content"]
    return text.removeprefix("<post>\n").removesuffix("\n</post>")


def fill_in(schema, hostile):
    """The mildest option for every field; for a hostile post, the harshest of those that decide the label."""
    answers = {}
    for name, rules in schema["properties"].items():
        codes = [code for code in rules.get("enum", []) if code is not None]
        if not codes:
            answers[name] = "It attacks a group." if hostile else "It attacks nobody."
        elif hostile and name in ("label", "hate", "hatred", "type", "target"):
            answers[name] = codes[-1]
        else:
            answers[name] = None if None in rules["enum"] else codes[0]
    return json.dumps(answers)


def usual_reply(body):
    hostile = bool(HOSTILE.search(post_of(body)))
    if "response_format" in body:
        return completion(fill_in(body["response_format"]["json_schema"]["schema"], hostile))
    if "0" not in body["messages"][0]["content"]:  # instructions that offer no codes ask for free text
        return completion(PROSE)
    label, other = ("1", "0") if hostile else ("0", "1")
    top = [{"token": label, "logprob": math.log(0.9)}, {"token": other, "logprob": math.log(0.1)}]
    return completion(label, logprobs={"content": [top[0] | {"top_logprobs": top}]} if body.get("logprobs") else None)


def reasoner_reply(body):
    """Like a reasoning model: it rejects the sampling settings, and its thinking counts against the token limit."""
    for name in ("max_tokens", "temperature", "logprobs"):
        if name in body:
            return error(400, f"Unsupported parameter: '{name}'.", code="unsupported_parameter", param=name)
    if body["max_completion_tokens"] <= REASONING_TOKENS:
        return completion("", finish_reason="length", reasoning_tokens=body["max_completion_tokens"])
    content = usual_reply(body).body["choices"][0]["message"]["content"]
    return completion(content, reasoning_tokens=REASONING_TOKENS)


class LLMServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, answer=None, *, delay=0.0, key=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.delay, self.key = answer, delay, key
        self.calls = []  # the body of every live chat request
        self.batched = []  # the body of every request that came in a batch
        self.headers_seen = []
        self.files, self.batches = {}, {}
        self.batch_status = "completed"  # "in_progress" holds batches back; "expired" answers half of each

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that was killed is no news
            super().handle_error(request, client_address)

    @property
    def posts(self):
        return [post_of(body) for body in self.calls]

    def reply(self, body):
        if body["model"] not in MODELS:
            return error(404, f"The model `{body['model']}` does not exist.", code="model_not_found")
        answer = self.answer(post_of(body)) if self.answer else None
        if answer is None:
            return reasoner_reply(body) if body["model"] == "loopback-reasoner" else usual_reply(body)
        return completion(answer) if isinstance(answer, str) else answer

    def add_file(self, content):
        file_id = f"file-{time.monotonic_ns()}"
        self.files[file_id] = content
        return file_id

    def batch(self, batch_id):
        batch = self.batches[batch_id]
        if batch["status"] == "in_progress" and self.batch_status != "in_progress":
            lines = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
            answered = lines[: len(lines) // 2] if self.batch_status == "expired" else lines
            results = {"output_file_id": [], "error_file_id": []}
            for line in reversed(answered):  # the protocol promises no order
                self.batched.append(line["body"])
                reply = self.reply(line["body"])
                row = {"custom_id": line["custom_id"], "response": {"status_code": reply.status, "body": reply.body}}
                results["output_file_id" if reply.status == 200 else "error_file_id"].append(json.dumps(row))
            batch |= {name: self.add_file("\n".join(rows).encode()) for name, rows in results.items() if rows}
            batch["status"] = self.batch_status
        return batch


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def serve(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.headers_seen.append({name.lower(): value for name, value in self.headers.items()})
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.server.key and given != self.server.key:
            response = error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        else:
            response = self.route(data)
        body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | response.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = serve

    def route(self, data):
        server = self.server
        match self.command, self.path.partition("?")[0].split("/")[1:]:
            case "GET", ["v1", "models"]:
                return Response({"object": "list", "data": [{"id": name, "object": "model"} for name in MODELS]})
            case "POST", ["v1", "chat", "completions"]:
                body = json.loads(data)
                server.calls.append(body)
                time.sleep(server.delay)
                return server.reply(body)
            case "POST", ["v1", "files"]:
                form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + data)
                upload = next(part for part in form.walk() if part.get_filename())
                return Response({"id": server.add_file(upload.get_payload(decode=True)), "object": "file"})
            case "GET", ["v1", "files", file_id, "content"] if file_id in server.files:
                return Response(server.files[file_id], headers={"Content-Type": "application/octet-stream"})
            case "DELETE", ["v1", "files", file_id] if file_id in server.files:
                del server.files[file_id]
                return Response({"id": file_id, "deleted": True})
            case "POST", ["v1", "batches"]:
                batch_id = f"batch-{len(server.batches)}"
                server.batches[batch_id] = json.loads(data) | {"id": batch_id, "status": "in_progress"}
                return Response(server.batches[batch_id])
            case "GET", ["v1", "batches"]:
                return Response({"object": "list", "data": list(server.batches.values())[::-1], "has_more": False})
            case "GET", ["v1", "batches", batch_id] if batch_id in server.batches:
                return Response(server.batch(batch_id))
            case "POST", ["v1", "batches", batch_id, "cancel"] if batch_id in server.batches:
                server.batches[batch_id]["status"] = "cancelled"
                return Response(server.batches[batch_id])
        return error(404, "No such route.")


if __name__ == "__main__":
    LLMServer(port=int(sys.argv[1]), delay=float(sys.argv[2]) if sys.argv[2:] else 0).serve_forever()
