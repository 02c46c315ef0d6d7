"""The client and the runner against the loopback server: each trap of the `openai` package has its test here."""

import threading
from collections import Counter

import pytest

from models_app.llm.core import batches, runner
from models_app.llm.core.client import Client, EndpointError
from models_app.llm.core.endpoint import Endpoint
from models_app.llm.core.messages import Dialect, Limits, Prices, Question
from models_app.llm.core.runner import KeepsFailing, OverBudget, Runner
from tests.llm_server import MODELS, LLMServer, Response, completion, error

KEY = "sk-loopback-0123456789"


def questions(count):
    system = {"role": "system", "content": "Reply 0 or 1."}
    return [
        (str(n), Question([system, {"role": "user", "content": f"post {n}"}], 16, None, True)) for n in range(count)
    ]


def ask(server, count, *, model="loopback-chat", into=None, timeout=10, **limits):
    replies = {} if into is None else into
    with Client(Endpoint(server.url, KEY), timeout) as client:
        for arrived in Runner(client, model, Limits(**limits)).replies(questions(count)):
            replies.update(arrived)
    return replies


class Clock:
    """Stands in for the runner's `time`: every look at it finds the next ten seconds gone."""

    now = 0.0

    def monotonic(self):
        self.now += 10
        return self.now


def test_calls_run_side_by_side_and_no_wider_than_asked(server):
    together, flying, widths = threading.Barrier(8, timeout=10), [], []

    def answer(post):
        flying.append(post)
        widths.append(len(flying))
        if post != "post 0":
            together.wait()
        flying.remove(post)

    server.answer = answer
    replies = ask(server, 25, concurrency=8)
    assert [reply.content for reply in replies.values()] == ["0"] * 25
    assert max(widths) == 8


def test_no_call_starts_while_replies_wait_to_be_stored(server):
    stored = 0
    with Client(Endpoint(server.url)) as client:
        for arrived in Runner(client, "loopback-chat", Limits(concurrency=4)).replies(questions(30)):
            assert len(server.calls) - stored <= 4
            stored += len(arrived)
    assert stored == 30


def test_a_call_that_hangs_times_out_and_is_tried_again(server):
    release = threading.Event()
    server.answer = lambda post: release.wait(10) and None if len(server.calls) == 1 else None
    assert ask(server, 1, timeout=0.3)["0"].content == "0"
    release.set()
    assert len(server.calls) > 1


def test_the_packages_ten_minute_timeout_and_hidden_retries_are_off(server):
    server.answer = lambda post: error(500)
    with Client(Endpoint(server.url)) as client, pytest.raises(Exception, match="answered 500"):
        client.ask(Dialect().body("loopback-chat", questions(1)[0][1]))
    assert len(server.calls) == 1
    assert float(server.headers_seen[0]["x-stainless-read-timeout"]) == 180


def test_retry_after_holds_back_the_next_call(server, monkeypatch):
    clock, times = Clock(), []
    monkeypatch.setattr(runner, "time", clock)

    def answer(post):
        times.append(clock.now)
        return error(429, headers={"Retry-After": "110"}) if len(times) == 1 else None

    server.answer = answer
    assert ask(server, 1)["0"].content == "0"
    assert times[1] - times[0] >= 110


def test_a_rate_limit_of_hours_stops_the_run(server):
    server.answer = lambda post: error(429, "Daily limit.", headers={"Retry-After": "7200"})
    with pytest.raises(EndpointError, match="does not lift.*Daily limit"):
        ask(server, 5)
    assert len(server.calls) == 1


def test_rate_limited_calls_all_get_their_answer(server):
    server.answer = lambda post: error(429, headers={"Retry-After": "0"}) if 5 < len(server.calls) < 14 else None
    assert [reply.content for reply in ask(server, 30, concurrency=8).values()] == ["0"] * 30


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1}, {"tokens_per_minute": 30}])
def test_calls_are_paced_by_the_users_limits(server, monkeypatch, limit):
    clock = Clock()
    monkeypatch.setattr(runner, "time", clock)
    server.answer = lambda post: str(clock.now)
    assert float(ask(server, 4, **limit)["3"].content) >= 180


def test_an_empty_account_stops_the_run_without_retries_and_keeps_what_came(server):
    server.answer = lambda post: error(429, code="insufficient_quota") if len(server.calls) > 3 else None
    replies = {}
    with pytest.raises(EndpointError, match="out of credit"):
        ask(server, 50, into=replies, concurrency=1)
    assert (len(replies), len(server.calls)) == (3, 4)


def test_a_wrong_key_costs_one_call_and_is_not_repeated(server):
    server.key = "another"
    with pytest.raises(EndpointError, match="did not accept the API key") as raised:
        ask(server, 50)
    assert len(server.headers_seen) == 1
    assert KEY not in str(raised.value) and raised.value.__cause__ is None


