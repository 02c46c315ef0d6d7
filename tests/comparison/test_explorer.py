import html
import re

import pytest
from django.urls import reverse

from annotation.adjudication.models import Referral
from annotation.posts import NewPost
from models_app.comparison import obtaining, views
from models_app.llm.samples import record_sample_run
from tests.comparison.support import fill
from tests.support import HOSTILE, command, make_posts, make_project, make_run, set_gold, vote


@pytest.fixture
def researcher(project, client_as):
    return client_as(project, "researcher")


def address(name, project, *arguments):
    return reverse(name, args=[project.pk, *arguments])


def test_each_of_the_eight_cells_opens_its_own_posts(project, researcher):
    posts, _, _ = fill(project, [[1, 2, 3, 4], [5, 6, 7, 8]])
    page = researcher.get(address("compare", project)).text
    links = re.findall(r'href="([^"]*group=(\d)-(\d))"', page)
    assert len(links) == 8
    for url, row, column in links:
        cards = researcher.get(html.unescape(url)).context["cards"]
        assert {card.post for card in cards} == {
            post for post, case in posts.items() if case == (int(row), int(column))
        }


def test_a_large_comparison_comes_from_a_job_and_says_when_it_is_out_of_date(
    project, researcher, run_jobs, monkeypatch
):
    posts, _, _ = fill(project, [[1, 2, 3, 4], [5, 6, 7, 8]])
    at_once = researcher.get(address("compare", project)).context["comparison"].to_json()
    monkeypatch.setattr(obtaining, "LABELS_INLINE", 10)
    for name in ("compare", "compare_posts", "compare_annotators"):
        assert "in the background" in researcher.get(address(name, project)).text
    run_jobs()
    assert researcher.get(address("compare", project)).context["comparison"].to_json() == at_once
    cards = researcher.get(address("compare_posts", project), {"group": "0-1"}).context["cards"]
    assert {card.post for card in cards} == {post for post, case in posts.items() if case == (0, 1)}
    set_gold(project, {make_posts(project, 1)[0]: {"hate": 1}})
    assert "the data have changed" in researcher.get(address("compare", project)).text


def test_a_job_finds_disagreements_that_a_page_cannot_in_time(project, researcher, run_jobs, monkeypatch):
    monkeypatch.setattr(views, "in_time", lambda project, query: None)
    differ, alike = make_posts(project, [NewPost(name, name, split="train") for name in ("differ", "alike")])
    make_run(project, "model", {differ: 1, alike: 0})
    make_run(project, "llm", {differ: 0, alike: 0})
    researcher.post(address("queue_disagreements", project))
    run_jobs()
    assert [draw.post for draw in project.batches.get().draws.all()] == [differ]


def test_the_page_says_what_to_do_with_no_runs_or_a_wrong_choice(project, researcher):
    assert "It takes two finished runs" in researcher.get(address("compare", project)).text
    _, model, _ = fill(project, [[1] * 4] * 2)
    same = researcher.get(address("compare", project), {"a": model.pk, "b": model.pk}).text
    assert "Choose two different runs" in same and 'name="a"' in same
    foreign = make_run(make_project(name="Other"), "theirs", {})
    for query in ({"a": foreign.pk}, {"a": "x"}, {"split": "x"}, {"a": 10**30}):
        assert researcher.get(address("compare", project), query).status_code == 400
    assert researcher.get(address("compare_posts", project), {"group": "9-9"}).status_code == 400


def test_a_card_has_the_peoples_answers_and_the_rationale_as_text(db, client_as):
    project = make_project("forum14")
    (post,) = make_posts(project, [HOSTILE])
    vote(project, "Ann", {post: project.scheme.defaults | {"threat": 1}})
    make_run(project, "<b>model", {post: 1})
    record_sample_run(project, "llm", {post.pk: (0, f"Only a quotation {HOSTILE}")})
    page = client_as(project, "researcher").get(address("compare_posts", project), {"group": "1-1"}).text
    assert "Ann" in page and "Threat" in page and "Only a quotation" in page
    assert "<img src=x" not in page and "<b>model" not in page


def test_a_trained_model_highlights_its_words_and_brings_training_posts_out_of_fold(project, researcher, run_jobs):
    texts = [f"Those {'vermin' if n % 2 else 'neighbours'} are back, story {n}" for n in range(120)]
    posts = make_posts(project, texts)
    set_gold(project, {post: {"hate": n % 2} for n, post in enumerate(posts)})
    command("train", project.name, "--recipe=ngram", "--name=model")
    make_run(project, "llm", dict.fromkeys(posts, 0), kind="llm")
    result = command("compare", project.name, "model", "llm")
    folded = project.runs.get(name="model").predictions.filter(out_of_fold=True).count()
    assert result["n"] == project.posts.filter(split="test").count() + folded

    cell = address("compare_posts", project) + "?group=1-1"
    researcher.post(cell)
    run_jobs()
    assert re.search(r"<mark[^>]*>vermin</mark>", researcher.get(cell).text)


