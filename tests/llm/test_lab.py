import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.models import AuditEntry, Job
from annotation.posts import NewPost
from models_app.llm import calls, endpoints, planning
from tests.llm_server import PROSE, LLMServer, completion, error
from tests.support import HOSTILE, make_posts, set_gold

KEY, OPERATORS_KEY = "sk-project-0123456789", "sk-operator-0123456789"
ASK = {"model": "loopback-chat", "split": "all", "concurrency": 4}


@pytest.fixture
def admin(project, client_as):
    return client_as(project, "admin")


def address(name, project, *arguments):
    return reverse(name, args=[project.pk, *arguments])


def test_nothing_is_sent_until_the_estimate_is_confirmed(project, admin, server, run_jobs):
    make_posts(project, ["They are vermin", HOSTILE])
    server.answer = lambda post: HOSTILE if "img" in post else None
    admin.get(address("llm_ask", project))
    estimate = admin.post(address("llm_ask", project), ASK | {"action": "estimate"}).text
    run_jobs()
    assert f"Up to 2 posts go to 127.0.0.1:{server.server_port}" in estimate
    assert server.headers_seen == []

    url = admin.post(address("llm_ask", project), ASK | {"action": "start"}).url
    assert "running already" in admin.post(address("llm_ask", project), ASK | {"action": "start"}).text
    run_jobs()
    page = admin.get(url, {"outcome": "unreadable"}).text
    assert "&lt;img src=x" in page and "<img src=x" not in page and "vermin" not in page
    download = b"".join(admin.get(f"{url}replies.csv").streaming_content).decode()
    assert "'=1+1" in download and '"labelled",1,' in download


def test_a_trial_sets_the_replies_beside_peoples_labels(project, admin, run_jobs):
    texts = ["Vermin", "Nice", "Sly"]
    posts = make_posts(project, [NewPost(text, text, split="train") for text in texts])
    set_gold(project, {post: {"hate": code} for post, code in zip(posts, [1, 0, 1], strict=True)})
    url = admin.post(address("llm_ask", project), ASK | {"action": "trial"}).url
    run_jobs()
    assert "on 2 of the 3 posts" in admin.get(url).text


def test_a_stopped_run_goes_on_with_a_larger_budget(project, admin, server, run_jobs):
    make_posts(project, 10)
    spending = {"input_price": 1000, "output_price": 1000, "budget": 1, "concurrency": 4}
    url = admin.post(address("llm_ask", project), ASK | spending | {"action": "start"}).url
    with pytest.raises(UserError, match="budget"):
        run_jobs()
    assert "Go on with the run" in admin.get(url).text
    admin.post(f"{url}resume/", spending | {"budget": 9})
    run_jobs()
    assert (project.runs.get().predictions.count(), len(server.calls)) == (10, 10)


def test_workers_come_back_for_a_batch_and_do_not_wait_for_it(project, admin, server, run_jobs):
    make_posts(project, 5)
    server.batch_status = "in_progress"
    url = admin.post(address("llm_ask", project), ASK | {"use_batches": "on", "action": "start"}).url
    run_jobs()
    planning.check_on_batches()
    assert project.jobs.get().state == Job.State.DONE and not project.runs.get().published
    assert "Cancel the batches" in admin.get(url).text
    server.batch_status = "completed"
    project.labellings.update(next_check=timezone.now())
    planning.check_on_batches()
    run_jobs()
    assert project.runs.get(published__isnull=False).predictions.count() == 5


def test_the_batches_of_a_deleted_run_are_still_collected_and_not_paid_for_again(project, admin, server, run_jobs):
    make_posts(project, 5)
    server.batch_status = "in_progress"
    admin.post(address("llm_ask", project), ASK | {"use_batches": "on", "action": "start"})
    run_jobs()
    project.runs.all().delete()
    server.batch_status = "completed"
    project.labellings.update(next_check=timezone.now())
    planning.check_on_batches()
    with pytest.raises(UserError, match="has been deleted"):
        run_jobs()
    assert server.files == {}
    admin.post(address("llm_ask", project), ASK | {"action": "start"})
    run_jobs()
    assert (project.runs.get().predictions.count(), len(server.calls + server.batched)) == (5, 5)


@pytest.mark.parametrize("first_is_collected", [True, False])
def test_a_second_run_waits_for_the_posts_in_anothers_batch(project, admin, server, run_jobs, first_is_collected):
    make_posts(project, 5)
    server.batch_status = "in_progress"
    admin.post(address("llm_ask", project), ASK | {"use_batches": "on", "name": "first", "action": "start"})
    run_jobs()
    make_posts(project, 1)
    assert admin.post(address("llm_ask", project), ASK | {"name": "second"}).context["estimate"].to_send == 1
    admin.post(address("llm_ask", project), ASK | {"name": "second", "action": "start"})
    run_jobs()
    assert len(server.calls) == 2 and not project.runs.get(name="second").published
    server.batch_status = "completed"
    for name in ("first", "second") if first_is_collected else ("second", "first"):
        project.labellings.filter(run__name=name).update(next_check=timezone.now())
        planning.check_on_batches()
        run_jobs()
        assert project.runs.get(name=name, published__isnull=False).predictions.count() == 6
    assert len(server.calls + server.batched) == 6


