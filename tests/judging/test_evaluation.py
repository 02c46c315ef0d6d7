import pytest
from django.urls import reverse

from annotation.posts import NewPost, delete_posts, recount
from models_app.judging import pages, sentences, slices, tables
from models_app.judging.evaluation import evaluate
from models_app.judging.evidence import ALL, Scope
from models_app.training import explaining
from models_app.training.scoring import Scorer
from tests.support import HOSTILE, make_posts, make_project, make_run, set_gold, vote
from tests.training.support import fill, ids, train


def held_out(project, count, **details):
    start = project.posts.count()
    return make_posts(
        project, [NewPost(f"h{n}", f"post {n}", split="test", **details) for n in range(start, start + count)]
    )


def gold(project, posts, codes):
    set_gold(project, {post: {"hate": code} for post, code in zip(posts, codes, strict=True)})


def test_a_model_is_judged_only_on_posts_that_it_did_not_train_on(project):
    fill(project)
    run, honest = train(project), len(ids(project, split="test"))
    moved, copied = project.posts.filter(split="train")[:2]
    project.posts.filter(pk=moved.pk).update(split="test")
    recount(project)
    copy = make_posts(project, [NewPost("copy", copied.text, split="test")])
    gold(project, copy, [1])
    Scorer(run).score_posts([copy[0].pk])
    data = evaluate(run, Scope())
    assert (data["n"], data["left_out"]) == (honest, {"seen": 2})
    assert evaluate(run, Scope(ALL))["n"] == honest


def test_a_training_post_that_is_deleted_and_comes_back_as_a_test_post_does_not_count(project):
    fill(project)
    run, learnt = train(project), project.posts.filter(split="train").first()
    delete_posts(project, [learnt.pk])
    back = make_posts(project, [NewPost("back", learnt.text, split="test")])
    gold(project, back, [0])
    Scorer(run).score_posts([back[0].pk])
    assert evaluate(run, Scope())["left_out"] == {"seen": 1}


def test_no_answer_is_left_out_and_named_never_counted_as_harmless(project):
    posts = held_out(project, 6)
    gold(project, posts, [1, 0, 1, 1, 0, 1])
    run = make_run(project, "llm", dict(zip(posts, [1, 0, "refused", "failed", "refused"], strict=False)))
    data = evaluate(run, Scope())
    assert data["confusion"] == [[1, 0], [0, 1]]
    assert data["left_out"] == {"refused": 2, "failed": 1, "unscored": 1}
    assert "Left out: 2 labelled posts, as it refused them." in sentences.cautions(data)
    assert sentences.figure_of(data, "average_precision").reason.startswith("The run has no score")


def test_a_figure_names_the_open_ties_and_how_far_they_could_move_it(db, client_as):
    project = make_project(overlap=2)
    posts, ties = held_out(project, 4), held_out(project, 2)
    gold(project, posts, [1, 1, 0, 0])
    vote(project, "ann", dict.fromkeys(ties, {"hate": 1}))
    vote(project, "bob", dict.fromkeys(ties, {"hate": 0}))
    run = make_run(project, "outside", dict(zip(posts + ties, [1, 0, 0, 0, 1, 0], strict=True)))
    data = evaluate(run, Scope())
    assert (data["n"], data["open_ties"]) == (4, 2)
    assert data["tie_ranges"]["f1"] == pytest.approx((2 / 5, 4 / 5))
    client = client_as(project, "researcher")
    assert "2 tied posts had no label and did not count" in client.get(run.get_absolute_url()).text
    gold(project, ties, [1, 0])
    assert "F1 is 0.80 on 6 test posts" in client.get(run.get_absolute_url()).text


def test_a_run_without_labelled_test_posts_says_so(project, client_as):
    run = make_run(project, "outside", dict.fromkeys(held_out(project, 3), 1))
    client = client_as(project, "researcher")
    assert "nothing to judge it on" in client.get(run.get_absolute_url()).text
    for name in ("run_by_column", "run_posts", "run_record"):
        assert client.get(reverse(name, args=[project.pk, run.pk])).status_code == 200
    assert "No run can be ranked" in client.get(reverse("leaderboard", args=[project.pk])).text


def test_classes_too_rare_to_learn_are_named(db):
    project = make_project("imsypp")
    fill(project, 150, answers=({"type": 0}, {"type": 2}))
    fill(project, 6, answers=({"type": 3},))
    warning = tables.class_warnings(evaluate(train(project, field="type"), Scope()))[0].lower()
    assert "too rare to learn" in warning
    assert "violent" in warning
    assert "offensive" not in warning


def test_results_by_column_show_a_group_that_is_flagged_unfairly(project, client_as):
    fair, unfair = held_out(project, 10, meta={"group": "a"}), held_out(project, 12, meta={"group": HOSTILE})
    gold(project, fair + unfair, [0] * 22)
    run = make_run(project, "outside", dict.fromkeys(fair + unfair, 0) | dict.fromkeys(unfair[:9], 1))
    assert "meta:group" in slices.columns(project)
    data = slices.by_column(run, Scope(), "meta:group")
    assert [sentences.figure_of(row, "false_alarms").value for row in data["rows"]] == [0.75, 0]
    client = client_as(project, "researcher")
    page = client.get(reverse("run_by_column", args=[project.pk, run.pk]), {"column": "meta:group"})
    assert "<img src=x" not in page.text
    listed = client.get(page.context["table"].rows[0][2].url).context["rows"]
    assert [row[0] for row in listed] == unfair[:9]


def test_highlighting_keeps_every_character_and_keeps_markup_as_text(project, client_as, run_jobs):
    fill(project)
    post = make_posts(project, [NewPost("h", f"{HOSTILE}  vermin", split="test")])[0]
    gold(project, [post], [0])
    run, client = train(project), client_as(project, "researcher")
    url = reverse("run_posts", args=[project.pk, run.pk]) + "?wrong=1"
    client.post(url)
    run_jobs()
    assert "".join(piece.text for piece in explaining.highlights(run, [post])[post.pk]) == post.text
    page = client.get(url).text
    assert ">vermin</mark>" in page
    assert "<img src=x" not in page


def test_a_large_report_is_a_job_and_says_when_it_is_out_of_date(project, client_as, run_jobs, monkeypatch):
    monkeypatch.setattr(pages, "QUICK_PREDICTIONS", 0)
    posts = held_out(project, 5)
    gold(project, posts[:4], [1, 1, 0, 0])
    url, client = make_run(project, "outside", dict.fromkeys(posts, 1)).get_absolute_url(), client_as(project, "admin")
    assert all("in the background" in client.get(url).text for _ in range(2))
    assert project.jobs.count() == 1
    run_jobs()
    assert "on 4 test posts" in client.get(url).text
    gold(project, posts[4:], [1])
    assert "the data have changed since" in client.get(url).text
    client.post(reverse("refresh_report", args=[project.pk, project.stored_reports.get().pk]))
    client.get(url), run_jobs()
    assert "on 5 test posts" in client.get(url).text