def test_tags_are_counted_by_cell_whichever_run_comes_first(project, researcher):
    posts, model, llm = fill(project, [[1, 3, 1, 1], [1, 1, 1, 1]])
    first, second, _ = (post for post, case in posts.items() if case == (0, 1))

    def tag(post, **data):
        return researcher.post(f"{address('tag_cause', project, post.pk)}?a={model.pk}&b={llm.pk}", data).text

    for post, cause in [(first, "sarcasm"), (first, "sarcasm"), (second, "sarcasm"), (second, " Dog  Whistle")]:
        tag(post, add=cause)
    tag(first, add="quotation")
    tag(first, remove="quotation")
    assert "1 to 40" in tag(first, add=" ")
    table = researcher.get(address("compare", project), {"a": llm.pk, "b": model.pk}).context["causes"]
    assert table.columns[1:] == ["Posts", "Tagged", "sarcasm", "dog whistle"]
    assert [[cell.value for cell in row[1:]] for row in table.cells] == [[3, 2, 2, 1]]
    assert [card.post for card in researcher.get(table.cells[0][-1].url).context["cards"]] == [second]


def test_a_cell_shows_its_over_represented_words(project, researcher):
    posts = make_posts(project, [f"{'Holocaust' if n < 8 else 'Weather'} lesson {n}" for n in range(80)])
    set_gold(project, {post: {"hate": 0} for post in posts})
    model = make_run(project, "model", {post: int(n < 8) for n, post in enumerate(posts)})
    make_run(project, "llm", dict.fromkeys(posts, 0))
    table = researcher.get(address("compare_words", project), {"a": model.pk, "group": "0-1"}).context["words"]
    assert [(row[0].value, row[1].value) for row in table.cells] == [("holocaust", 8)]


def test_only_unlabelled_training_posts_with_two_different_answers_go_to_the_queue(project, researcher):
    splits = ["train"] * 4 + ["test", "validation"]
    posts = make_posts(project, [NewPost(str(n), f"P{n}", split=split) for n, split in enumerate(splits)])
    wanted, agreed, refused, labelled = posts[:4]
    set_gold(project, {labelled: {"hate": 1}})
    make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", dict.fromkeys(posts, 0) | {agreed: 1, refused: "refused"})
    researcher.post(address("queue_disagreements", project))
    draws = project.batches.get(method="disagreement").draws
    assert list(draws.values_list("post", "probability")) == [(wanted.pk, None)]
    assert "No unlabelled training post is left" in researcher.post(address("queue_disagreements", project)).text


def test_a_training_copy_of_a_test_post_is_not_queued_as_a_disagreement(project, researcher):
    text = "The very same long post, imported into two splits"
    posts = make_posts(project, [NewPost(split, text, split=split) for split in ("train", "test")])
    make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", dict.fromkeys(posts, 0))
    assert "No unlabelled training post is left" in researcher.post(address("queue_disagreements", project)).text


def test_likely_label_errors_go_to_adjudication_but_never_test_posts(project, researcher):
    splits = ["train", "validation", "train", "train", "test", "test"]
    posts = make_posts(project, [NewPost(str(n), f"P{n}", split=split) for n, split in enumerate(splits)])
    set_gold(project, {post: {"hate": 0} for post in posts})
    make_run(project, "model", dict.fromkeys(posts, 1))
    make_run(project, "llm", dict(zip(posts, [1, 1, 0, 0, 1, 0], strict=True)))
    for post in (posts[2], posts[5]):
        researcher.post(address("tag_cause", project, post.pk), {"add": "label error"})
    researcher.post(address("refer_label_errors", project))
    assert {referral.post for referral in Referral.objects.all()} == set(posts[:3])


def test_the_llm_is_set_against_the_annotators_without_becoming_one(db, client_as):
    project = make_project(overlap=2)
    posts = make_posts(project, 100)
    vote(project, "Ann", {post: {"hate": n % 2} for n, post in enumerate(posts)})
    vote(project, "Bo", {post: {"hate": (n + (n < 10)) % 2} for n, post in enumerate(posts)})
    make_run(project, "model", {post: n % 2 for n, post in enumerate(posts)})
    make_run(project, "llm", {post: int(n < 50) for n, post in enumerate(posts)}, kind="llm")
    response = client_as(project, "researcher").get(address("compare_annotators", project))
    people = command("agreement", project.name)["fields"]["hate"]["alpha"]
    assert "“llm” agrees with the annotators less well" in response.text
    assert [(row[1], row[2].value) for row in response.context["alphas"].rows] == [(100, pytest.approx(people))] * 2
