from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.urls import reverse

from annotation.agreement import pages
from annotation.agreement.loading import Question
from annotation.agreement.post_sets import unpack
from annotation.agreement.reports import in_depth
from annotation.core.periods import periods
from annotation.core.scheme_format import parse_scheme
from annotation.projects.services import create_project
from tests.browsing import accessibility_faults
from tests.support import HOSTILE, make_posts, make_project, vote

pytestmark = pytest.mark.django_db


@pytest.fixture
def forum():
    """Of 12 posts, five are disputed: hatred decides four and sarcasm one."""
    project = make_project("forum14", overlap=2)
    project.given = posts = make_posts(project, 12)
    plain = project.scheme.defaults
    hateful, both = plain | {"hatred": 1}, plain | {"aggressiveness": 2, "us_vs_them": 1}
    anna = [
        hateful,
        hateful,
        hateful | {"sarcasm_irony": 1},
        both | {"hatred": 1},
        hateful,
        hateful,
        hateful,
        *[plain] * 5,
    ]
    bo = [*[plain] * 4, hateful | {"sarcasm_irony": 2}, hateful, hateful, *[plain] * 5]
    vote(project, "Anna", dict(zip(posts, anna, strict=True)))
    vote(project, HOSTILE.rstrip("\0"), dict(zip(posts, bo, strict=True)))
    return project


def test_causes_name_the_field_that_decides(forum):
    report, sets = in_depth(forum, Question(field="hate"))
    found = {cause.field: (cause.differs.n, cause.decides.n) for cause in report.causes}
    label = {field.name: field.label for field in forum.scheme.fields}
    assert report.summary.disputed.n == 5
    assert found[label["hatred"]] == (4, 4)
    assert found[label["sarcasm_irony"]] == (2, 1)
    assert found[label["aggressiveness"]] == (1, 0)
    assert unpack(sets.packed(), "decides-sarcasm_irony") == [forum.given[4].pk]


def test_a_dispute_that_takes_two_fields_has_no_single_cause():
    project = make_project("forum14")
    (post,) = make_posts(project, 1)
    marks = {"aggressiveness": 2, "us_vs_them": 1, "male_preference": 1}
    vote(project, "a", {post: project.scheme.defaults | marks})
    vote(project, "b", {post: project.scheme.defaults | {"sarcasm_irony": 2}})
    vote(project, "c", {post: {"hate": 1}})
    report, _ = in_depth(project, Question(field="hate"))
    assert [cause.field for cause in report.causes if cause.decides.n] == [
        project.scheme.field(name).label for name in ("aggressiveness", "sarcasm_irony")
    ]
    project.annotations.filter(annotator__name="a").delete()
    assert in_depth(project, Question(field="hate"))[0].several_causes.n == 1


def test_multiple_choice_by_option_and_by_set(client_as):
    options = [{"code": code, "label": name} for code, name in enumerate(["Race", "Faith", "Sex"], 1)]
    field = {"name": "targets", "label": "Targets", "type": "multiple", "options": options}
    project = create_project("sets", parse_scheme({"title": "Sets", "fields": [field]}))
    client, url = client_as(project, "researcher"), reverse("field_agreement", args=[project.pk, "targets"])
    assert "Agreement is undefined" in client.get(url).text
    posts = make_posts(project, 3)
    for name, sets in {"a": [[1], [2, 3], []], "b": [[1], [2], []]}.items():
        vote(project, name, {post: {"targets": codes} for post, codes in zip(posts, sets, strict=True)})
    report = client.get(url + "?level=ordinal").context["depth"]
    assert report.summary.level == "masi"
    assert report.summary.alpha.value == pytest.approx(1 - 5 * (4 / 3) / (24 + 4 / 3))
    assert [option.alpha.value for option in report.options] == [1, 1, 0]


def test_drift_dates_a_post_by_its_last_judgement(forum):
    start = datetime(2026, 3, 2, tzinfo=UTC)
    forum.annotations.update(created=start)
    forum.annotations.filter(annotator__name="Anna", post__in=forum.given[5:]).update(created=start + timedelta(3))
    drift = in_depth(forum, Question(field="hate"))[0].drift
    assert [(period.name, period.posts.n, period.raw.value) for period in drift] == [
        ("2026-03-02", 5, 0),
        ("2026-03-05", 7, 1),
    ]


@pytest.mark.parametrize(
    ("days", "first"), [(1, "2026-03-04 00:00 UTC"), (60, "Week of 2026-03-02"), (400, "2026-03"), (999, "2026")]
)
def test_periods_stay_few(days, first):
    found = list(periods(np.datetime64("2026-03-04T00") + np.arange(24 * days)))
    assert found[0][0] == first
    assert len(found) <= 26


def test_every_count_opens_exactly_its_posts(forum, client_as):
    client, url = client_as(forum, "researcher"), reverse("field_agreement", args=[forum.pk, "hate"])
    context = client.get(url).context
    cells = [
        cell
        for name in ("causes", "pairs", "people", "drift", "options")
        for row in context[name].cells
        for cell in row
    ]
    links = [cell for cell in [*cells, *context["counts"].values()] if cell.url]
    assert len(links) > 10
    for cell in links:
        assert client.get(url + cell.url).context["count"] == cell.value


def test_the_page_follows_new_answers_and_refuses_unknown_filters(forum, client_as):
    client, url = client_as(forum, "researcher"), reverse("agreement", args=[forum.pk])
    assert client.get(url).context["summary"].disputed.n == 5
    vote(forum, "Cy", {forum.given[-1]: {"hate": 1}})
    assert client.get(url).context["summary"].disputed.n == 6
    assert client.get(url + "?batch=77").status_code == 400
    assert client.get(url + "nothing/").status_code == 404


def test_a_large_project_gets_the_same_figures_from_a_job(forum, client_as, monkeypatch, run_jobs):
    monkeypatch.setattr(pages, "MAX_LIVE_ANNOTATIONS", 10)
    client, url = client_as(forum, "researcher"), reverse("field_agreement", args=[forum.pk, "hate"])
    assert "depth" not in client.get(url).context
    run_jobs()
    assert client.get(url).context["depth"] == in_depth(forum, Question(field="hate"))[0]


@pytest.mark.django_db(transaction=True)
def test_the_charts_draw_and_names_stay_text(forum, page_as):
    page = page_as(forum, "researcher")
    page.goto(reverse("field_agreement", args=[forum.pk, "hate"]))
    page.wait_for_selector(".hm image")
    assert page.locator(".plot a, main img").count() == 0
    assert accessibility_faults(page) == []
