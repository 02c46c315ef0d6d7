from collections import Counter

import pytest
from django.urls import reverse

from annotation.browse.filters import PostFilter
from annotation.core.errors import UserError
from annotation.posts import NewPost
from annotation.predictions import Predicted, store
from annotation.sampling import views
from annotation.sampling.methods import Design, how_drawn
from annotation.sampling.services import Plan, draw_batch, frame_of, send_posts
from tests.support import make_posts, make_project, set_gold, vote

# Domain "big" has five threads of 16 posts, and "small" ten of 2.
POSTS = [
    NewPost(f"{t}-{p}", f"Post {p} of thread {t} in {domain}", domain, f"t{t}", p, subforum=f"s{t % 2}")
    for domain, threads, length in (("big", 5, 16), ("small", 10, 2))
    for t in range(threads)
    for p in reversed(range(length))
]


@pytest.fixture
def project(db):
    project = make_project()
    make_posts(project, POSTS)
    return project


@pytest.fixture
def run(project):
    """It flags the first half of every long thread."""
    rows = [Predicted(p.pk, int(p.position < 8), 1 - p.position / 16) for p in project.posts.filter(domain="big")]
    return store().import_run(project, "filter", "hate", rows, "test")


def drawn(batch, *columns):
    return list(batch.draws.order_by("position").values_list(*columns))


def test_a_seed_gives_the_same_posts_in_another_project_whatever_their_order(project):
    other = make_project(name="other")
    make_posts(other, POSTS[::-1])
    for method in ("random", "thread", "stratified", "chosen"):
        first, again, reseeded = (
            drawn(draw_batch(p, Design(method, seed, size=20, threads=3), name="b"), "post__text")
            for p, seed in ((project, 1), (other, 1), (project, 2))
        )
        assert first == again != reseeded


def test_only_a_sample_of_whole_domains_passes_for_random(project):
    batch = draw_batch(project, Design(size=20), name="b", among=PostFilter(domain="big"))
    make_posts(project, [NewPost("late", "A later post", "big")])
    assert set(drawn(batch, "post__domain", "probability")) == {("big", 0.25)}
    assert (how_drawn(batch).kind, frame_of(batch).count()) == ("random", 80)
    for selective in (
        draw_batch(project, Design(size=5), name="b", among=PostFilter(q="small")),
        draw_batch(project, Design("thread"), name="b"),
        send_posts(project, project.posts.values_list("pk", flat=True), name="b"),
    ):
        assert set(drawn(selective, "probability")) == {(None,)}
        assert (how_drawn(selective).kind, frame_of(selective)) == ("selective", None)


def test_threads_give_their_first_ten_and_last_three_posts(project):
    batch = draw_batch(project, Design("thread", threads=2), name="b", among=PostFilter(domain="big"))
    assert [position for (position,) in drawn(batch, "post__position")] == [*range(10), 13, 14, 15] * 2
    assert draw_batch(project, Design("thread", threads=99), name="b").draws.count() == 5 * 13 + 10 * 2


def test_each_stratum_has_its_own_probability(project):
    batch = draw_batch(project, Design("stratified", size=20, strata="subforum", allocation="equal"), name="b")
    assert Counter(drawn(batch, "post__domain", "post__subforum", "probability")) == {
        ("big", "s0", 5 / 48): 5,
        ("big", "s1", 5 / 32): 5,
        ("small", "s0", 0.5): 5,
        ("small", "s1", 0.5): 5,
    }


def test_a_model_chooses_only_training_posts(project, run):
    enriched = draw_batch(project, Design("enriched", size=10, scored_by=run.id), name="b")
    assert Counter(position < 8 for (position,) in drawn(enriched, "post__position")) == {True: 8, False: 2}
    strict = Design("enriched", size=2, scored_by=run.id, flag_score=0.99, flagged_share=1)
    assert drawn(draw_batch(project, strict, name="b", among=PostFilter(run=run.id)), "post__position") == [(0,), (0,)]
    for batch in (
        enriched,
        draw_batch(project, Design("chosen"), name="b", among=PostFilter(run=run.id, min_score=0.5)),
        send_posts(project, project.posts.values_list("pk", flat=True), name="b", by_model=True),
    ):
        assert set(drawn(batch, "post__split", "probability")) == {("train", None)}
        assert how_drawn(batch).kind == "enriched"
    with pytest.raises(UserError, match="only training posts"):
        draw_batch(project, Design(), name="b", among=PostFilter(run=run.id, split="test"))


def test_exercises_draw_from_settled_posts_alone(project):
    gold, voted, decided, dismissed = project.posts.all()[:4]
    with pytest.raises(UserError, match="none of these posts has one"):
        draw_batch(project, Design(), name="b", plan=Plan("training"))
    project.adjudications.create(post=decided, answers={"hate": 0}, reason="slip")
    project.adjudications.create(post=dismissed, answers=None, reason="slip")
    set_gold(project, {gold: {"hate": 1}})
    vote(project, "ann", dict.fromkeys([voted, decided, dismissed], {"hate": 1}))
    batch = draw_batch(project, Design(), name="b", plan=Plan("qualification"))
    assert set(drawn(batch, "post", "probability")) == {(gold.pk, None), (decided.pk, None)}


def test_sent_posts_keep_their_order_and_their_project(project):
    [stranger] = make_posts(make_project(name="other"), 1)
    a, b = project.posts.values_list("pk", flat=True)[:2]
    assert drawn(send_posts(project, [b, stranger.pk, a, b], name="b"), "post") == [(b,), (a,)]


FORM = {"method": "random", "size": 7, "seed": 3, "name": "Pilot", "purpose": "regular", "priority": 0}


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"size": 10**7}, "less than or equal to 250000"),
        ({"q": "nothing"}, "No post matches"),
        ({"method": "stratified", "size": 1, "strata": "domain", "allocation": "equal"}, "2 strata"),
        ({"method": "thread", "threads": 1, "first": 0, "last": 0}, "at least one post"),
        ({"self_share": 10}, "Tick the people"),
        ({"split": "dev"}, "Select a valid choice"),
    ],
)
def test_a_faulty_form_keeps_its_values_and_draws_nothing(project, client_as, change, problem):
    response = client_as(project, "researcher").post(reverse("new_batch", args=[project.pk]), FORM | change)
    assert problem in response.text
    assert 'value="Pilot"' in response.text
    assert not project.batches.exists()


def test_a_large_project_draws_the_same_batch_in_a_job(project, client_as, run_jobs, monkeypatch):
    client, url = client_as(project, "researcher"), reverse("new_batch", args=[project.pk])
    client.post(url, FORM | {"subforum": "s1"})
    monkeypatch.setattr(views, "MAX_LIVE_FRAME", 10)
    client.post(url, FORM | {"subforum": "s1"})
    assert project.batches.count() == 1
    run_jobs()
    at_once, by_job = project.batches.all()
    assert drawn(at_once, "post") == drawn(by_job, "post")
    assert drawn(by_job, "post__subforum") == [("s1",)] * 7