def test_a_key_that_the_endpoint_echoes_is_hidden(server):
    server.answer = lambda post: error(400, f"Bad request with {KEY}") if post == "post 0" else f"It is {KEY}\0"
    replies = ask(server, 2)
    assert replies["0"].error.endswith("Bad request with [key]")
    assert replies["1"].content == "It is [key]"


@pytest.mark.parametrize("body", [b"<html>Sign in to the network</html>", {"choices": []}, {"choices": [{}]}, "1"])
def test_status_200_with_anything_but_a_completion_is_a_failed_call(server, body):
    server.answer = lambda post: Response(body, headers={"Content-Type": "text/html"})
    reply = ask(server, 1)["0"]
    assert "did not answer like an OpenAI-compatible API" in reply.error
    assert reply.content == ""


def test_one_failing_post_fails_alone(server):
    server.answer = lambda post: error(503) if post == "post 2" else None
    replies = ask(server, 6)
    assert [key for key, reply in replies.items() if reply.error] == ["2"]
    assert Counter(server.posts)["post 2"] == runner.ATTEMPTS


def test_a_run_in_which_everything_fails_stops_early(server):
    server.answer = lambda post: error(400, "response_format is not supported")
    with pytest.raises(KeepsFailing, match="response_format is not supported"):
        ask(server, 500, concurrency=2)
    assert len(server.calls) < 15


def test_overlong_and_filtered_posts_do_not_stop_the_run(server):
    server.answer = lambda post: error(400, code="context_length_exceeded" if len(post) > 6 else "content_filter")
    replies = ask(server, 25)
    assert Counter(bool(reply.error) for reply in replies.values()) == {True: 15, False: 10}
    assert replies["0"].finish_reason == "content_filter"


def test_a_server_that_drops_every_connection_stops_the_run(server):
    def hang_up(post):
        raise ConnectionResetError

    server.answer = hang_up
    with pytest.raises(EndpointError, match="cannot be reached"):
        ask(server, 50)
    assert len(server.calls) == runner.ATTEMPTS


def test_a_reasoning_model_is_found_out_on_the_first_post(server):
    replies = ask(server, 10, model="loopback-reasoner")
    assert [reply.content for reply in replies.values()] == ["0"] * 10
    assert Counter(server.posts) == {"post 0": 4} | {f"post {n}": 1 for n in range(1, 10)}
    assert not {"max_tokens", "temperature", "logprobs", "top_logprobs"} & set(server.calls[-1])
    assert replies["0"].output_tokens == replies["1"].output_tokens + 16  # the attempt that was cut off is paid for


def test_an_older_server_gets_max_tokens(server):
    complaint = error(422, "Unexpected keys: max_completion_tokens, store")
    server.answer = lambda post: complaint if "store" in server.calls[-1] else None
    assert ask(server, 1)["0"].content == "0"
    assert server.calls[-1]["max_tokens"] == 16


def test_the_endpoint_is_told_not_to_store_posts(server):
    ask(server, 1)
    assert server.calls[0]["store"] is False


def test_models_come_from_the_endpoint_and_a_retired_one_stops_the_run(server):
    with Client(Endpoint(server.url)) as client:
        assert client.models() == MODELS
    with pytest.raises(EndpointError, match="gpt-3.5-turbo` does not exist"):
        ask(server, 50, model="gpt-3.5-turbo")
    assert len(server.calls) == 1


def test_the_budget_holds_with_many_calls_in_flight(server):
    replies, prices = {}, Prices(1000, 1000)
    with pytest.raises(OverBudget):
        ask(server, 200, into=replies, prices=prices, budget=2.0)
    assert len(server.calls) == len(replies)
    assert 1.8 < sum(prices.cost(reply.input_tokens, reply.output_tokens) for reply in replies.values()) <= 2.0


def test_an_endpoint_that_counts_no_tokens_still_uses_up_the_budget(server):
    server.answer = lambda post: Response(completion("0").body | {"usage": None})
    with pytest.raises(OverBudget):
        ask(server, 200, prices=Prices(1000, 1000), budget=0.5)


def test_a_redirect_is_not_followed(server):
    with LLMServer() as other, pytest.raises(EndpointError, match="answered 307"):
        server.answer = lambda post: Response({}, 307, {"Location": f"{other.url}/chat/completions"})
        ask(server, 1)
    assert other.headers_seen == []


def test_nothing_of_the_operators_goes_to_a_projects_endpoint(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "operators-secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Api-Key: operators-secret\nauthorization: Bearer operators-secret")
    with Client(Endpoint(server.url)) as client:
        client.models()
    assert "operators-secret" not in str(server.headers_seen)


def test_batch_files_keep_to_both_limits(monkeypatch):
    requests = [(str(n), {"text": "x" * 100}) for n in range(50_001)]
    assert [len(keys) for keys, _ in batches.files(requests)] == [50_000, 1]
    monkeypatch.setattr(batches, "MOST_BYTES", 1000)
    files = list(batches.files(requests[:20]))
    assert max(len(content) for _, content in files) <= 1000
    assert [key for keys, _ in files for key in keys] == [str(n) for n in range(20)]
