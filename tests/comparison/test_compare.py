from io import StringIO

import pytest
from django.core.management import call_command

from annotation.core.errors import UserError
from annotation.posts import NewPost
from annotation.predictions import Predicted
from models_app.comparison import sheets
from models_app.comparison.models import RunSheet
from models_app.judging.evidence import ALL, Scope, judge
from models_app.ml import metrics
from models_app.predictions import create_run, save_predictions
from tests.comparison.support import fill
from tests.support import command, make_posts, make_project, make_run, set_gold, vote

TABLE_6 = [[840, 26, 43, 22], [18, 9, 11, 9]]
TABLE_7 = [[772, 94, 34, 31], [17, 10, 3, 17]]


def compare(project, *arguments):
    return command("compare", project.name, *(arguments or ("model", "llm")))


@pytest.mark.parametrize(("matrix", "scores"), [(TABLE_6, [0.32, 0.27, 0.38]), (TABLE_7, [0.27, 0.18, 0.57])])
def test_grens_tables(project, matrix, scores):
    fill(project, matrix)
    result = compare(project)
    assert result["matrix"] == matrix
    rounded = {
        name: [round(run[key], 2) for key in ("f1", "precision", "recall")] for name, run in result["runs"].items()
    }
    assert rounded == {"model": scores, "llm": [0.30, 0.24, 0.43]}
    assert result["f1_diff_ci"][0] < 0 < result["f1_diff_ci"][1]
    assert matrix != TABLE_6 or round(result["mcnemar_p"], 3) == 0.137


@pytest.mark.parametrize(("matrix", "warned"), [(TABLE_6, False), ([[40, 2, 1, 3], [4, 2, 1, 9]], True)])
def test_a_difference_that_rests_on_few_posts_has_no_interval(project, matrix, warned):
    fill(project, matrix)
    result = command("compare", project.name, "model", "llm")
    assert (result["f1_diff_ci"] is None) == warned == ("there are 6" in (result["reason"] or ""))


def test_gpt_toxic(project, shared_data):
    mapping = ["--text", "tweet", "--gold", "1T_C", "--prediction", "gpt4=G4T_C", "--prediction", "gpt35=G3T_C"]
    command("import_data", project.name, shared_data / "gpt-toxic/400_piece.csv", *mapping)
    assert compare(project, "gpt4", "gpt35")["matrix"] == [[21, 5, 19, 30], [2, 7, 15, 301]]


def test_no_answer_is_never_counted_as_not_hate(project):
    posts = make_posts(project, 5)
    set_gold(project, {post: {"hate": 1} for post in posts[:4]})
    make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", {posts[0]: 1, posts[1]: "refused", posts[2]: "failed", posts[4]: 0})
    result = compare(project)
    assert result["matrix"] == [[0, 0, 0, 0], [0, 0, 0, 1]]
    assert result["left_out"] == {
        "“llm” has not scored them": 1,
        "“llm” refused, or gave no readable label": 1,
        "The call to “llm” failed": 1,
    }


def test_training_posts_and_their_copies_count_only_out_of_fold(project):
    trained, copy, folded, fresh = posts = make_posts(project, ["The same words.", "the same WORDS", "Folded", "Fresh"])
    set_gold(project, {post: {"hate": 1} for post in posts})
    model = make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", dict.fromkeys(posts, 1))
    for post in (trained, folded):
        model.seen_labels.create(post=post, code=1, role="train")
    assert compare(project)["n"] == 1
    save_predictions(model, [Predicted(folded.pk, 0)], out_of_fold=True)
    result = compare(project)
    assert (result["matrix"][1], result["out_of_fold"]) == ([0, 0, 1, 1], 1)
    assert list(result["left_out"].values()) == [2]


def test_stored_answers_never_outlive_a_change(project, monkeypatch):
    monkeypatch.setattr(sheets, "WORTH_STORING", 1)
    posts, model, llm = fill(project, [[3, 0, 0, 0], [0, 0, 0, 0]])
    assert RunSheet.objects.count() == 2
    (late,) = make_posts(project, 1)
    set_gold(project, {late: {"hate": 1}})
    assert (compare(project)["n"], len(compare(project)["left_out"])) == (3, 1)
    save_predictions(model, [Predicted(late.pk, 1), Predicted(next(iter(posts)).pk, 1)])
    save_predictions(llm, [Predicted(late.pk, 0)])
    assert compare(project)["matrix"] == [[2, 1, 0, 0], [0, 1, 0, 0]]


