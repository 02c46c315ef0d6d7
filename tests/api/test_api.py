import json
from types import SimpleNamespace

import openai
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from annotation.exporting.services import Order, start_export
from annotation.importing.erasing import start_erasing
from annotation.posts import pseudonym
from api import keys
from api.application import api
from api.models import Key
from moderation import cases, screening
from tests.moderation.support import HARMLESS, HATEFUL, Forum, configure, rule
from tests.support import make_posts, make_project
from tests.training.support import fill, train

POSTS = [{"id": 1, "text": HATEFUL, "author": "Real Name"}, {"id": 2, "text": f"{HARMLESS} \0 \ud83d"}]


def operations():
    paths = api.get_openapi_schema(path_prefix="/api/")["paths"]
    return [(method, path) for path in paths for method in paths[path]]


def test_posts_are_scored_once_and_never_overwritten(scorer, moderated):
    forum = Forum(moderated)
    first, again = (forum.post("/posts", posts=POSTS).json()["posts"] for _ in range(2))
    case = moderated.cases.get()
    assert [(p["status"], p["flagged"], p["case"]) for p in first] == [
        ("created", True, case.pk),
        ("created", False, None),
    ]
    assert again == [post | {"status": "existing"} for post in first]
    assert sum(tally.posts for tally in moderated.score_tallies.all()) == 2
    assert case.post.author == pseudonym(moderated, "north", "Real Name")

    start_erasing(moderated, [case.post.author], None)
    refused = forum.post("/posts", posts=[POSTS[0] | {"id": 3}, {"id": 2, "text": "Edited"}]).json()["posts"]
    assert [(post["status"], post["score"]) for post in refused] == [("dropped", None), ("conflict", None)]


def test_without_a_model_or_a_scorer_posts_are_kept_and_screened_later(project, run_jobs):
    forum = Forum(project)

    def refusal(post):
        response = forum.post("/posts", posts=[post])
        assert response.status_code == forum.post("/score", texts=["a"]).status_code == 503
        assert "kept" in response.json()["error"]["message"] and response["Retry-After"]
        return response.json()["error"]["code"]

    assert refusal(POSTS[0]) == "no_model"
    assert forum.post("/reports", post=1, reporter="someone").json()["causes"] == ["reported"]
    fill(project)
    train(project)
    configure(project, audit_share=0)
    assert refusal({"id": 9, "text": f"{HATEFUL} now"}) == "scorer_unavailable"
    screening.start_due_screenings()
    screening.start_due_screenings()
    run_jobs()
    opened = [(case["post"]["id"], case["causes"]) for case in forum.get("/cases").json()["items"]]
    assert opened == [("1", ["flagged", "reported"]), ("9", ["flagged"])]


def test_the_stock_openai_client_scores_with_the_projects_model(live_server, scorer, moderated):
    client = openai.OpenAI(base_url=f"{live_server.url}/api/v1", api_key=Forum(moderated).key, max_retries=0)
    reply = client.moderations.create(input=[HATEFUL, HARMLESS], model="omni-moderation-latest")
    openai.types.ModerationCreateResponse.model_validate(reply.to_dict())
    assert reply.model == "words"
    assert [(result.flagged, result.categories.hate) for result in reply.results] == [(True, True), (False, False)]
    assert reply.results[0].category_applied_input_types.sexual == []
    for same in (HATEFUL, [{"type": "text", "text": HATEFUL}]):
        assert client.moderations.create(input=same).results == reply.results[:1]
    with pytest.raises(openai.UnprocessableEntityError):
        client.moderations.create(input=[{"type": "image_url", "image_url": {"url": "data:,"}}])
    with pytest.raises(openai.AuthenticationError, match="valid API key"):
        client.with_options(api_key="wrong").moderations.create(input="a")


def test_every_route_needs_a_live_key_with_its_scope(project, client_as):
    admin = client_as(project, "admin")
    made = admin.post(reverse("api_keys", args=[project.pk]), {"name": "forum", "scopes": "read", "per_minute": 99})
    secret, key = made.context["secret"], Key.objects.get()
    assert secret not in str([Key.objects.values().get(), *project.audit_entries.values()])
    holder, without_scopes = Client(headers={"Authorization": f"Bearer {secret}"}), Forum(project, scopes=[]).client
    assert holder.get("/api/v1/cases").status_code == 200
    admin.post(reverse("revoke_key", args=[project.pk, key.pk]))
    for method, path in operations():
        url = path.format(case_id=1, job_id=1)
        statuses = [getattr(client, method)(url).status_code for client in (admin, holder, without_scopes)]
        assert statuses == [401, 401, 403], path


