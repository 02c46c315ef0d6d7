import pytest
from django.urls import reverse

from models_app.judging import leaderboard, leaderboard_tables
from models_app.judging.evidence import ALL, Scope
from models_app.judging.sentences import figure_of
from tests.support import make_run, vote
from tests.training.support import fill, train


def board(project, scope=None):
    scope = scope or Scope()
    return leaderboard.rank(project, "hate", leaderboard.contenders(project, "hate", scope), scope)


def erring(labels, every):
    return {post: label ^ (n % every == 0) for n, (post, label) in enumerate(labels.items())}


def test_runs_are_ranked_and_tested_against_the_leader_on_shared_posts(project, client_as):
    labels = {post: label for post, label in fill(project, 600).items() if post.split == "test"}
    make_run(project, "poor", erring(labels, 3))
    make_run(project, "good", erring(labels, 25))
    make_run(project, "near", erring(labels, 19))
    make_run(project, "choosy", dict(list(labels.items())[:20]))
    data = board(project)
    assert [(row["name"], row["ranked"]) for row in data["rows"]] == [
        ("good", True),
        ("near", True),
        ("poor", True),
        ("choosy", False),
    ]
    _, near, poor, choosy = data["rows"]
    assert poor["paired"]["p"] < 0.05 < near["paired"]["p"]
    assert poor["paired"]["difference"]["ci"][1] < 0
    assert choosy["paired"]["difference"]["n"] == 20
    assert leaderboard_tables.verdict(data).endswith("cannot tell it apart from “near”.")
    page = client_as(project, "researcher").get(reverse("leaderboard", args=[project.pk]))
    assert "Paired tests against “good”" in page.text


def test_guessing_and_people_stand_beside_the_runs(project):
    labels = fill(project, 150, answers=({"hate": 0}, {"hate": 1}, {"hate": 0}))
    posts = [post for post in labels if post.split == "test"]
    vote(project, "ann", {post: {"hate": int(n < 6)} for n, post in enumerate(posts[:20])})
    vote(project, "bob", {post: {"hate": int(2 <= n < 10)} for n, post in enumerate(posts)})
    data = board(project)
    (majority, everything), (people,) = data["guesses"], data["people"]
    share = sum(labels[post] == 1 for post in posts) / len(posts)
    assert figure_of(majority, "accuracy").value == pytest.approx(1 - share)
    assert figure_of(everything, "f1").value == pytest.approx(2 * share / (1 + share))
    assert (people["n"], figure_of(people, "f1").value) == (20, pytest.approx(2 * 4 / (6 + 8)))
    assert figure_of(people, "accuracy").value == pytest.approx(14 / 20)


def test_cross_validated_runs_have_a_board_of_their_own(project):
    make_run(project, "outside", fill(project, 60))
    train(project, "split"), train(project, "folds", folds=2)
    assert {row["name"] for row in board(project)["rows"]} == {"outside", "split"}
    assert {row["name"]: row["n"] for row in board(project, Scope(ALL))["rows"]} == {"outside": 60, "folds": 60}
