from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.core.progress import Silent
from annotation.models import Batch, Draw
from annotation.posts import NewPost
from annotation.predictions import Predicted
from models_app.active import schedule, services, setup
from models_app.active.models import Learning
from models_app.active.ordering import order_queue
from models_app.predictions import active_run, create_run, import_run, publish, save_predictions
from tests.active.support import forum, labelled_forum, ranked_ids, train
from tests.ml_support import tiny_encoder  # noqa: F401
from tests.queue.support import work
from tests.support import HOSTILE, make_member, make_posts, make_project, set_gold


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def configure(project, **settings):
    Learning.objects.update_or_create(project=project, defaults=settings)


def poll(project, run_jobs):
    """What the workers do every few seconds, once the pause is over."""
    Learning.objects.update(quiet_until=None)
    services.reorder_where_due()
    run_jobs()
    return project.rounds.count()


def test_a_finished_run_orders_the_queue_and_the_page_names_it(project, client_as, committing):
    labelled_forum(project)
    pool, held = forum(project, 200, "train"), forum(project, 100, "test")
    configure(project, strategy="uncertainty")
    with committing():
        run = train(project)
    ranked = ranked_ids(project)
    assert set(ranked) <= {post.pk for post in pool}
    distance = {pk: abs(score - run.threshold) for pk, score in run.predictions.values_list("post", "score")}
    assert min(distance[post.pk] for post in pool) in [distance[pk] for pk in ranked[:20]]

    served = [lease.post_id for lease in work(project, make_member(project, "annotator"), 50)]
    assert len(set(served) & set(ranked[:30])) == 30
    random_share = set(Draw.objects.filter(batch__method=Batch.POOL).values_list("post", flat=True))
    assert set() < set(served) & {post.pk for post in held} <= random_share
    page = client_as(project, "researcher").get(reverse("active", args=[project.pk])).text
    assert f'ordered by the run <a href="{run.get_absolute_url()}"><bdi>first' in page


def test_runs_that_score_only_labelled_posts_leave_the_queue_alone(project, committing):
    labelled_forum(project)
    forum(project, 20, "train")
    with committing():
        train(project, folds=2)
    assert not project.rounds.exists()


def test_it_starts_from_seed_words_and_retrains_every_n_labels(project, run_jobs):
    pool = forum(project, 300, "train")
    configure(project, seed_words="verm*, no such phrase", retrain_every=20, strategy="positives")
    assert poll(project, run_jobs) == 1
    assert setup.last_round(project).ranker == "seed_words"
    assert "vermin" in project.posts.get(pk=ranked_ids(project)[0]).text

    first = list(pool)[:20]
    set_gold(project, {post: {"hate": pool[post]} for post in first[:19]})
    assert poll(project, run_jobs) == 1
    set_gold(project, {first[19]: {"hate": pool[first[19]]}})
    assert poll(project, run_jobs) == 2
    assert setup.last_round(project).ranker == "ngrams"
    hostile = {post.pk for post, label in pool.items() if label}
    assert len(set(ranked_ids(project)[:20]) & hostile) >= 18
    assert not set(ranked_ids(project)) & {post.pk for post in first}


def test_test_labels_never_change_the_order(project):
    forum(project, 40, "train", labelled=True)
    forum(project, 100, "train")
    held = forum(project, 100, "test")
    order_queue(project, Silent())
    before = ranked_ids(project)
    set_gold(project, {post: {"hate": 1 - label} for post, label in held.items()})
    order_queue(project, Silent())
    assert ranked_ids(project) == before


def test_copies_of_labelled_posts_and_of_each_other_are_left_out(project):
    texts = ["The very same long text!", "the very same long text", "Another long text", "another long text."]
    posts = make_posts(project, [NewPost(str(n), text, split="train") for n, text in enumerate(texts)])
    set_gold(project, {posts[0]: {"hate": 0}})
    order_queue(project, Silent())
    assert ranked_ids(project) in ([posts[2].pk], [posts[3].pk])


def test_the_random_strategy_clears_the_order(project, client_as, run_jobs):
    forum(project, 30, "train")
    order_queue(project, Silent())
    form = {"strategy": "random", "field": "hate", "retrain_every": 25, "scheduled_hours": 24}
    client_as(project, "admin").post(reverse("active_settings", args=[project.pk]), form)
    run_jobs()
    assert ranked_ids(project) == []


def test_disagreement_serves_what_the_llm_contradicts(project):
    pool = list(forum(project, 30, "train"))
    forum(project, 20, "train", labelled=True)
    model = import_run(project, "model", "hate", [Predicted(post.pk, 0, 0.1) for post in pool], "test")
    llm = create_run(project, name="llm", kind="llm", field="hate")
    save_predictions(llm, [Predicted(pool[7].pk, 1), Predicted(pool[8].pk, None, outcome="refused")])
    publish(llm)
    configure(project, strategy="disagreement")
    order_queue(project, Silent(), project.runs.get(pk=model.id))
    assert ranked_ids(project)[0] == pool[7].pk


def test_embeddings_take_over_once_they_are_cached(project, client_as, run_jobs, tiny_encoder, settings, tmp_path):  # noqa: F811
    settings.CACHE_FOLDER = tmp_path
    labelled_forum(project)
    train(project, recipe="embedding", options={"model": tiny_encoder})
    forum(project, 100, "train")
    assert order_queue(project, Silent()).ranker == "ngrams"
    client = client_as(project, "admin")
    client.post(reverse("embed_pool", args=[project.pk]))
    run_jobs()
    assert setup.last_round(project).ranker == "embeddings"
    assert "The quick model for “Hate speech” on embeddings" in client.get(reverse("active", args=[project.pk])).text


def test_another_projects_model_starts_the_queue_only_for_those_who_may_see_it(project, client_as, run_jobs):
    other = make_project(name="other")
    labelled_forum(other)
    source, pool = train(other, name=HOSTILE[:40]), forum(project, 80, "train")
    configure(project, strategy="positives")
    client, url = client_as(project, "admin"), reverse("borrow_model", args=[project.pk])
    assert client.post(url, {"source": source.pk}).status_code == 400
    other.members.create(user=client.user, role="researcher")
    client.post(url, {"source": source.pk})
    run_jobs()
    assert setup.last_round(project).run.kind == "imported"
    assert ranked_ids(project)[0] in {post.pk for post, label in pool.items() if label}
    assert "<img src=x" not in client.get(reverse("active", args=[project.pk])).text


def test_scheduled_retraining_is_promoted_only_if_better(project, run_jobs):
    labelled_forum(project)
    forum(project, 30, "train")
    train(project, name="weak", recipe="majority")
    configure(project, scheduled_recipe="ngram")
    schedule.retrain_where_due()
    run_jobs()
    assert active_run(project).name == setup.last_round(project).run_name == "scheduled-ngram"

    forum(project, 4, "train", labelled=True)
    configure(project, scheduled_recipe="majority")
    schedule.retrain_where_due()
    assert project.runs.count() == 2
    configure(project, scheduled_at=timezone.now() - timedelta(hours=25))
    schedule.retrain_where_due()
    run_jobs()
    assert active_run(project).name == setup.last_round(project).run_name == "scheduled-ngram"
    assert "“scheduled-majority” was not promoted" in setup.learning_of(project).scheduled_outcome


def test_a_schedule_with_too_few_labels_says_so(project):
    forum(project, 4, "train", labelled=True)
    configure(project, scheduled_recipe="ngram")
    schedule.retrain_where_due()
    assert "Too few labels" in setup.learning_of(project).scheduled_outcome