def test_no_key_reaches_another_project(moderated, client_as, run_jobs):
    (post,) = make_posts(moderated, 1)
    case = cases.report_post(moderated, post, reporter="a")
    rule(client_as(moderated, "moderator"), case)
    job = Forum(moderated).post("/exports").json()
    run_jobs()
    outsider = Forum(make_project(name="elsewhere"), domain="")
    for method, path in operations():
        url = path.format(case_id=case.pk, job_id=job["id"]).removeprefix("/api/v1")
        if "{" in path:
            assert getattr(outsider, method)(url).status_code == 404, path
        elif method == "get" and url != "/policies":
            assert outsider.get(url).json()["items"] == [], path
    assert outsider.post("/reports", post=post.external_id, reporter="b").status_code == 404
    assert outsider.post("/score", texts=["a"]).json()["error"]["code"] == "no_model"
    assert outsider.post("/jobs", kind="score", run="words").status_code == 400


def test_the_rate_limit_is_per_key_and_minute(project, monkeypatch):
    clock = SimpleNamespace(time=lambda: 6015)
    monkeypatch.setattr(keys, "time", clock)
    forum = Forum(project, per_minute=2)
    read_by_another_host = Key.objects.get()
    replies = [forum.get("/cases") for _ in range(3)]
    assert [reply.status_code for reply in replies] == [200, 200, 429] and replies[2]["Retry-After"] == "45"
    with pytest.raises(keys.Refused):
        keys.count_request(read_by_another_host)
    assert Forum(project).get("/cases").status_code == 200
    clock.time = lambda: 6060
    assert forum.get("/cases").status_code == 200


def test_lists_are_paged(project):
    opened = [cases.report_post(project, post, reporter="a").pk for post in make_posts(project, 5)]
    forum, pages = Forum(project), [{"next": 0, "has_more": True, "items": []}]
    while pages[-1]["has_more"]:
        pages.append(forum.get("/cases", limit=2, after=pages[-1]["next"]).json())
    assert [[case["id"] for case in page["items"]] for page in pages[1:]] == [opened[:2], opened[2:4], opened[4:]]
    assert [case["id"] for case in forum.get("/cases", post="p3", domain="").json()["items"]] == [opened[3]]


def test_import_train_and_export_run_as_jobs(project, run_jobs):
    forum, once = Forum(project), {"Idempotency-Key": "first"}
    rows = "".join(f"{[HARMLESS, HATEFUL][n % 2].replace(',', '')} {n},{n % 2}\n" for n in range(60))
    mapping = json.dumps({"columns": {"text": "body"}, "labels": [{"kind": "gold", "column": "label"}]})

    def upload():
        file = SimpleUploadedFile("posts.csv", f"body,label\n{rows}".encode())
        return forum.client.post("/api/v1/imports", {"file": file, "mapping": mapping}, headers=once).json()["id"]

    def finished(job_id):
        run_jobs()
        return forum.get(f"/jobs/{job_id}").json()

    assert upload() == (imported := upload())
    assert finished(imported)["result"]["created"] == 60
    assert forum.post("/exports", headers=once).status_code == 409
    assert finished(forum.post("/jobs", kind="train", recipe="ngram").json()["id"])["state"] == "done"
    assert (
        finished(forum.post("/jobs", kind="open_cases", limit=3).json()["id"])["result"]["summary"] == "Opened 3 cases."
    )

    export = forum.post("/exports", format="jsonl").json()["id"]
    assert forum.get(f"/jobs/{export}/file").status_code == 409
    finished(export)
    assert len(b"".join(forum.get(f"/jobs/{export}/file").streaming_content).splitlines()) == 60
    named = start_export(project, Order("annotations", real_names=True)).job
    assert forum.post(f"/jobs/{named.pk}/cancel").json()["state"] == "cancelled"
    assert forum.get(f"/jobs/{named.pk}/file").status_code == 404
    assert [job["id"] for job in Forum(project, scopes=["import"]).get("/jobs").json()["items"]] == [imported]


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b"[" * 50_000, 400), (b'{"posts": [{"id": 1, "txt": "a"}]}', 422), (b" " * 3_000_000, 413)],
    ids=["broken", "deep", "misspelt", "huge"],
)
def test_a_bad_body_gets_a_clear_refusal(project, body, status):
    response = Forum(project).client.post("/api/v1/posts", body, content_type="application/json")
    assert response.status_code == status and response.json()["error"]["message"]
    assert not project.posts.exists()
