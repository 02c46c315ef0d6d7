from urllib.parse import urlsplit

from django.urls import reverse
from playwright.sync_api import expect

from annotation.browse import finding
from annotation.models import Revision
from annotation.posts import NewPost
from annotation.predictions import Predicted, store
from annotation.stored import lookups
from models_app.predictions import create_run, save_predictions
from tests.browsing import accessibility_faults
from tests.support import HOSTILE, make_posts, make_project, vote


def test_searching_opening_and_sending_hostile_posts(transactional_db, page_as):
    project = make_project()
    hostile = NewPost(HOSTILE, f"Förbannade {HOSTILE}", HOSTILE, HOSTILE, url="javascript:window.hacked=1")
    hostile.meta = {HOSTILE: HOSTILE}
    post, *_ = make_posts(project, [hostile, NewPost("2", "A reply", HOSTILE, HOSTILE), "Förbannat väder"])
    vote(project, "ann", {post: {"hate": 1}})
    page = page_as(project, "researcher")
    page.goto(reverse("posts", args=[project.pk]))
    page.get_by_label("Label", exact=True).select_option("hate:1")
    page.get_by_role("searchbox").fill("FÖRBANNA")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["Förbannade"])
    assert urlsplit(page.url).query == "q=F%C3%96RBANNA&label=hate%3A1"
    page.get_by_text("More filters").click()
    assert accessibility_faults(page) == []

    page.locator(".post-meta a").click()
    expect(page.get_by_text("A reply")).to_be_visible()
    assert page.locator("main img, main a[href^=javascript]").count() == 0
    assert accessibility_faults(page) == []
    page.go_back()
    page.get_by_role("link", name="Send to a batch").click()
    page.get_by_role("button", name="Draw the batch").click()
    expect(page.get_by_text("has 1 post.")).to_be_visible()
    assert project.batches.get().draws.get().post == post


def test_the_list_pages_counts_and_orders(project, client_as, monkeypatch):
    posts = make_posts(project, 35)
    run = store().import_run(project, "svm", "hate", [Predicted(p.pk, 0, n / 100) for n, p in enumerate(posts)], "test")
    store().import_run(project, "other", "hate", [Predicted(p.pk, 0, 1 - n / 100) for n, p in enumerate(posts)], "test")
    client, url = client_as(project, "researcher"), reverse("posts", args=[project.pk])
    pages = [client.get(url, {"run": run.id, "order": "score", "page": page}) for page in (1, 2)]
    assert [row.post for page in pages for row in page.context["rows"]] == posts[::-1]
    assert [page.context["count"] for page in pages] == [35, 35]
    assert "svm: not hate (0.34)" in pages[0].text
    monkeypatch.setattr(lookups, "FEW_POSTS", 32)
    monkeypatch.setattr(lookups, "SECONDS_IN_A_PAGE", 60)
    monkeypatch.setattr(finding, "SEARCHED_WHOLE", 32)
    for asked in ({"state": "new"}, {"q": "ordinary -rare"}):
        pages = [client.get(url, asked | {"page": page}) for page in (1, 2)]
        assert [row.post for page in pages for row in page.context["rows"]] == posts
        assert [page.context["count"] for page in pages] == [None, 35]
    assert "35 posts" in client.get(reverse("post_total", args=[project.pk]), {"q": "ordinary"}).text
    refused = client.get(url, {"min_length": "many"})
    assert (refused.status_code, "post-list" in refused.text) == (400, False)


def test_a_post_shows_every_answer_revision_and_published_prediction(db, client_as):
    project = make_project("imsypp", overlap=2)
    [post] = make_posts(project, 1)
    ann = vote(project, "ann", {post: {"type": 2, "target": 9}}).annotations.get()
    vote(project, "bob", {post: {"type": 0}})
    for answers in ({"type": 1}, ann.answers):
        Revision.objects.create(annotation=ann, answers=answers, scheme_version=project.scheme_version)
    store().import_run(project, "gpt", "hate", [Predicted(post.pk, None, outcome="refused")], "test")
    save_predictions(create_run(project, name="unfinished", kind="model", field="hate"), [Predicted(post.pk, 1)])
    client = client_as(project, "researcher")
    shown = client.get(reverse("post", args=[project.pk, post.pk])).context
    assert [[cell.text for cell in row] for row in shown["answers"].cells][:3] == [
        ["Hate speech (differs)", "tied", "hate", "not hate"],
        ["Type of speech (differs)", "tied", "offensive", "acceptable"],
        ["Target", "–", "media", "not asked"],
    ]
    assert [change.text for change in shown["history"]] == [
        "Type of speech: inappropriate",
        "Type of speech: inappropriate → offensive; Target: not asked → media",
    ]
    assert [(found["run"].name, found["text"]) for found in shown["predictions"]] == [("gpt", "refused")]
    [stranger] = make_posts(make_project(name="other"), 1)
    assert client.get(reverse("post", args=[project.pk, stranger.pk])).status_code == 404
