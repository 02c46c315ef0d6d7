import subprocess
import sys
import threading
from collections import Counter

import numpy as np
import pytest

from annotation.core.errors import UserError
from annotation.posts import NewPost, delete_posts
from models_app.comparison.sheets import RULED_OUT, sheet
from models_app.judging.evidence import Scope, judge
from models_app.llm import labelling
from models_app.llm.core import batches
from models_app.llm.models import LlmAnswer, SentBatch
from tests.llm_server import Handler, LLMServer, Response, completion, error
from tests.support import command, make_posts, make_project, set_gold

PRICES = ["--input-price=1000", "--output-price=1000"]


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(labelling, "FIRST_POLL", 0)


def add(project, texts, split="test"):
    texts = [f"Post {n}" for n in range(texts)] if isinstance(texts, int) else texts
    return make_posts(project, [NewPost(f"{split} {n} {text}", text, split=split) for n, text in enumerate(texts)])


def ask(project, *options, model="loopback-chat"):
    return command("ask_llm", project.name, f"--model={model}", *options)


def counts(result):
    return result["labelled"], result["refused"], result["failed"]


def test_the_test_posts_are_labelled_and_no_answer_stays_no_answer(project, server):
    special = {"shy": completion(None, refusal="No."), "torn": "0, not 1", "broken": error(500)}
    server.answer = special.get
    add(project, ["Nice day", "They are vermin", *special])
    add(project, ["Not asked about"], "train")
    result = ask(project)
    assert (result["run"], counts(result)) == ("loopback-chat", (2, 2, 1))
    run = project.runs.get(published__isnull=False)
    assert set(run.predictions.values_list("post__text", "label", "outcome")) == {
        *(("Nice day", 0, "labelled"), ("They are vermin", 1, "labelled")),
        *(("shy", None, "refused"), ("torn", None, "refused"), ("broken", None, "failed")),
    }
    assert run.predictions.get(label=0).score == pytest.approx(0.1)
    assert LlmAnswer.objects.get(post__text="torn").reply["content"] == "0, not 1"

    server.answer, server.calls = None, []
    assert counts(ask(project)) == (3, 2, 0)
    assert server.posts == ["broken"]
    assert project.runs.count() == 1


def test_a_reply_is_paid_for_once_by_model_prompt_and_text(project, server):
    add(project, ["Same", "Same", "Other"])
    assert ask(project, *PRICES)["cost"] == pytest.approx(0.202)
    again = ask(project, "--name=again", *PRICES)
    assert (counts(again), again["cost"], sorted(server.posts)) == ((3, 0, 0), 0, ["Other", "Same"])
    assert project.runs.get(name="again").predictions.filter(score__isnull=False).count() == 3
    assert ask(project, "--include=definition")["run"] == "loopback-chat-2"
    assert len(server.calls) == 4
    other = make_project(name="Other")
    add(other, ["Same"])
    assert ask(other)["from_cache"] == 0


@pytest.mark.django_db(transaction=True)
def test_a_kill_repeats_only_the_calls_in_flight(server):
    project, reached, release = make_project(), threading.Event(), threading.Event()
    add(project, 100)

    def hold(post):
        if len(server.calls) > 60:
            reached.set()
            release.wait(60)

    server.answer = hold
    arguments = [sys.executable, "-m", "workbench", "ask_llm", project.name, "--model=loopback-chat", "--concurrency=8"]
    with subprocess.Popen(arguments) as process:
        assert reached.wait(120)
        process.kill()
    release.set()
    assert not project.runs.get().published
    assert counts(ask(project)) == (100, 0, 0)
    assert len(set(server.posts)) == 100 < len(server.calls) <= 108


def test_a_later_start_takes_over_from_an_earlier_one(project, server, monkeypatch):
    add(project, 20)
    record = labelling.Ledger.record

    def start_again_meanwhile(ledger, replies, prices):
        record(ledger, replies, prices)
        if ledger.done >= 5:
            labelling.take_turn(ledger.labelling.pk)

    monkeypatch.setattr(labelling.Ledger, "record", start_again_meanwhile)
    with pytest.raises(UserError, match="started again elsewhere"):
        ask(project, "--concurrency=1")
    assert len(server.calls) == 5


@pytest.mark.parametrize("way", [[], ["--batch"]])
def test_a_run_stops_at_its_budget_unpublished_and_goes_on_with_a_larger_one(project, server, way):
    add(project, 40)
    for _ in range(2):
        with pytest.raises(UserError, match="stopped at its budget"):
            ask(project, *PRICES, "--budget=1.5", *way)
    assert 0.9 < sum(LlmAnswer.objects.values_list("cost", flat=True)) <= 1.5
    assert not project.runs.get().published
    with pytest.raises(UserError, match="stopped at its budget"):
        ask(project, *way)
    assert counts(ask(project, *PRICES, "--budget=50", *way)) == (40, 0, 0)
    assert len(server.calls + server.batched) == 40


