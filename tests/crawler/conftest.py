import socket
from contextlib import ExitStack

import pytest

from benchmarks.forum import Answer, LoopbackServer
from crawler.models import Source
from crawler.services import check_source


@pytest.fixture
def serve(monkeypatch):
    """Starts loopback servers and fences the test in, so that even a broken guard could reach nothing else.

    `serve(function)` or `serve({path: answer or list of answers in turn})`; other paths answer 404.
    """
    own = set()
    connect = socket.create_connection

    def fenced(address, *args, **kwargs):
        if address not in own:
            pytest.fail(f"Tried to connect to {address}, which is not one of this test's servers.")
        return connect(address, *args, **kwargs)

    def from_table(table, path):
        answer = table.get(path, Answer("Not found", 404))
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        return Answer(answer) if isinstance(answer, str) else answer

    def start(site):
        server = stack.enter_context(LoopbackServer(site if callable(site) else lambda path: from_table(site, path)))
        own.add(("127.0.0.1", server.port))
        return server

    monkeypatch.setattr(socket, "create_connection", fenced)
    with ExitStack() as stack:
        yield start


@pytest.fixture
def source_for(project, serve, settings, monkeypatch):
    """`source_for(site)` serves the site and returns a saved source for it, with the server as its `.server`."""
    settings.ALLOW_PRIVATE_ADDRESSES = True
    monkeypatch.setattr("crawler.fetching.fetcher.SHORTEST_BACK_OFF", 0)

    def make(site, path="/", engine="phpbb", **fields):
        server = serve(site)
        source = Source(project=project, url=server.url + path, engine=engine, delay=0, **fields)
        check_source(source)
        source.save()
        source.server = server
        return source

    return make
