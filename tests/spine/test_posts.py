from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.errors import UserError
from annotation.core.splits import Arrival, Placement, duplicate_group
from annotation.posts import NewPost, add_posts, delete_posts, post_count, thread_context, trainable
from tests.support import make_posts, make_project


def test_adding_twice_adds_nothing_and_names_changed_texts(project):
    first = add_posts(project, [NewPost("1", "one"), NewPost("2", "two"), NewPost("1", "one")], origin="")
    again = add_posts(project, [NewPost("2", "edited"), NewPost("1", "one", domain="elsewhere")], origin="")
    assert first.ids == [*first.created, first.created[0]]
    assert (again.ids[0], again.conflicts, len(again.created)) == (first.ids[1], [0], 1)
    assert project.posts.get(pk=first.ids[1]).text == "two"
    assert post_count(project) == 3


def test_splits_have_their_shares_even_with_few_threads(project):
    posts = make_posts(project, [NewPost(str(n), f"Post number {n}", thread=str(n % 10)) for n in range(200)])
    assert Counter(post.split for post in posts) == {"train": 120, "validation": 40, "test": 40}


@given(st.lists(st.tuples(st.sampled_from(["", "a", "b", "c", "d"]), st.none() | st.integers(0, 4), st.floats(0, 1))))
def test_no_thread_and_no_group_of_copies_spans_two_splits(posts):
    arrivals = [Arrival("", *post) for post in posts]
    placement = Placement({}, {}, Counter())
    placement.place(arrivals[::2])
    placement.place(arrivals[1::2])
    splits = defaultdict(set)
    for arrival in arrivals:
        for key in (arrival.thread or None, arrival.group):
            if key is not None and arrival.split != "spare":
                splits[key].add(arrival.split)
    assert all(arrival.split for arrival in arrivals)
    assert all(len(found) == 1 for found in splits.values())


def test_a_later_copy_of_a_test_post_leaves_training(project):
    text = "The very same words, again."
    make_posts(project, [NewPost("1", text, split="test"), NewPost("2", "Another post", thread="t", split="train")])
    in_thread, alone = make_posts(project, [NewPost("3", text.upper(), thread="t"), NewPost("4", f"{text}!")])
    assert (in_thread.split, alone.split) == ("spare", "test")
    assert add_posts(project, [NewPost("5", text, split="train")], origin="").leaks == 1
    assert [post.external_id for post in trainable(project)] == ["2"]


def test_very_short_texts_join_no_group():
    assert duplicate_group("lol") is None
    assert duplicate_group("Hello, there world") == duplicate_group("hello there  world!") is not None


def test_authors_are_stored_as_pseudonyms_that_differ_between_projects(project):
    one, two = make_posts(project, [NewPost("1", "a", author="kim"), NewPost("2", "b", author="kim")])
    (other,) = make_posts(make_project(name="other"), [NewPost("1", "a", author="kim")])
    assert one.author == two.author != other.author
    assert "kim" not in one.author


def test_a_post_past_the_limit_is_refused_and_nul_is_replaced(project):
    with pytest.raises(UserError, match="100,000 characters"):
        make_posts(project, ["fine", "x" * 100_001])
    assert [post.text for post in make_posts(project, ["a\0b\n"])] == ["a\ufffdb\n"]
    assert post_count(project) == 1


def test_thread_context_is_the_posts_just_before(project):
    posts = make_posts(project, [NewPost(str(n), f"text {n}", thread="t") for n in range(6)])
    assert [earlier["text"] for earlier in thread_context(posts[4])] == ["text 1", "text 2", "text 3"]


def test_deleting_posts_corrects_the_count(project):
    delete_posts(project, [post.pk for post in make_posts(project, 5)[:2]])
    assert post_count(project) == project.posts.count() == 3