def test_batches_can_be_cancelled(project, admin, server, run_jobs):
    make_posts(project, 5)
    server.batch_status = "in_progress"
    url = admin.post(address("llm_ask", project), ASK | {"use_batches": "on", "action": "start"}).url
    run_jobs()
    admin.post(f"{url}resume/", {"action": "cancel"})
    assert [batch["status"] for batch in server.batches.values()] == ["cancelled"]


def test_revising_a_prompt_makes_a_version_and_keeps_the_old_one(project, admin):
    choices = {"field": "hate", "mode": "explained", "context": "definition", "language": "sv"}
    untouched = admin.get(address("llm_write_prompt", project)).context["form"].initial["instructions"]
    assert "näthat" in admin.post(address("llm_draft", project), choices | {"instructions": untouched}).text
    edited = choices | {"instructions": f"{untouched} Be strict."}
    assert admin.post(address("llm_draft", project), edited).status_code == 204
    assert "näthat" in admin.post(address("llm_draft", project), edited | {"anew": "1"}).text
    urls = [
        admin.post(
            address("llm_write_prompt", project), choices | {"name": "mine", "shots": 0, "instructions": text}
        ).url
        for text in ("Första <b>", "Andra", "Andra")
    ]
    assert urls[0] != urls[1] == urls[2]
    assert "Första &lt;b&gt;" in admin.get(urls[0]).text and "Andra" in admin.get(f"{urls[1]}revise/").text
    assert "mine@2" in admin.get(address("llm_prompts", project)).text


def test_each_key_goes_only_to_its_own_host_and_is_never_shown(project, admin, server, settings, monkeypatch, run_jobs):
    settings.ALLOW_PRIVATE_ADDRESSES = True
    monkeypatch.setenv("OPENAI_API_KEY", OPERATORS_KEY)
    make_posts(project, 2)
    page = address("llm_endpoint", project)
    with LLMServer(lambda post: error(400, f"Bad {KEY}") if "0" in post else None) as own, LLMServer() as moved:
        admin.post(address("llm_models", project))
        admin.post(page, {"base_url": own.url, "key": KEY})
        admin.post(page, {"base_url": f"{own.url}/", "model": "loopback-chat"})
        url = admin.post(address("llm_ask", project), ASK | {"action": "start"}).url
        run_jobs()
        shown = [admin.get(one).text for one in (page, url, address("llm", project))]
        shown += [admin.post(page, {"base_url": own.url, "key": KEY, "model": "x" * 999}).text]
        shown += [str(list(rows.values())) for rows in (Job.objects, AuditEntry.objects, project.runs)]
        shown += [b"".join(admin.get(f"{url}replies.csv").streaming_content).decode()]
        admin.post(page, {"base_url": moved.url})
        assert "loopback-reasoner" in admin.post(address("llm_models", project)).text
    sent = [{headers["authorization"] for headers in one.headers_seen} for one in (server, own, moved)]
    assert sent == [{f"Bearer {OPERATORS_KEY}"}, {f"Bearer {KEY}"}, {"Bearer none"}]
    assert not [text for text in shown if KEY in text or OPERATORS_KEY in text]


def test_a_waiting_job_does_not_follow_a_changed_endpoint(project, admin, monkeypatch, run_jobs):
    make_posts(project, 1)
    admin.post(address("llm_ask", project), ASK | {"action": "start"})
    with LLMServer() as other, pytest.raises(UserError, match="was started at"):
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        run_jobs()
    assert other.headers_seen == []


def test_only_a_site_admin_can_point_a_project_at_this_machine(project, admin, server):
    page = address("llm_endpoint", project)
    assert "private or loopback" in admin.post(page, {"base_url": server.url}).text
    for bad in ("no address", server.url.replace("//", "//me:secret@"), f"{server.url}?key=secret"):
        assert "address" in admin.post(page, {"base_url": bad}).text
    assert not endpoints.own_settings(project).base_url
    admin.user.is_superuser = True
    admin.user.save()
    admin.post(page, {"base_url": server.url})
    assert not endpoints.endpoint_for(project).operators


def test_with_no_endpoint_the_lab_says_how_to_set_one(project, admin, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "No endpoint is set" in admin.get(address("llm", project)).text
    with pytest.raises(UserError, match="OPENAI_API_KEY"):
        endpoints.endpoint_for(project)


def test_one_free_text_completion(project, admin, server):
    def complete():
        return calls.complete(project, instructions="Write a calm reply.", post="They are vermin")

    with pytest.raises(UserError, match="no LLM model"):
        complete()
    admin.post(address("llm_endpoint", project), {"model": "loopback-chat"})
    assert complete() == PROSE
    server.answer = lambda post: completion(None, refusal="No.")
    with pytest.raises(UserError, match="declined"):
        complete()
