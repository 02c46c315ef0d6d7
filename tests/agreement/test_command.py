from io import StringIO

import pytest
from django.core.management import call_command

from annotation.agreement.services import project_agreement
from annotation.core.agreement import NO_OVERLAP, NO_REPEATS, NO_VARIATION
from annotation.core.errors import UserError
from annotation.core.scheme_format import parse_scheme
from annotation.models import Annotation
from annotation.posts import NewPost
from annotation.schemes.preview import alpha_by_field
from tests.agreement.support import hate
from tests.support import command, make_posts, make_project, vote

pytestmark = pytest.mark.django_db


def result(project, *options, field="hate"):
    return command("agreement", project.name, *options)["fields"][field]


def test_an_empty_project_says_why(project):
    found = result(project)
    assert (found["alpha"], found["ci"], found["raw"], found["posts"]) == (None, None, None, 0)
    assert (found["reason"], found["self_alpha_reason"]) == (NO_OVERLAP, NO_REPEATS)
    call_command("agreement", project.name, stdout=(out := StringIO()))
    assert f"hate: {NO_OVERLAP}" in out.getvalue()


def test_no_variation_is_undefined_and_not_perfect(project):
    posts = make_posts(project, 3)
    for name in "ab":
        vote(project, name, hate(posts, "000"))
    found = result(project)
    assert (found["alpha"], found["fleiss"], found["raw"], found["reason"]) == (None, None, 1, NO_VARIATION)


def test_only_blind_regular_first_rounds_count_between_people(project):
    posts = make_posts(project, 7)
    vote(project, "a", hate(posts, "0101000"))
    b = vote(project, "b", hate(posts, "0101-11"))
    vote(project, "b", hate(posts, "1010"), round=2)
    b.annotations.filter(post=posts[0], round=1).update(answers={"hate": 1})
    b.annotations.filter(post=posts[5]).update(blind_answers=None)
    b.annotations.filter(post=posts[6]).update(purpose=Annotation.Purpose.CHECK)
    found = result(project)
    assert (found["alpha"], found["posts"], found["prevalence"]) == (1, 4, 0.5)
    assert (found["self_alpha"], found["self_posts"]) == (pytest.approx(-0.75), 4)


def test_a_conditional_field_counts_only_where_it_was_asked():
    project = make_project("imsypp")
    posts = make_posts(project, 3)
    rude = [{"type": 2, "target": 1}, {"type": 3, "target": 2}]
    vote(project, "a", dict(zip(posts, [*rude, {"type": 0, "target": 5}], strict=True)))
    vote(project, "b", dict(zip(posts, [*rude, {"type": 2, "target": 4}], strict=True)))
    fields = command("agreement", project.name)["fields"]
    assert (fields["target"]["alpha"], fields["target"]["posts"], fields["hate"]["posts"]) == (1, 2, 3)
    assert fields["type"]["level"] == "ordinal"
    assert result(project, "--level", "interval", field="type")["alpha"] == pytest.approx(1 - 5 * 8 / 72)


def test_a_draft_rule_is_applied_to_each_persons_answers():
    project = make_project("imsypp")
    posts = make_posts(project, 2)
    vote(project, "a", {posts[0]: {"type": 2}, posts[1]: {"type": 0}})
    vote(project, "b", {posts[0]: {"type": 1}, posts[1]: {"type": 0}})
    draft = project.scheme.model_dump()
    draft["rules"][0]["any"] = [{"label": "Anything rude", "when": {"type": [1, 2, 3]}}]
    assert project_agreement(project)["hate"].alpha.value == 0
    assert alpha_by_field(project, parse_scheme(draft), ["hate"])["hate"].value == 1


def test_filters_and_too_few_threads(project):
    posts = make_posts(project, [NewPost(str(n), f"post {n}", "xy"[n // 10], f"t{n % 2}") for n in range(20)])
    vote(project, "a", hate(posts, "01" * 10))
    vote(project, "b", hate(posts, "01" * 5 + "10" * 5))
    batch = project.batches.create(name="Pilot")
    for position, post in enumerate(posts[:6]):
        batch.draws.create(post=post, position=position)
    assert "only 4 threads" in result(project)["reason"]
    assert (result(project, "--domain", "x")["raw"], result(project, "--domain", "y")["raw"]) == (1, 0)
    assert result(project, "--batch", "Pilot")["posts"] == 6
    for option in ("--batch", "--domain"):
        with pytest.raises(UserError, match="“nowhere”"):
            result(project, option, "nowhere")