def test_an_estimate_names_posts_host_tokens_and_cost_and_sends_nothing(project, server):
    add(project, 30)
    estimate = ask(project, "--estimate", *PRICES)
    assert (estimate["host"], estimate["to_send"]) == (f"127.0.0.1:{server.server_port}", 30)
    assert estimate["cost"] == pytest.approx((estimate["input_tokens"] + estimate["output_tokens"]) / 1000)
    assert (server.headers_seen, project.runs.count()) == ([], 0)
    ask(project, "--limit=10")
    assert ask(project, "--estimate")["to_send"] == 20


def test_posts_that_always_fail_do_not_hold_the_run_back_for_ever(project, server):
    add(project, 30)
    server.answer = lambda post: error(400, "No.") if len(post) > 6 else None
    for _ in range(3):
        try:
            result = ask(project, "--concurrency=1")
        except UserError:
            continue
    assert counts(result) == (10, 0, 20)


def test_a_web_page_in_place_of_the_api_publishes_nothing(project, server):
    add(project, 2)
    server.answer = lambda post: Response(b"<html></html>")
    with pytest.raises(UserError, match="No post got a reply.*/v1"):
        ask(project)
    assert not project.runs.get().published


def test_examples_are_training_posts_of_each_class_and_are_never_judged_on(project, server):
    train, test = add(project, [f"Training post {n}" for n in range(12)], "train"), add(project, 6)
    set_gold(project, {post: {"hate": int(n == 3)} for posts in (train, test) for n, post in enumerate(posts)})
    ask(project, "--shots=4", "--split=all", "--name=few")
    shown = server.calls[0]["messages"][1:-1]
    assert all("Training post" in message["content"] for message in shown[::2])
    assert Counter(message["content"] for message in shown[1::2]) == {"0": 3, "1": 1}
    ask(project, "--split=all", "--name=zero")
    assert command("compare", project.name, "few", "zero")["n"] == 18 - 4
    with pytest.raises(UserError, match="There are 12"):
        ask(project, "--shots=13")


def test_a_prompt_whose_example_is_now_a_test_post_or_erased_is_refused(project, server):
    train = add(project, ["The first example", "The second example"], "train")
    set_gold(project, {post: {"hate": n} for n, post in enumerate(train)})
    ask(project, "--shots=2", "--split=train")
    add(project, ["The first example"])
    with pytest.raises(UserError, match="no longer a training post"):
        ask(project, "--prompt=hate-2-shot@1")
    delete_posts(project, [post.pk for post in train])
    assert not LlmAnswer.objects.exists()


def test_one_filled_in_form_serves_every_field(db, server):
    project = make_project("forum14")
    add(project, ["They are vermin", "Nice day"])
    set_gold(project, dict.fromkeys(add(project, ["An example"], "train"), project.scheme.defaults))
    ask(project, "--mode=form", "--shots=1", "--name=hate")
    ask(project, "--prompt=hate-form-1-shot", "--field=threat", "--name=threat")
    labels = {
        run.name: list(run.predictions.order_by("post").values_list("label", flat=True)) for run in project.runs.all()
    }
    assert (labels, len(server.calls)) == ({"hate": [1, 0], "threat": [0, 0]}, 2)


def test_a_targets_raw_count_is_of_all_posts_including_those_without_a_target(db):
    project = make_project("imsypp")
    add(project, ["They are vermin", "Nice day", "Fine weather", "Good game"])
    ask(project, "--mode=form", "--field=target", "--name=targets")
    assert command("prevalence", project.name, "targets")["options"]["12"]["counted"] == 0.25


def test_a_field_that_the_form_rules_out_is_not_a_refusal(db, server):
    project = make_project("imsypp")
    posts = add(project, ["They are vermin", "Nice day"])
    set_gold(project, dict.fromkeys(posts, {"type": 2, "target": 12}))
    for name in "ab":
        result = ask(project, "--mode=form", "--field=target", f"--name={name}")
    assert counts(result) == (1, 0, 0) and result["not_asked"] == 1
    run = project.runs.get(name="a")
    assert judge(run, Scope())[1].left_out == {"not_asked": 1}
    assert sheet(run, np.array([post.pk for post in posts]))["answer"].tolist() == [12, RULED_OUT]


