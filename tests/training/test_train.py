import shlex

import pytest

from annotation import events
from annotation.core.errors import UserError
from annotation.posts import NewPost
from models_app.judging import leaderboard
from models_app.judging.evidence import Scope
from models_app.ml.curves import best_threshold
from models_app.ml.recipes.cascade import Cascade
from models_app.training import sources
from models_app.training.artifacts import model_folder
from models_app.training.record import command_line
from tests.ml_support import QUICK_TUNING, tiny_encoder  # noqa: F401
from tests.support import command, make_posts, make_project, set_gold, vote
from tests.training.support import fill, ids, seen, train

TARGETS = ({"type": 0}, {"type": 2, "target": 2}, {"type": 2, "target": 10})


def scores(run):
    return dict(run.predictions.values_list("post_id", "score"))


def test_the_command_trains_judges_scores_and_publishes(project):
    fill(project)
    make_posts(project, ["they are vermin, expel them", "thanks and welcome, lovely people"])
    heard = []

    def listener(run, **_):
        heard.append((run.name, run.predictions.count(), run.active))

    events.run_published.connect(listener)
    result = command("train", project.name, "--recipe", "ngram", "--name", "first")
    assert result["run"] == "first"
    assert result["test"]["n"] == project.posts.filter(split="test", label__isnull=False).count()
    assert all(result["test"][name] > 0.9 for name in ("f1", "macro_f1", "accuracy", "average_precision"))
    assert heard == [("first", 122, True)]
    run = project.runs.get()
    assert list(run.predictions.order_by("-post_id").values_list("label", flat=True)[:2]) == [0, 1]
    assert {"python", "numpy", "scikit-learn"} <= set(run.versions)


def test_nothing_is_fitted_or_tuned_on_test_posts_or_their_copies(project, fits):
    fill(project)
    test_post = project.posts.filter(split="test").first()
    copies = make_posts(
        project, [NewPost(s, test_post.text.upper(), "north", split=s) for s in ("train", "validation")]
    )
    set_gold(project, dict.fromkeys(copies, {"hate": 1}))
    run, barred = train(project), {post.pk for post in copies}
    assert set(fits[0].train.ids) == seen(run, "train") == ids(project, split="train") - barred
    assert set(fits[0].validation.ids) == seen(run, "validation") == ids(project, split="validation") - barred
    assert set(fits[0].unlabelled("north", 1000)) == set(fits[0].train.texts)


def test_the_threshold_is_the_best_on_validation_posts(project):
    labels = fill(project)
    run = train(project)
    validation = [post for post in labels if post.split == "validation"]
    expected = best_threshold([labels[post] for post in validation], [scores(run)[post.pk] for post in validation])
    assert run.threshold == pytest.approx(expected)
    assert all(row.label == (row.score >= run.threshold) for row in run.predictions.all())


def test_ties_and_inapplicable_posts_are_not_learnt_as_harmless(db, fits):
    project = make_project(overlap=2)
    fill(project)
    tie, inapplicable, half_done, split_vote = make_posts(project, [NewPost(n, n, split="train") for n in "abcd"])
    vote(project, "ann", {tie: {"hate": 1}, inapplicable: None, half_done: {"hate": 0}, split_vote: {"hate": 1}})
    vote(project, "bob", {tie: {"hate": 0}, inapplicable: None, split_vote: {"hate": 1}})
    vote(project, "cat", {split_vote: {"hate": 0}})
    assert not seen(train(project)) & {tie.pk, inapplicable.pk, half_done.pk}
    assert fits[0].train.soft[fits[0].train.ids.index(split_vote.pk)] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("count", "answers", "message"),
    [(9, ({"hate": 0}, {"hate": 1}), "Too few labels.*at least 10"), (60, ({"hate": 0},), "all of one class")],
)
def test_too_few_labels_say_what_is_needed(project, count, answers, message):
    fill(project, count, answers=answers)
    with pytest.raises(UserError, match=message):
        train(project)
    assert not project.runs.exists()


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"domains": ["west"]}, "no domain “west”.*“north”"),
        ({"field": "anger"}, "no field “anger”"),
        ({"folds": 1}, "2 to 50 folds"),
        ({"folds": 3, "promote": True}, "none to promote"),
        ({"sources": ["rumour"]}, "no label source"),
        ({"recipe": "gren_transfer_baseline"}, "name a test domain"),
        ({"recipe": "cascade"}, "always asked"),
        ({"recipe": "finetune", "base": "gone"}, "cannot build on"),
        ({"recipe": "finetune", "out_of_fold": True}, "no out-of-fold"),
    ],
)
def test_an_impossible_plan_is_refused_before_a_run_exists(project, plan, message):
    fill(project, 30)
    with pytest.raises(UserError, match=message):
        train(project, **plan)
    assert not project.runs.exists()


