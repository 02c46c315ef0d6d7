from django.urls import reverse
from playwright.sync_api import expect

from annotation.sampling import progress
from annotation.sampling.methods import Design
from annotation.sampling.services import draw_batch
from tests.browsing import accessibility_faults
from tests.queue.support import take, work
from tests.support import HOSTILE, make_member, make_posts, make_project, vote


def test_pelicons_plan_is_one_click_and_the_page_follows_it(transactional_db, page_as):
    project = make_project(serve_pool=False)
    make_posts(project, 40)
    team = [make_member(project, "annotator", name) for name in ("ann", "bob", "cy")]
    page = page_as(project, "admin")
    page.goto(reverse("new_batch", args=[project.pk]) + "?size=30")
    expect(page.locator("#matching")).to_contain_text("40 posts")
    expect(page.get_by_label("Number of threads")).to_be_hidden()
    page.get_by_label("Name").fill(HOSTILE[:-2])
    page.get_by_role("button", name="Use Pelicon’s plan").click()
    page.get_by_role("button", name="Draw the batch").click()
    expect(page.get_by_text("Posts shared by the plan")).to_be_visible()

    batch = project.batches.get()
    assert (batch.overlap, batch.self_share, batch.team.count()) == (2, 0.1, 3)
    work(project, team[0])
    assert progress.standings([batch])[0].finished == 1
    for user in team[1:]:
        work(project, user)
    assert progress.standings([batch])[0].finished == 30
    pairs = progress.overlaps(project, batch_id=batch.pk)["pairs"]
    assert [(so_far, planned) for _, _, so_far, planned in pairs] == [(n, n) for n in (1, 9, 9, 1, 9, 1)]
    page.reload()
    expect(page.get_by_text("Each pair of people shares 9 posts. 3 of the 30 posts")).to_be_visible()
    assert accessibility_faults(page) == []
    page.get_by_role("link", name="9", exact=True).first.click()
    expect(page.locator(".post-list li")).to_have_count(9)


def test_pausing_replanning_and_deleting_reach_the_queue(db, client_as):
    project = make_project(serve_pool=False)
    make_posts(project, 6)
    admin, ann, bob = client_as(project, "admin"), *(make_member(project, "annotator", name) for name in "ab")
    batch = draw_batch(project, Design(), name="b")
    urls = {name: reverse(name, args=[project.pk, batch.pk]) for name in ("pause_batch", "batch_plan", "delete_batch")}
    work(project, ann, 2)
    admin.post(urls["pause_batch"], {"paused": "yes"})
    assert not hasattr(take(project, ann), "post_id")
    admin.post(urls["batch_plan"], {"name": "Renamed", "priority": 1, "overlap": 2, "purpose": "check"})
    batch.refresh_from_db()
    assert (batch.name, batch.purpose, batch.paused) == ("Renamed", "regular", False)
    assert (len(work(project, ann)), len(work(project, bob))) == (4, 4)
    assert "Pause it instead" in admin.post(urls["delete_batch"]).text


def test_posts_that_were_judged_before_count_as_finished(db):
    project = make_project(overlap=2)
    twice, once, _ = make_posts(project, 3)
    vote(project, "ann", dict.fromkeys([twice, once], {"hate": 0}))
    vote(project, "bob", {twice: {"hate": 1}})
    assert progress.standings([draw_batch(project, Design(), name="b")])[0].finished == 1
