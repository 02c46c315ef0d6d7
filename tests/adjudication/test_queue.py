from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.adjudication.services import decide, send_to_adjudication
from annotation.adjudication.tiers import next_post, tier_sizes
from annotation.agreement.services import project_agreement
from annotation.core.errors import UserError
from annotation.models import Label
from annotation.posts import NewPost
from tests.browsing import accessibility_faults
from tests.support import HOSTILE, make_member, make_posts, make_project, vote

pytestmark = pytest.mark.django_db

SPLITS = {
    "settled": "train",
    "settled-test": "test",
    "ties-other": "train",
    "ties": "train",
    "sent": "train",
    "test-other": "test",
    "test": "test",
}
FINE, RUDE = {"type": 0}, {"type": 2, "target": 1}


@pytest.fixture
def project():
    """One post for each tier of the queue, added in the opposite order."""
    project = make_project("imsypp", overlap=2)
    new = [NewPost(key, f"The post for {key}. {HOSTILE}", split=split) for key, split in SPLITS.items()]
    project.given = posts = dict(zip(SPLITS, make_posts(project, new), strict=True))
    second = {
        "settled": FINE,
        "settled-test": FINE,
        "ties-other": {"type": 1},
        "ties": RUDE,
        "sent": FINE,
        "test-other": {"type": 1},
        "test": RUDE,
    }
    vote(project, "Anna", dict.fromkeys(posts.values(), FINE))
    vote(project, "Bo", {posts[key]: answers for key, answers in second.items()})
    vote(project, "Cy", {posts["settled"]: RUDE, posts["settled-test"]: RUDE})
    send_to_adjudication(project, [posts["sent"].pk], "The model is sure that this is hate.")
    return project


def label(post):
    return Label.objects.get(post=post)


def test_test_ties_come_first_and_decisions_empty_the_queue(project):
    user, served, before = make_member(project, "researcher"), [], project_agreement(project)
    assert set(tier_sizes(project).values()) == {1}
    while found := next_post(project, user):
        tier, post_id = found
        assert post_id == project.given[tier.key].pk
        served.append(tier.key)
        decide(project, project.given[tier.key], user, answers=RUDE, reason="gap", notes="Say more on irony.")
    assert served == list(SPLITS)[::-1]
    assert label(project.given["settled"]).values == {"type": 2, "target": 1, "hate": 1}
    assert project_agreement(project) == before


def test_two_adjudicators_get_different_posts_until_a_claim_lapses(project):
    one, other = (make_member(project, "researcher", name) for name in ("one", "other"))
    assert next_post(project, one) == next_post(project, one) != next_post(project, other)
    project.adjudication_claims.update(until=timezone.now() - timedelta(seconds=1))
    assert next_post(project, other)[0].key == "test"


def test_a_retry_adds_nothing_and_an_unseen_decision_is_not_overwritten(project):
    post, (one, other) = project.given["test"], (make_member(project, "researcher", name) for name in ("one", "other"))
    first = decide(project, post, one, answers=RUDE, reason="slip")
    assert decide(project, post, one, answers=RUDE, reason="slip") == first
    with pytest.raises(UserError, match="decided while"):
        decide(project, post, other, answers=None, reason="slip")
    decide(project, post, other, answers=None, reason="slip", seen=first.pk)
    assert (post.adjudications.count(), label(post).values) == (2, {})


@pytest.mark.parametrize(
    "body",
    [
        {"answers": FINE, "reason": ""},
        {"answers": {"type": 2}, "reason": "slip"},
        {"answers": {"type": 9}, "reason": "slip"},
        {"answers": FINE, "reason": "slip", "notes": "x" * 2001},
        {"reason": "slip"},
    ],
)
def test_a_bad_decision_is_refused(project, client_as, body):
    url = reverse("adjudicate_post", args=[project.pk, project.given["test"].pk])
    assert client_as(project, "researcher").post(url, body, content_type="application/json").status_code == 400
    assert not project.adjudications.exists()


def test_only_the_projects_own_posts_can_be_sent(project):
    (foreign,) = make_posts(make_project(), 1)
    assert send_to_adjudication(project, [foreign.pk, project.given["sent"].pk, project.given["ties"].pk]) == 1


def test_skipping_through_the_queue_ends_on_its_page(project, client_as):
    client, url = client_as(project, "researcher"), reverse("adjudicate_next", args=[project.pk])
    skipped = client.get(url, {"tier": "test", "after": project.given["test"].pk}, follow=True)
    assert skipped.context["post"] == project.given["test-other"]
    end = client.get(url, {"tier": "settled", "after": project.given["settled"].pk}, follow=True)
    assert "1 test post is tied" in end.text
    assert client.get(reverse("adjudicate", args=[project.pk]), {"posts": "ties"}).context["count"] == 1


@pytest.mark.django_db(transaction=True)
def test_deciding_by_keyboard(project, page_as):
    page, post = page_as(project, "researcher"), project.given["test"]

    def press(*keys):
        page.wait_for_selector(".question.in-use")
        for key in keys:
            page.keyboard.press(key)

    page.goto(reverse("adjudicate_next", args=[project.pk]))
    press("Enter")
    assert page.locator(".opinions .differs").count() == 2
    assert "Choose a reason" in page.inner_text("#status")
    assert accessibility_faults(page) == []
    press(",", "Enter")
    page.wait_for_selector("#status:has-text('needs an answer')")
    press(" ", " ", ",", "/")
    page.keyboard.type("Irony, again.")
    press("Enter")
    page.wait_for_url("**tier=test-other**")
    decision = post.adjudications.get()
    assert (decision.answers, decision.reason, decision.notes) == (RUDE, "gap", "Irony, again.")

    press("Backspace")
    page.wait_for_selector(".notice:has-text('decided this')")
    press("1", "Enter")
    page.wait_for_url("**/adjudication/*/?*previous=*")
    assert label(post).values == {"type": 1, "hate": 0}
    page.goto(reverse("adjudication_decisions", args=[project.pk]))
    assert page.locator("tbody tr").count() == 1
    assert page.evaluate("window.hacked") is None
