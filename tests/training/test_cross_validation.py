from annotation.posts import NewPost
from models_app.judging.evaluation import evaluate
from models_app.judging.evidence import ALL, Scope
from models_app.training import cross_validation
from models_app.training.labelled import Labelled
from tests.support import command, make_posts, set_gold
from tests.training.support import fill, ids, seen, train


def test_folds_judge_every_labelled_post_by_a_model_that_never_met_its_thread_or_copy(project, fits, monkeypatch):
    first = next(iter(fill(project, 90)))
    set_gold(project, {make_posts(project, [NewPost("copy", first.text, "north", "elsewhere")])[0]: {"hate": 0}})
    held_out, predict = [], cross_validation.predict_held_out
    monkeypatch.setattr(cross_validation, "predict_held_out", lambda *a: held_out.append(a[2]) or predict(*a))
    result = command("train", project.name, "--recipe=ngram", "--option=features=word", "--folds=3")
    assert result["test"]["n"] == 91
    assert sorted(row.id for rows in held_out for row in rows) == sorted(ids(project))
    for data, rows in zip(fits, held_out, strict=True):
        met = project.posts.filter(pk__in=[*data.train.ids, *data.validation.ids])
        assert len(data.validation)
        assert not {post.thread for post in met} & {row.thread for row in rows}
        assert not {*(post.text for post in met), *data.unlabelled("north", 1000)} & {row.text for row in rows}
    run = project.runs.get()
    assert (run.active, run.artifact) == (False, "")
    assert not run.predictions.filter(out_of_fold=False).exists()


def test_folds_across_domains_use_all_labels_and_own_up_to_reading_the_test_domain(project, fits):
    fill(project, 60), fill(project, 45, "south")
    run = train(project, domains=["north"], test_domain="south", folds=5)
    assert (len(fits), run.metrics["test"]["n"], seen(run)) == (1, 45, ids(project, domain="north"))
    assert "read the text" not in " ".join(run.report["notes"])
    assert len(fits[0].unlabelled("south", 1000)) == 45
    assert "the posts that it is judged on among them" in fits[0].unlabelled.note("south")[0]


def test_out_of_fold_predictions_replace_only_those_of_training_posts(project, fits):
    fill(project, 90)
    run = train(project, out_of_fold=True)
    assert set(run.predictions.filter(out_of_fold=True).values_list("post_id", flat=True)) == seen(run, "train")
    assert run.predictions.count() == 90
    left_out = [seen(run, "train") - set(data.train.ids) for data in fits[1:]]
    assert sorted(pk for part in left_out for pk in part) == sorted(seen(run, "train"))
    assert evaluate(run, Scope(ALL))["n"] == len(ids(project, split="test"))


def test_a_stock_phrase_in_every_thread_neither_joins_them_into_one_fold_nor_leaks():
    rows = [Labelled(n % 2, n, "", "north", f"t{n // 4}", 7 if n % 4 == 0 else None) for n in range(48)]
    for fold in cross_validation.make_folds(rows, rows, 3, seed=0):
        assert (len(fold.held_out), len(fold.rest)) == (16, 24)
        assert all(row.copies is None for row in fold.rest)
