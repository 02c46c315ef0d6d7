from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.agreement.loading import Question
from annotation.models import Annotation
from annotation.progress.campaign import progress
from annotation.queue.filling import add_draws
from tests.agreement.support import hate
from tests.queue.support import work
from tests.support import make_member, make_posts, make_project, set_gold, vote

pytestmark = pytest.mark.django_db


def report(project):
    return progress(project, Question(field="hate"))[0]


def test_an_empty_project_says_what_to_do(project, client_as):
    assert "Nobody has annotated" in client_as(project, "admin").get(reverse("progress", args=[project.pk])).text


def test_lean_compares_people_on_the_same_posts_only(project):
    posts = make_posts(project, 8)
    vote(project, "Anna", hate(posts, "01001111"))
    vote(project, "Bo", hate(posts, "011-"))
    anna, bo = report(project).people
    assert (anna.lean.value, anna.lean.n, bo.lean.value) == (pytest.approx(-1 / 3), 3, pytest.approx(1 / 3))
    assert (anna.judgements, bo.judgements, bo.not_applicable, bo.median_seconds) == (8, 4, 1, None)


def test_gold_accuracy_counts_checks_and_gold_posts_but_no_practice(project):
    posts = make_posts(project, 6)
    set_gold(project, hate(posts, "11111"))
    anna = vote(project, "Anna", hate(posts, "101-00"))
    vote(project, "Bo", hate(posts[5:], "1"))
    anna.annotations.filter(post=posts[2]).update(purpose=Annotation.Purpose.CHECK)
    anna.annotations.filter(post=posts[4]).update(purpose=Annotation.Purpose.QUALIFICATION)
    anna, bo = report(project).people
    assert (anna.gold.value, anna.gold.n, anna.qualification) == (pytest.approx(2 / 3), 3, (0, 1))
    assert (bo.gold.value, bo.gold.n) == (None, 0)


def test_the_time_to_finish_follows_the_past_weeks_pace(client_as):
    project = make_project(overlap=2)
    posts = make_posts(project, 50)
    anna = vote(project, "Anna", hate(posts, "0" * 30))
    anna.annotations.update(seconds=36, created=timezone.now() - timedelta(days=2))
    anna.annotations.filter(post__in=posts[:16]).update(created=timezone.now() - timedelta(days=20))
    found = report(project)
    assert (found.per_day, found.people[0].median_seconds, found.people[0].recent) == (2, 36, 14)
    assert (found.campaign.left, found.campaign.days, found.campaign.hours) == (70, 35, pytest.approx(0.7))
    assert "35.0 days" in client_as(project, "admin").get(reverse("progress", args=[project.pk])).text


def test_open_batches_are_the_campaign_and_share_no_post():
    project = make_project(overlap=2)
    ids = [post.pk for post in make_posts(project, 200)]
    for name, drawn, paused in [("First", ids[:80], False), ("Second", ids[70:90], False), ("Later", ids[90:95], True)]:
        add_draws(project.batches.create(name=name, method="random", paused=paused), drawn)
    work(project, make_member(project, "annotator"), 5, {"hate": 0})
    found = report(project)
    assert [(batch.done, batch.left) for batch in found.batches] == [(5, 155), (0, 20), (0, 10)]
    assert found.campaign.left == 175
