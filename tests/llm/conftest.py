import pytest

from models_app.llm.core import runner
from tests.llm_server import LLMServer


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """The only endpoint that these tests can reach."""
    monkeypatch.setattr(runner, "FIRST_BACKOFF", 0.001)
    monkeypatch.setattr(runner, "HEARTBEAT", 0.01)
    with LLMServer() as running:
        monkeypatch.setenv("OPENAI_BASE_URL", running.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield running
