"""In a browser, against a running server."""

import httpx2
from django.urls import reverse
from playwright.sync_api import expect

from api import webhooks
from tests.api.receiver import receiver
from tests.browsing import accessibility_faults
from tests.moderation.support import HATEFUL
from tests.support import HOSTILE


def start_reviewing(page, project):
    page.goto(reverse("review", args=[project.pk]))
    page.get_by_role("button", name="I understand").click()
    expect(page.locator("#text")).to_contain_text(HATEFUL)


def deliver():
    webhooks.start_senders()
    for sender in webhooks.senders.values():
        sender.join()


def test_a_post_goes_from_the_api_to_the_next_training_set(page_as, live_server, scorer, moderated, settings, run_jobs):
    settings.ALLOW_PRIVATE_ADDRESSES = True
    admin, first, second = (
        page_as(moderated, role, name) for role, name in [("admin", "a"), ("moderator", "b"), ("moderator", "c")]
    )
    admin.goto(reverse("api_keys", args=[moderated.pk]))
    admin.get_by_label("Name").fill("The forum")
    admin.get_by_role("button", name="Make the key").click()
    headers = {"Authorization": f"Bearer {admin.locator('#new-key').inner_text()}"}
    thread = moderated.posts.filter(split="train").first().thread

    with receiver() as forum, httpx2.Client(base_url=f"{live_server.url}/api/v1", headers=headers) as api:
        admin.get_by_role("link", name="Webhooks").click()
        admin.get_by_label("Address").fill(forum.url)
        admin.get_by_role("button", name="Add the webhook").click()

        post = {"id": "812", "text": f"{HATEFUL} {HOSTILE}", "thread": thread, "position": 9}
        (flag,) = api.post("/posts", json={"posts": [post]}).json()["posts"]
        assert flag["flagged"]
        api.post("/reports", json={"post": "812", "reporter": "7", "comment": HOSTILE}).raise_for_status()

        start_reviewing(first, moderated)
        expect(first.locator("#text mark").first).to_be_visible()
        assert accessibility_faults(first) == []
        first.get_by_label("Blur posts").check()
        first.keyboard.press(" ")
        expect(first.locator("#reveal")).to_be_hidden()
        for key in "r1":
            first.keyboard.press(key)
        expect(first.get_by_role("heading", name="No case is waiting")).to_be_visible()
        deliver()
        assert [(e["post"]["id"], e["decision"]["action"]) for e in forum.events] == [("812", "remove")]

        assert (
            api.post(f"/cases/{flag['case']}/appeal", json={"statement": "A quotation"}).json()["state"] == "appealed"
        )
        first.reload()
        expect(first.get_by_role("heading", name="Nothing left for you")).to_be_visible()
        start_reviewing(second, moderated)
        expect(second.locator("#case")).to_contain_text("A quotation")
        for key in "k2":
            second.keyboard.press(key)
        expect(second.locator("#status")).to_have_text("Kept.")
        deliver()
        assert forum.events[1]["decision"]["action"] == "keep" and forum.events[1]["decision"]["on_appeal"]

    admin.reload()
    expect(admin.get_by_text("delivered", exact=True)).to_have_count(2)
    admin.goto(reverse("train", args=[moderated.pk]) + "?recipe=ngram")
    admin.get_by_label("Moderators’ decisions").check()
    admin.get_by_role("button", name="Train", exact=True).click()
    admin.wait_for_url("**/runs/**")
    run_jobs()
    learnt = moderated.runs.latest("pk").seen_labels.get(post__external_id="812")
    assert (learnt.code, learnt.source) == (0, "moderation")
    assert not any(page.evaluate("window.hacked") for page in (first, second))


def test_the_api_reference_needs_no_other_site(page_as, live_server, project):
    page, asked = page_as(project, "admin"), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/docs")
    page.get_by_text("/api/v1/moderations").click()
    expect(page.get_by_role("button", name="Try it out")).to_be_visible()
    assert all(url.startswith(live_server.url) for url in asked)
