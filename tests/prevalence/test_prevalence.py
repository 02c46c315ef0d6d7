from datetime import UTC, datetime

import numpy as np
import pytest
from django.urls import reverse

from annotation.browse.filters import PostFilter
from annotation.core.errors import UserError
from annotation.models import Batch, Skip
from annotation.people.services import annotator_for
from annotation.posts import NewPost
from annotation.predictions import Predicted
from annotation.queue.services import set_ranking
from annotation.sampling.methods import Design
from annotation.sampling.services import draw_batch, send_posts
from models_app.models import SeenLabel
from models_app.predictions import import_run
from models_app.prevalence.samples import queue_sample
from tests.queue.support import give, take
from tests.support import HOSTILE, command, make_member, make_posts, make_project, set_gold, vote


def forum(project, count=600, domain="north", every=5, thread_size=1):
    """{post: label}, with a run that flags all hate and a third of the rest."""
    start = project.posts.count()
    new = [
        NewPost(
            f"p{start + n}",
            f"Post number {start + n}",
            domain=domain,
            thread=f"t{n // thread_size}",
            subforum="news" if n < count / 3 else "chat",
            time=datetime(2024, 1 + n % 2, 9, tzinfo=UTC),
        )
        for n in range(count)
    ]
    truth = {post: int(n % every == 0) for n, post in enumerate(make_posts(project, new))}
    flags = {post: int(label or n % 3 == 0) for n, (post, label) in enumerate(truth.items())}
    import_run(project, "model", "hate", [Predicted(p.pk, flag, 0.1 + 0.8 * flag) for p, flag in flags.items()], "test")
    return truth


def label(project, truth, posts):
    set_gold(project, {post: {"hate": truth[post]} for post in posts})


def drawn(batch):
    return [draw.post for draw in batch.draws.select_related("post").order_by("position")]


def learn(project, truth, posts):
    run = project.runs.get()
    SeenLabel.objects.bulk_create(SeenLabel(run=run, post=post, code=truth[post], role="train") for post in posts)


def annotate(project, truth, count):
    user, answers = (
        make_member(project, "annotator", f"a{project.members.count()}"),
        {p.pk: y for p, y in truth.items()},
    )
    for _ in range(count):
        lease = take(project, user)
        give(project, user, lease, {"hate": answers[lease.post_id]})


def prevalence(project, *options):
    return command("prevalence", project.name, "model", *options)


def covers(found, truth):
    return found["ci"][0] <= truth <= found["ci"][1]


def test_with_no_sample_there_is_a_raw_count_and_no_estimate(project):
    truth = forum(project)
    label(project, truth, [post for post in truth if truth[post]][:80] + list(truth)[1:5])
    found = prevalence(project)
    assert (found["counted"], found["estimate"], found["ci"]) == (pytest.approx(280 / 600), None, None)
    assert "drawn at random" in found["reason"]


def test_a_census_is_exact_overall_and_in_each_group(project):
    truth = forum(project, 100) | forum(project, 100, "south", every=2)
    label(project, truth, truth)
    assert prevalence(project, "--domain", "south")["ci"] == [0.5, 0.5]
    found = prevalence(project)
    assert found["estimate"] == 0.35
    assert [(row["domain"], row["estimate"]) for row in found["by_domain"]] == [("north", 0.2), ("south", 0.5)]
    assert [(row["time"], row["estimate"]) for row in found["by_time"]] == [("2024-01", 0.6), ("2024-02", 0.1)]


def test_a_few_missing_labels_widen_a_census(project):
    truth = forum(project, 100)
    label(project, truth, list(truth)[:-1])
    assert prevalence(project)["ci"] == [0.2, 0.21]


def test_thread_ends_and_a_models_choices_do_not_qualify(project):
    truth = forum(project, thread_size=30)
    ends = drawn(draw_batch(project, Design("thread", threads=10), name="ends"))
    chosen = drawn(send_posts(project, [post.pk for post in truth if truth[post]], name="flagged", by_model=True))
    label(project, truth, {*ends, *chosen})
    assert prevalence(project)["estimate"] is None


def test_a_random_batch_corrects_the_count_as_far_as_it_is_labelled(project):
    truth = forum(project)
    posts = drawn(draw_batch(project, Design("random", size=400), name="sample"))
    # Hate that was labelled for another reason must not pass for the unfinished half of the sample.
    label(project, truth, {*posts[:200], *(post for post in truth if truth[post])})
    found = prevalence(project)
    assert 200 <= found["labels"] < 208
    assert covers(found, 0.2)
    assert not covers(found, found["counted"])


def test_strata_are_weighted_back_to_their_size(project):
    truth = forum(project, 900, every=20) | forum(project, 100, "south", every=1)
    design = Design("stratified", size=160, allocation="equal")
    label(project, truth, drawn(draw_batch(project, design, name="equal")))
    assert covers(found := prevalence(project), 0.145)
    assert found["ci"][1] < 0.3


def test_posts_that_had_no_chance_stop_the_estimate(project):
    truth = forum(project, 300) | forum(project, 300, "south")
    label(project, truth, drawn(draw_batch(project, Design(size=80), name="n", among=PostFilter(domain="north"))))
    assert "no chance" in prevalence(project)["reason"]
    assert covers(prevalence(project, "--domain", "north"), 0.2)
    forum(project, 100, every=1)
    assert "no chance" in prevalence(project, "--domain", "north")["reason"]


def test_a_domain_that_annotators_skip_keeps_its_weight(project):
    truth = forum(project, 600, every=20) | forum(project, 400, "south", every=1)
    posts = drawn(draw_batch(project, Design("random", size=200), name="sample"))
    south = [post for post in posts if post.domain == "south"]
    label(project, truth, [post for post in posts if post.domain == "north"])
    annotator = annotator_for(project, make_member(project, "annotator"))
    Skip.objects.bulk_create(Skip(annotator=annotator, post=post) for post in south)
    assert prevalence(project)["estimate"] is None
    label(project, truth, south[:20])
    assert prevalence(project)["estimate"] == pytest.approx(0.43, abs=0.06)


