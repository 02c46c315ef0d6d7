from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.urls import reverse

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from annotation.posts import NewPost
from annotation.queue.services import set_ranking
from annotation.sampling import splitting
from annotation.sampling.services import send_posts
from models_app.predictions import create_run
from tests.support import make_posts, make_project, set_gold

START = datetime(2020, 1, 1, tzinfo=UTC)


@pytest.fixture
def project(db):
    project = make_project()
    make_posts(
        project, [NewPost(str(n), f"Post number {n}", time=START + timedelta(n), split="train") for n in range(100)]
    )
    return project


def splits(project):
    return list(project.posts.order_by("time").values_list("split", flat=True))


def test_splitting_by_days_and_at_random(project, client_as, run_jobs):
    admin, url = client_as(project, "admin"), reverse("split_again", args=[project.pk])
    admin.post(url, {"method": "time", "seed": 0, "validation_from": "2020-02-01", "test_from": "2020-03-01"})
    run_jobs()
    assert splits(project) == ["train"] * 31 + ["validation"] * 29 + ["test"] * 40
    assert dict(project.tallies.values_list("split", "posts")) == Counter(splits(project))
    set_gold(project, {post: {"hate": int(n < 25)} for n, post in enumerate(project.posts.order_by("time"))})
    admin.post(url, {"method": "random", "seed": 5})
    run_jobs()
    assert Counter(splits(project)[:25]) == {"train": 16, "validation": 4, "test": 5}
    assert Counter(splits(project)) == {"train": 64, "validation": 16, "test": 20}


@pytest.mark.parametrize(
    ("fix", "reason"),
    [
        (lambda project, ids: create_run(project, name="svm", kind="model", field="hate"), "“svm” learned"),
        (lambda project, ids: set_ranking(project, ids, name="rank", parameters={}), "model chose the posts of “rank”"),
        (lambda project, ids: send_posts(project, ids, name="b", by_model=True), "model chose the posts of “b”"),
    ],
)
def test_splits_stay_once_a_model_depends_on_them(project, fix, reason):
    """Even when that happens while the job waits."""
    job = splitting.start_resplitting(project, None, method="random")
    fix(project, [project.posts.first().pk])
    with pytest.raises(UserError, match=reason):
        splitting.start_resplitting(project, None, method="random")
    with pytest.raises(UserError, match=reason):
        splitting.resplit(Silent(), **job.params)
    assert set(splits(project)) == {"train"}
