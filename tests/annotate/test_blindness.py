from datetime import timedelta
from uuid import uuid4

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.models import Annotation, Revision
from annotation.predictions import Predicted
from models_app.predictions import import_run
from tests.queue.support import make_batch
from tests.support import make_posts, make_project, set_gold, vote

pytestmark = pytest.mark.django_db


def step(client, project, action="next", **body):
    url = reverse("annotate_step", args=[project.pk])
    return client.post(url, {"action": action, "token": uuid4().hex, **body}, content_type="application/json")


def with_a_model(project, posts):
    import_run(project, "model", "hate", [Predicted(post.pk, 1, 0.9) for post in posts], "test")
    project.runs.update(active=True)


def test_a_card_is_the_same_whatever_others_and_models_have_said(client_as):
    cards = []
    for name in ("untouched", "judged"):
        project = make_project(name=name, overlap=2)
        (post,) = make_posts(project, 1)
        if name == "judged":
            vote(project, "colleague", {post: {"hate": 1}})
            set_gold(project, {post: {"hate": 1}})
            with_a_model(project, [post])
        cards.append(step(client_as(project, "annotator", name), project).json()["card"] | {"slot": None})
    assert cards[0] == cards[1]


def test_a_gold_check_looks_like_any_other_post(client_as):
    project = make_project(check_share=0.5)
    posts = make_posts(project, 40)
    set_gold(project, dict.fromkeys(posts[:20], {"hate": 1}))
    make_batch(project, posts[:20], purpose="check")
    client = client_as(project, "annotator")
    replies = [step(client, project).json()]
    for _ in range(16):
        replies.append(step(client, project, "answer", slot=replies[-1]["card"]["slot"], answers={"hate": 0}).json())
    assert set(project.annotations.values_list("purpose", flat=True)) == {"regular", "check"}
    assert {(tuple(r["card"]), r["card"]["banner"], r.get("feedback")) for r in replies} == {
        (tuple(replies[0]["card"]), None, None)
    }


def test_suggestions_are_withheld_on_a_share_never_shown_on_test_posts_and_kept_out_of_agreement(client_as):
    project = make_project(suggestions=True, withheld_share=0.4)
    with_a_model(project, make_posts(project, 40))
    client = client_as(project, "annotator")
    card = step(client, project).json()["card"]
    while "slot" in card:
        card = step(client, project, "answer", slot=card["slot"], answers={"hate": 1}, shown=card.get("shown")).json()[
            "card"
        ]
    seen = set(Revision.objects.values_list("annotation__post__split", "suggestion", "blind"))
    assert seen == {
        ("train", "shown", False),
        ("train", "withheld", True),
        ("validation", "", True),
        ("test", "", True),
    }
    assert not Annotation.objects.filter(revisions__suggestion="shown", blind_answers__isnull=False).exists()


@pytest.mark.parametrize(("role", "counts_for_agreement"), [("annotator", 1), ("researcher", 0)])
def test_a_late_correction_is_blind_only_for_someone_who_cannot_see_other_answers(
    client_as, project, role, counts_for_agreement
):
    make_posts(project, 1)
    client = client_as(project, role)
    saved = step(
        client, project, "answer", slot=step(client, project).json()["card"]["slot"], answers={"hate": 0}
    ).json()["saved"]
    Annotation.objects.update(created=timezone.now() - timedelta(hours=1))
    step(client, project, "correct", annotation=saved, answers={"hate": 1})
    assert Annotation.objects.get().blind_answers == {"hate": counts_for_agreement}
    assert project.labels.get().values == {"hate": 1}


def test_nobody_reads_or_changes_a_colleagues_answer(client_as, project):
    vote(project, "colleague", dict.fromkeys(make_posts(project, 1), {"hate": 1}))
    client, theirs = client_as(project, "annotator"), Annotation.objects.get()
    assert client.get(reverse("own_answer", args=[project.pk, theirs.pk])).status_code == 404
    assert step(client, project, "correct", annotation=theirs.pk, answers={"hate": 0}).status_code == 404


@pytest.mark.parametrize(
    "body", [{"answers": {"hate": 5}}, {"answers": []}, {"token": "\0"}, {"seconds": -1}, {"answers": {}}]
)
def test_a_bad_submission_is_refused_and_the_post_is_kept(client_as, project, body):
    make_posts(project, 2)
    client = client_as(project, "annotator")
    card = step(client, project).json()["card"]
    assert step(client, project, "answer", **{"slot": card["slot"], "answers": {"hate": 0}} | body).status_code == 400
    assert step(client, project).json()["card"] == card
