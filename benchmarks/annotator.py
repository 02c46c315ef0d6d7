"""A scripted annotator that speaks to a running server as the annotate page does."""

import http.client
import json
import time
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

CSRF = "a" * 32


class Annotator:
    def __init__(self, url: str, project_id: int, cookies: dict[str, str], *, patience: float = 0) -> None:
        """With `patience`, a failed request is sent again for that many seconds."""
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.path, self.patience = f"/p/{project_id}/annotate/step/", patience
        cookie = "; ".join(f"{name}={value}" for name, value in (cookies | {"csrftoken": CSRF}).items())
        self.headers = {"Cookie": cookie, "X-CSRFToken": CSRF, "Content-Type": "application/json"}
        self.saved: list[int] = []
        self.card = self.step(action="next")["card"]

    def answer(self, answers: dict[str, Any]) -> None:
        reply = self.step(action="answer", slot=self.card["slot"], answers=answers, seconds=1)
        self.saved.append(reply["saved"])
        self.card = reply["card"]

    def step(self, **body: Any) -> dict[str, Any]:
        request, deadline = json.dumps(body | {"token": uuid4().hex}), time.monotonic() + self.patience
        while True:
            try:
                self.connection.request("POST", self.path, request.encode(), self.headers)
                response = self.connection.getresponse()
                content = response.read()
                if response.status != 200:
                    raise OSError(f"HTTP {response.status}")
                return dict(json.loads(content))
            except (OSError, http.client.HTTPException):
                self.connection.close()
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