def test_domains_limit_what_is_learnt_and_what_is_judged(project, fits):
    fill(project), fill(project, 60, "south")
    result = command("train", project.name, "--recipe=ngram", "--domain=north", "--test-domain=south")
    assert set(fits[0].train.domains) == set(fits[0].validation.domains) == {"north"}
    assert result["test"]["n"] == len(ids(project, domain="south", split="test"))


def test_the_recorded_command_repeats_the_run(project):
    fill(project)
    first = train(project, seed=7, domains=["north"])
    again = command(*shlex.split(command_line(first))[1:])
    assert scores(project.runs.get(name=again["run"])) == scores(first)


def test_a_field_with_many_classes_has_macro_f1_and_says_why_it_has_no_f1(db):
    fill(project := make_project("imsypp"), answers=[{"type": code} for code in (0, 2, 3)])
    test = command("train", project.name, "--recipe=ngram", "--field=type")["test"]
    assert test["macro_f1"] > 0.9
    assert test["f1"] is None
    assert "more than two classes" in test["reason"]
    assert not project.runs.get().active


def test_a_cascade_is_judged_from_end_to_end(db):
    labels = fill(project := make_project("imsypp"), answers=TARGETS)
    run = train(project, recipe="cascade", field="target", options={"finder": "ngram", "classifier": "ngram"})
    assert run.metrics["test"]["n"] == len(ids(project, split="test"))
    assert run.metrics["test"]["figures"]["accuracy"]["value"] > 0.9
    harmless = run.predictions.get(post=next(post for post, label in labels.items() if label == 0))
    assert (harmless.label, harmless.outcome) == (None, "not_asked")


def test_another_label_source_labels_only_unlabelled_training_posts(project, monkeypatch):
    labelled = next(post for post, label in fill(project).items() if post.split == "train" and label == 0)
    others = make_posts(
        project, [NewPost(split, f"news {split}", split=split) for split in ("train", "validation", "test")]
    )
    decided = {post.pk: 1 for post in [labelled, *others]}
    monkeypatch.setitem(sources.SOURCES, "desk", sources.LabelSource("desk", "The desk", lambda *_: decided))
    assert not train(project).seen_labels.filter(source="desk").exists()
    run = train(project, sources=["desk"])
    assert list(run.seen_labels.filter(source="desk").values_list("post_id", "role")) == [(others[0].pk, "train")]
    assert run.seen_labels.get(post=labelled).code == 0


def test_an_adapted_base_feeds_a_fine_tuned_run_and_is_never_published(project, tiny_encoder):  # noqa: F811
    from transformers import pipeline

    fill(project)
    base = train(project, "base", recipe="adapt", options={"model": tiny_encoder})
    assert (base.published, base.active, base.predictions.count()) == (None, False, 0)
    tuned = train(project, "tuned", recipe="finetune", base="base", options=QUICK_TUNING, score_pool=False)
    assert any(len(points) > 1 for points in tuned.report["curves"].values())
    assert set(scores(tuned)) == ids(project) - seen(tuned, "train")
    plain = pipeline("text-classification", model=str(model_folder(tuned) / "model"), top_k=None)
    post = project.posts.filter(split="test").first()
    assert {each["label"]: each["score"] for each in plain([post.text])[0]}["hate"] == pytest.approx(
        scores(tuned)[post.pk], abs=0.02
    )
    heir = train(project, recipe="embedding_svm", base="tuned", domains=["north"], seed=1)
    assert seen(tuned) <= seen(heir)
    with pytest.raises(UserError, match="has seen labels"):
        train(project, recipe="finetune", base="tuned", folds=2)


def test_a_student_has_seen_what_its_teacher_saw(project):
    fill(project)
    teacher = train(project, "teacher")
    student = train(project, recipe="student", base="teacher", options={"model": ""})
    assert seen(student, "train") == seen(teacher, "train")
    assert student.metrics["test"]["figures"]["f1"]["value"] > 0.9


def test_the_leaderboard_judges_a_cascades_second_stage_on_posts_that_its_first_stage_missed(db, monkeypatch):
    monkeypatch.setattr(Cascade, "_choose_cutoff", lambda *_: 1.0)
    fill(project := make_project("imsypp"), answers=TARGETS)
    run = train(project, recipe="cascade", field="target", options={"finder": "ngram", "classifier": "ngram"})
    (row,) = leaderboard.rank(project, "target", [run], Scope())["rows"]
    assert row["figures"]["accuracy"]["value"] > 0.9