def test_open_ties_are_named_with_how_far_they_could_move_the_scores(db):
    project = make_project(overlap=2)
    agreed, tied = posts = make_posts(project, 2)
    vote(project, "Ann", {agreed: {"hate": 1}, tied: {"hate": 1}})
    vote(project, "Bo", {agreed: {"hate": 1}, tied: {"hate": 0}})
    make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", {agreed: 1, tied: 0})
    result = compare(project)
    assert (result["n"], list(result["left_out"].values())) == (1, [1])
    assert result["runs"]["model"]["tie_range"] == pytest.approx([2 / 3, 1])


def test_filters_by_split_and_domain(project):
    places = [("a", "test"), ("a", "train"), ("b", "test"), ("", "test")]
    posts = make_posts(
        project, [NewPost(str(n), f"P{n}", domain, split=split) for n, (domain, split) in enumerate(places)]
    )
    set_gold(project, {post: {"hate": 1} for post in posts})
    for name in ("model", "llm"):
        make_run(project, name, dict.fromkeys(posts, 1))
    filters = [[], ["--split=test"], ["--domain=a"], ["--domain=a", "--split=train"], ["--domain=(none)"]]
    assert [compare(project, "model", "llm", *options)["n"] for options in filters] == [4, 3, 2, 1, 1]
    with pytest.raises(UserError, match="no domain “c”"):
        compare(project, "model", "llm", "--domain=c")


def test_intervals_resample_threads_and_match_the_runs_own_page(project):
    posts = make_posts(project, [NewPost(str(n), f"P{n}", thread=str(n % 20)) for n in range(200)])
    set_gold(project, {post: {"hate": n % 2} for n, post in enumerate(posts)})
    model = make_run(project, "model", {post: int(n % 20 < 12) for n, post in enumerate(posts)})
    make_run(project, "llm", dict.fromkeys(posts, 1))
    judged = judge(model, Scope(ALL))[1]
    own = metrics.figures(judged.truth, judged.predicted, 2, judged.bootstrap)["f1"]
    assert compare(project)["runs"]["model"]["ci"]["f1"] == list(own.ci)
    assert own.ci[1] - own.ci[0] > 0.4


def test_many_classes_and_a_rule_between_two_fields(db):
    project = make_project("imsypp")
    posts = make_posts(project, 4)
    set_gold(project, {post: {"type": n} for n, post in enumerate(posts)})
    make_run(project, "model", dict(zip(posts, [0, 1, 3, 3], strict=True)), field="type")
    make_run(project, "llm", dict.fromkeys(posts, 0), field="type")
    make_run(project, "binary", dict(zip(posts, [0, 1, 1, 0], strict=True)))
    make_run(project, "targets", dict.fromkeys(posts, 1), field="target")
    result = compare(project)
    assert [row.index(1) for row in result["matrix"]] == [0, 1, 3, 3]
    assert result["runs"]["model"]["f1"] is None and "macro-F1" in result["runs"]["model"]["reason"]
    assert result["runs"]["model"]["macro_f1"] == pytest.approx((1 + 1 + 0 + 2 / 3) / 4)
    assert compare(project, "model", "binary")["matrix"] == [[1, 0, 1, 0], [0, 1, 0, 1]]
    with pytest.raises(UserError, match="two runs of one field"):
        compare(project, "targets", "binary")


def test_with_no_shared_posts_figures_are_null_with_a_reason(project):
    fill(project, [[0] * 4] * 2)
    result = compare(project)
    assert (result["f1_diff_ci"], result["mcnemar_p"], result["runs"]["llm"]["f1"]) == (None, None, None)
    assert result["reason"] and result["runs"]["llm"]["reason"]


def test_only_two_different_finished_runs_are_compared(project):
    fill(project, [[1] * 4] * 2)
    create_run(project, name="half done", kind="llm", field="hate")
    with pytest.raises(UserError, match="no finished run"):
        compare(project, "model", "half done")
    with pytest.raises(UserError, match="two different"):
        compare(project, "model", "model")


def test_the_plain_output_shows_the_table(project):
    fill(project, [[31, 2, 3, 4], [5, 6, 7, 8]])
    call_command("compare", project.name, "model", "llm", stdout=(out := StringIO()))
    assert "On 66 posts" in out.getvalue()
    assert ["31", "2", "3", "4"] in [line.split()[-4:] for line in out.getvalue().splitlines()]