def test_a_trial_takes_twenty_training_posts_and_makes_no_run(project, server):
    train = add(project, [f"Training post {n}" for n in range(60)], "train")
    add(project, 5)
    set_gold(project, {post: {"hate": int(n == 7)} for n, post in enumerate(train[:40])})
    assert ask(project, "--trial")["run"] is None
    assert len(server.posts) == 20 and "Training post 7" in server.posts
    assert set(server.posts) <= {post.text for post in train[:40]}
    assert not project.runs.exists()


def test_a_file_of_instructions_gets_a_version_for_each_wording(project, server, tmp_path):
    add(project, 1)
    for text in ("Är det näthat? 0 eller 1.", "\ufeffÄr det näthat? 0 eller 1.\r\n", "Svara 0 eller 1."):
        (tmp_path / "svenska.txt").write_text(text, encoding="utf-8")
        ask(project, f"--instructions={tmp_path / 'svenska.txt'}")
    assert [str(prompt) for prompt in project.prompts.order_by("pk")] == ["svenska@1", "svenska@2"]
    assert [call["messages"][0]["content"] for call in server.calls] == [
        "Är det näthat? 0 eller 1.",
        "Svara 0 eller 1.",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget=1"], "needs the model's prices"),
        (["--input-price=nan", "--output-price=1"], "0 or more"),
        (["--concurrency=0"], "1 to 256"),
        (["--limit=-1"], "positive number"),
        (["--split=validation"], "Nothing matches"),
        (["--prompt=missing"], "no prompt"),
        (["--field=missing"], "no field"),
        (["--instructions=missing.txt"], "cannot be read"),
    ],
)
def test_bad_options_send_nothing(project, server, options, message):
    add(project, 1)
    with pytest.raises(UserError, match=message):
        ask(project, *options)
    assert (server.calls, project.runs.count()) == ([], 0)


def test_a_name_never_mixes_two_models_or_endpoints(project, monkeypatch):
    add(project, 1)
    ask(project, "--name=mine")
    with pytest.raises(UserError, match="another model"):
        ask(project, "--name=mine", model="loopback-reasoner")
    with LLMServer() as other, pytest.raises(UserError, match="another model, prompt or endpoint"):
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        ask(project, "--name=mine")


def test_batches_are_split_matched_by_id_charged_half_and_cleared_away(project, server, monkeypatch):
    monkeypatch.setattr(batches, "MOST_REQUESTS", 4)
    posts = add(project, [f"Post {n} {'vermin' * (n % 2)}" for n in range(11)])
    result = ask(project, "--batch", *PRICES, model="loopback-reasoner")
    assert (counts(result), len(server.batches), len(server.batched)) == ((11, 0, 0), 3, 10)
    assert dict(project.runs.get().predictions.values_list("post", "label")) == {
        p.pk: n % 2 for n, p in enumerate(posts)
    }
    assert Counter(round(cost, 4) for cost in LlmAnswer.objects.values_list("cost", flat=True))[0.1505] == 10
    assert (server.files, SentBatch.objects.count()) == ({}, 0)


def test_an_expired_batch_keeps_its_replies_and_only_the_rest_is_sent_again(project, server):
    add(project, 11)
    server.batch_status = "expired"
    with pytest.raises(UserError, match="ended as expired"):
        ask(project, "--batch")
    server.batch_status = "completed"
    server.answer = lambda post: error(400, "No.") if len(server.batched) == 7 else None
    assert counts(ask(project, "--batch")) == (10, 0, 1)
    assert len(server.calls + server.batched) == 11


def test_a_run_whose_batch_is_refused_can_go_on_with_live_calls(project, server, monkeypatch):
    add(project, 5)
    route = Handler.route
    monkeypatch.setattr(Handler, "route", lambda self, data: error(404) if "batch" in self.path else route(self, data))
    with pytest.raises(UserError, match="404"):
        ask(project, "--batch")
    assert (counts(ask(project)), len(server.calls), server.files) == ((5, 0, 0), 5, {})


def test_a_failed_check_does_not_end_the_wait_for_a_batch(project, server):
    add(project, 5)
    outages, batch = [ConnectionResetError], server.batch

    def flaky(batch_id):
        if outages:
            raise outages.pop()
        return batch(batch_id)

    server.batch = flaky
    assert (counts(ask(project, "--batch")), outages) == ((5, 0, 0), [])


def test_a_batch_whose_id_was_lost_in_a_crash_is_found_and_not_sent_twice(project, server, monkeypatch):
    add(project, 5)
    start = batches.start
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(batches, "start", lambda client, file_id: start(client, file_id) and 1 / 0)
        ask(project, "--batch")
    assert counts(ask(project, "--batch")) == (5, 0, 0)
    assert len(server.batches) == 1
