from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.adjudication.estimates import choose_method, refit_when_due, store
from annotation.adjudication.models import Estimation
from annotation.adjudication.services import decide
from annotation.core.scheme_format import parse_scheme
from annotation.models import Estimate, Label
from annotation.projects.services import create_project
from tests.support import make_member, make_posts, make_project, vote

pytestmark = pytest.mark.django_db


def campaign(project, answer=lambda code: {"hate": code}):
    """Anna and Bo always agree, and Cy guesses. On the last three posts: Anna–Cy, Anna–Bo and Cy alone twice."""
    posts = make_posts(project, 43)
    for name, code in {"Anna": lambda n: n % 2, "Bo": lambda n: n % 2, "Cy": lambda n: n // 2 % 2}.items():
        vote(project, name, {post: answer(code(n)) for n, post in enumerate(posts[:40])})
    vote(project, "Anna", {posts[40]: answer(1), posts[41]: answer(1)})
    vote(project, "Bo", {posts[41]: answer(0)})
    vote(project, "Cy", {posts[40]: answer(0), posts[42]: answer(1)})
    vote(project, "Cy", {posts[42]: answer(0)}, round=2)
    return posts[40:]


def labels(posts, field="hate"):
    return [Label.objects.get(post=post).values.get(field) for post in posts]


def test_it_settles_an_uneven_tie_only_and_can_be_undone(client_as, run_jobs):
    project = make_project(overlap=2)
    ties, client = campaign(project), client_as(project, "admin")
    preview = client.get(reverse("adjudication_method", args=[project.pk])).context["preview"]
    assert (preview.confirmed.n, preview.overturned.n, preview.ties_settled.n, preview.ties_left.n) == (20, 0, 1, 1)
    assert labels(ties) == [None, None, None]
    for method, expected in [("dawid_skene", [1, None, None]), ("majority", [None, None, None])]:
        client.post(reverse("choose_adjudication_method", args=[project.pk]), {"method": method})
        run_jobs()
        assert labels(ties) == expected
    assert not Estimate.objects.exists()


def test_a_decision_outranks_the_estimate(run_jobs):
    project = make_project(overlap=2)
    ties = campaign(project)
    decide(project, ties[0], make_member(project, "admin"), answers={"hate": 0}, reason="slip")
    choose_method(project, "dawid_skene")
    run_jobs()
    assert labels(ties[:1]) == [0]


def test_multiple_choice_is_estimated_option_by_option(run_jobs):
    options = [{"code": 1, "label": "Race"}, {"code": 2, "label": "Faith"}]
    field = {"name": "targets", "label": "Targets", "type": "multiple", "options": options}
    project = create_project("sets", parse_scheme({"title": "Sets", "fields": [field]}), overlap=2)
    ties = campaign(project, lambda code: {"targets": [1, 2] if code else [2]})
    choose_method(project, "dawid_skene")
    run_jobs()
    assert labels(ties, "targets") == [[1, 2], None, None]


def test_it_is_fitted_again_only_after_new_answers(run_jobs):
    project = make_project(overlap=2)
    campaign(project)
    choose_method(project, "dawid_skene")
    run_jobs()

    def later():
        Estimation.objects.update(checked=timezone.now() - timedelta(hours=1))
        refit_when_due()
        run_jobs()
        return project.jobs.count()

    assert later() == 1
    posts = make_posts(project, 1)
    vote(project, "Bo", {posts[0]: {"hate": 0}})
    vote(project, "Cy", {posts[0]: {"hate": 1}})
    assert (later(), labels(posts)) == (2, [0])


def test_no_rule_is_applied_to_the_estimates_of_its_fields():
    project = make_project("forum14", overlap=2)
    project.aggregation = "dawid_skene"
    project.save()
    [post], harmless = make_posts(project, 1), project.scheme.defaults
    vote(project, "Anna", {post: harmless | {"hatred": 1, "sarcasm_irony": 2}})
    vote(project, "Bo", {post: harmless})
    store(project.pk, {post.pk: {"hatred": 1, "sarcasm_irony": 0}})
    assert (labels([post], "hatred"), labels([post])) == ([1], [0])
