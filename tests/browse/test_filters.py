from datetime import UTC, date, datetime
from itertools import pairwise

import pytest
from django.db import connection

from annotation.browse.filters import STATES, PostFilter
from annotation.browse.forms import describe, read_filter
from annotation.core.errors import UserError
from annotation.core.scheme_format import parse_scheme
from annotation.models import Skip
from annotation.posts import NewPost
from annotation.predictions import Predicted, store
from annotation.projects.services import create_project
from annotation.sampling.services import send_posts
from tests.support import make_posts, make_project, set_gold, vote


@pytest.fixture
def project(db):
    project = make_project("imsypp", overlap=2)
    may = [datetime(2020, 5, day, 23, 30, tzinfo=UTC) for day in (1, 2, 3)]
    a, b, c, d, _ = make_posts(
        project,
        [
            NewPost("a", "any one", "forum", "t1", subforum="news", time=may[0], author="Ann", split="train"),
            NewPost("b", "any två", "forum", "t1", time=may[1], split="train"),
            NewPost("c", "any three", "forum", "t2", time=may[2], split="test"),
            NewPost("d", "any four, the longest", "site", "t1", split="test"),
            NewPost("e", "any five", split="validation"),
        ],
    )
    vote(project, "ann", {a: {"type": 2, "target": 1}, b: {"type": 0}, d: {"type": 1}})
    Skip.objects.create(annotator=vote(project, "bob", {a: {"type": 2, "target": 1}, b: {"type": 3}}), post=d)
    set_gold(project, {c: {"type": 0}})
    rows = [Predicted(a.pk, 1, 0.9), Predicted(b.pk, 0, 0.2), Predicted(c.pk, None, outcome="refused")]
    store().import_run(project, "svm", "hate", rows, "test")
    store().import_run(project, "other", "hate", [Predicted(b.pk, 1, 0.99)], "test")
    send_posts(project, [a.pk, d.pk], name="first")
    return project


EXPECTED = {
    "": "abcde",
    "domain=forum&split=train": "ab",
    "domain=(none)": "e",
    "subforum=news": "a",
    "domain=forum&thread=t1": "ab",
    "author={author}": "a",
    "batch={batch}": "ad",
    "label=hate:1": "a",
    "label=hate:0&label=hate:1": "ac",
    "label=hate:1&label=target:2": "",
    "label=hate:any": "ac",
    "label=hate:none": "bde",
    "label=type:tie": "b",
    "state=new": "e",
    "state=judged": "abd",
    "state=labelled": "ac",
    "state=unlabelled": "bde",
    "state=tie": "b",
    "state=disputed": "b",
    "state=settled": "c",
    "state=adjudicated": "",
    "state=skipped": "d",
    "annotator={bob}": "ab",
    "answer=type:0": "b",
    "annotator={bob}&answer=type:0": "",
    "run={run}": "abc",
    "run={run}&predicted=0": "b",
    "run={run}&predicted=refused": "c",
    "run={run}&min_score=0.5": "a",
    "run={run}&min_score=0&max_score=0.2": "b",
    "since=2020-05-02": "bc",
    "until=2020-05-02": "ab",
    "max_length=7": "ab",
    "min_length=10": "d",
}


@pytest.mark.parametrize("search", ["", "&q=any"])
def test_each_filter_chooses_its_posts_and_survives_its_url(project, search):
    ids = {
        "author": project.posts.get(external_id="a").author,
        "batch": project.batches.get(name="first").pk,
        "bob": project.annotators.get(name="bob").pk,
        "run": project.runs.get(name="svm").pk,
    }
    results = {}
    for query in EXPECTED:
        chosen = read_filter(project, query.format(**ids) + search)
        assert read_filter(project, chosen.query()) == chosen
        results[query] = "".join(sorted(chosen.posts(project).values_list("external_id", flat=True)))
    assert results == EXPECTED


def test_a_gold_check_counts_as_a_persons_judgement_only_within_its_batch(project):
    bob, batch = project.annotators.get(name="bob"), project.batches.get(name="first")
    bob.annotations.filter(post__external_id="a").update(purpose="check")
    project.batches.update(purpose="check")
    for query, expected in {f"annotator={bob.pk}": ["b"], f"annotator={bob.pk}&batch={batch.pk}": ["a"]}.items():
        assert [post.external_id for post in read_filter(project, query).posts(project)] == expected


def test_a_bad_filter_is_refused_rather_than_ignored(project):
    stranger = make_project(name="other").annotators.create(name="eve")
    for query in ["split=dev", "label=hate:7", "label=nope:1", "min_score=0.5", "since=May", "batch=999999"]:
        with pytest.raises(UserError, match="is not valid"):
            read_filter(project, query)
    with pytest.raises(UserError, match="Annotator"):
        read_filter(project, f"annotator={stranger.pk}")


def test_multiple_choice_matches_whole_codes_and_merged_ones(db):
    options = [
        {"code": 1, "label": "one"},
        {"code": 11, "label": "eleven"},
        {"code": 2, "label": "b", "merged_into": 1},
    ]
    field = {"name": "topics", "label": "Topics", "type": "multiple", "options": options}
    project = create_project("topics", parse_scheme({"title": "T", "fields": [field]}))
    posts = make_posts(project, 4)
    vote(project, "ann", {post: {"topics": codes} for post, codes in zip(posts, [[1, 11], [11], [2], []], strict=True)})
    for query in ("label=topics:1", "answer=topics:1"):
        assert set(read_filter(project, query).posts(project)) == {posts[0], posts[2]}


def test_a_filter_reads_as_words(project):
    chosen = PostFilter(q="x", label=("type:2",), since=date(2020, 1, 2))
    assert describe(project, chosen) == "Search: x; Type of speech: offensive; Posted from: 2020-01-02"


@pytest.mark.sqlite
@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL plans by statistics")
def test_a_lookup_for_each_post_goes_by_the_post(project):
    """Going by the project instead takes hours on a large one."""
    for query in ["answer=type:0", "label=hate:1", "label=hate:none", *(f"state={state}" for state in STATES)]:
        steps = read_filter(project, query).posts(project, below=10**9).explain().splitlines()
        lookups = [step for before, step in pairwise(steps) if "CORRELATED" in before]
        assert all("post_id=?" in step for step in lookups), steps
        assert lookups or query == "state=settled"