def test_the_queues_random_share_counts_and_its_ranked_share_does_not(project):
    truth = forum(project)
    set_ranking(project, [post.pk for post in truth if truth[post]], name="model", parameters={})
    annotate(project, truth, 100)
    found = prevalence(project)
    assert 40 <= found["labels"] <= 46
    assert covers(found, 0.2)
    forum(project, 600, "south", every=1)
    assert prevalence(project)["estimate"] is None


def test_training_posts_count_as_themselves_and_never_as_sample(project):
    truth = forum(project)
    learnt = [post for post in truth if truth[post] and post.split == "train"]
    label(project, truth, learnt)
    learn(project, truth, learnt)
    posts = set(drawn(draw_batch(project, Design(size=150), name="later"))) - set(learnt)
    label(project, truth, posts)
    found = prevalence(project)
    assert found["labels"] == len(posts)
    assert covers(found, 0.2)


def test_of_a_sample_that_the_run_trained_on_only_test_posts_are_left(project):
    truth = forum(project, 1500)
    posts = [post for post, luck in zip(truth, np.random.default_rng(0).random(1500), strict=True) if luck < 0.4]
    label(project, truth, posts)
    learn(project, truth, [post for post in posts if post.split != "test"])
    found = prevalence(project, "--declare-random")
    assert found["labels"] == sum(post.split == "test" for post in posts)
    assert covers(found, 0.2)


def test_imported_labels_count_once_they_are_declared_random(project):
    truth = forum(project)
    label(project, truth, np.random.default_rng(0).choice(list(truth), 150, replace=False))
    assert "--declare-random" in prevalence(project)["reason"]
    found = prevalence(project, "--declare-random")
    assert (found["labels"], covers(found, 0.2)) == (150, True)
    assert prevalence(project) == prevalence(project, "--declare-random") == found


def test_scores_of_labelled_posts_alone_are_not_used(project):
    truth = forum(project)
    posts = drawn(draw_batch(project, Design(size=200), name="sample"))
    label(project, truth, posts)
    project.runs.get().predictions.exclude(post__in=posts).delete()
    assert prevalence(project)["estimate"] == pytest.approx(np.mean([truth[post] for post in posts]))


def test_ties_and_not_applicable_are_never_counted_as_harmless(db):
    project = make_project(overlap=2)
    posts = list(forum(project, 5))
    vote(project, "ada", dict(zip(posts, [{"hate": 1}, {"hate": 1}, {"hate": 0}, {"hate": 0}, None], strict=True)))
    vote(project, "bo", dict(zip(posts, [{"hate": 1}, {"hate": 0}, {"hate": 0}, {"hate": 0}, None], strict=True)))
    found = prevalence(project)
    assert (found["ci"], found["ties"]) == ([0.25, 0.5], 1)


def test_not_applicable_in_a_tie_is_no_vote_for_harmless(db):
    project = make_project(overlap=2)
    first, second = forum(project, 2)
    vote(project, "ada", {first: {"hate": 1}, second: {"hate": 0}})
    vote(project, "bo", {first: None, second: {"hate": 0}})
    found = prevalence(project)
    assert (found["estimate"], found["ci"]) == (pytest.approx(0.5, abs=1e-4), [0, 0.5])


def test_targets_are_shares_of_all_posts_whatever_the_model_says(db):
    project = make_project("imsypp")
    posts = make_posts(project, 10)
    answers = [{"type": 2, "target": 1}] * 3 + [{"type": 3, "target": 6}] + [{"type": 0}] * 6
    set_gold(project, dict(zip(posts, answers, strict=True)))
    import_run(project, "model", "target", [Predicted(post.pk, 6) for post in posts], "test")
    options = prevalence(project)["options"]
    assert (options["6"]["counted"], options["6"]["estimate"], options["1"]["estimate"]) == (1, 0.1, 0.3)


def test_an_unknown_domain_is_refused(project):
    forum(project, 5)
    with pytest.raises(UserError, match="“north”"):
        prevalence(project, "--domain", "west")


def test_a_queued_sample_asks_nobody_to_judge_posts_with_gold_labels(project, run_jobs):
    truth = forum(project)
    label(project, truth, settled := list(truth)[:500])
    queue_sample(project.runs.get(), None, margin=0.05, share=0.2, user=make_member(project, "researcher"))
    run_jobs()
    lacking = set(drawn(Batch.objects.get())) - set(settled)
    annotate(project, truth, len(lacking))
    assert {each.post for each in project.annotations.all()} == lacking
    assert covers(prevalence(project), 0.2)


def test_the_page_offers_a_sample_and_then_estimates_from_it(project, client_as, run_jobs):
    truth = forum(project, domain=HOSTILE)
    client, url = client_as(project, "researcher"), reverse("prevalence", args=[project.pk])
    page = client.get(url)
    assert "There is no estimate" in page.text
    assert "<img src=x" not in page.text
    margin, size = page.context["sizes"][0]
    wanted = {"run": project.runs.get().pk, "margin": margin, "share": page.context["share"]}
    client.post(reverse("queue_prevalence_sample", args=[project.pk]), wanted)
    run_jobs()
    posts = drawn(Batch.objects.get())
    assert len(posts) == size
    assert f"with 0 of its {size} posts finished" in client.get(url).text
    label(project, truth, posts)
    assert "An estimated" in client.get(url).text
    low, high = prevalence(project)["ci"]
    assert high - low <= 0.1
