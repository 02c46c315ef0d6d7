import pytest

from annotation.labels import labelled_posts, refresh_labels, tied_posts
from annotation.models import Label
from tests.support import make_posts, make_project, set_gold, vote

pytestmark = pytest.mark.django_db


def label_after(scheme, votes, overlap=None):
    project = make_project(scheme, overlap=overlap or len(votes))
    (post,) = make_posts(project, 1)
    for person, answers in enumerate(votes):
        vote(project, f"person {person}", {post: answers and project.scheme.defaults | answers})
    return Label.objects.filter(post=post).first()


def test_the_rule_is_applied_to_each_person_before_the_vote():
    label = label_after("forum14", [{"hatred": 1}, {"threat": 1}, {"hatred": 0}])
    assert (label.values["hatred"], label.values["threat"], label.values["hate"]) == (0, 0, 1)


def test_there_is_no_label_until_all_judgements_are_in():
    assert label_after("binary", [{"hate": 1}, {"hate": 1}], overlap=3) is None


def test_a_tie_has_no_label():
    label = label_after("binary", [{"hate": 1}, {"hate": 0}])
    assert (label.values, label.tied, label.disputed) == ({}, ["hate"], True)
    assert list(tied_posts(label.project, "hate")) == [label.post]
    assert not labelled_posts(label.project, "hate")


@pytest.mark.parametrize(
    ("votes", "values", "tied"),
    [
        ([None, None, {"hate": 1}], {}, []),
        ([None, {"hate": 1}], {}, ["hate"]),
        ([None, {"hate": 1}, {"hate": 1}], {"hate": 1}, []),
    ],
)
def test_not_applicable_is_a_vote_and_never_not_hate(votes, values, tied):
    label = label_after("binary", votes)
    assert (label.values, label.tied) == (values, tied)


def test_a_target_that_only_a_minority_was_asked_for_is_no_label():
    label = label_after("imsypp", [{"type": 0}, {"type": 0}, {"type": 2, "target": 5}])
    assert label.values == {"type": 0, "hate": 0}


def test_a_person_has_one_vote_however_many_rounds(project):
    (post,) = make_posts(project, 1)
    vote(project, "a", {post: {"hate": 1}})
    vote(project, "a", {post: {"hate": 1}}, round=2)
    vote(project, "b", {post: {"hate": 0}})
    assert post.label.tied == ["hate"]


def test_adjudication_beats_gold_which_beats_the_votes():
    project = make_project("imsypp")
    (post,) = make_posts(project, 1)
    vote(project, "a", {post: {"type": 2, "target": 1}})
    set_gold(project, {post: {"type": 1}})
    assert Label.objects.get().values == {"type": 1, "hate": 0}
    project.adjudications.create(post=post, answers={"type": 3, "target": 2}, reason="slip")
    refresh_labels(project, [post.pk])
    assert Label.objects.get().sources["hate"] == "adjudicated"
    assert [each.code for each in labelled_posts(project, "type")] == [3]
