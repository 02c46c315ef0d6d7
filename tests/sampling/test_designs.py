from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.errors import UserError
from annotation.core.resplitting import Entry, split_at_random, split_by_time
from annotation.core.sampling import allocate, enriched_counts, simple_random, stratified, thread_ends

START = datetime(2020, 1, 1, tzinfo=UTC)


def test_every_item_has_the_same_chance_at_every_place():
    samples = [simple_random(range(10), 3, seed) for seed in range(3000)]
    assert all(len(set(sample)) == 3 for sample in samples)
    for place in range(3):
        assert all(240 < count < 360 for count in Counter(sample[place] for sample in samples).values())


@given(st.integers(0, 30), st.integers(0, 12), st.integers(0, 5))
def test_thread_ends_takes_each_post_once(length, first, last):
    assert thread_ends(range(length), first, last) == [n for n in range(length) if n < first or n >= length - last]


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=12), st.integers(12, 20_000), st.booleans())
def test_allocation_adds_up_and_leaves_no_stratum_out(sizes, total, equal):
    counts = allocate(dict(enumerate(sizes)), total, equal=equal)
    assert sum(counts.values()) == min(total, sum(sizes))
    assert all(1 <= counts[key] <= size for key, size in enumerate(sizes))


def test_allocation_is_proportional_or_equal():
    sizes = {"a": 700, "b": 290, "c": 10}
    assert allocate(sizes, 100, equal=False) == {"a": 70, "b": 29, "c": 1}
    assert allocate(sizes, 100, equal=True) == {"a": 45, "b": 45, "c": 10}
    with pytest.raises(UserError, match="3 strata"):
        allocate(sizes, 2, equal=False)


def test_weighting_by_the_probabilities_is_unbiased():
    strata = {"large": [0] * 90 + [1] * 10, "small": [1] * 8 + [0] * 2}
    totals = [sum(y / p for y, p in stratified(strata, {"large": 10, "small": 5}, seed)) for seed in range(2000)]
    assert sum(totals) / len(totals) == pytest.approx(18, abs=0.6)


def test_enrichment_makes_up_the_number_when_one_kind_runs_out():
    assert enriched_counts(500, 500, 100, 0.8) == {True: 80, False: 20}
    assert enriched_counts(30, 500, 100, 0.8) == {True: 30, False: 70}
    assert enriched_counts(500, 5, 100, 0.8) == {True: 95, False: 5}


def test_a_random_split_keeps_its_shares_within_each_label():
    entries = [Entry("d", str(n), "", None, None, int(n % 20 == 0)) for n in range(2000)]
    splits = split_at_random(entries, 1)
    assert Counter(splits[::20]) == {"train": 64, "validation": 16, "test": 20}
    assert splits == split_at_random(entries, 1) != split_at_random(entries, 2)


@given(st.lists(st.tuples(st.integers(0, 15), st.none() | st.integers(0, 6), st.integers(0, 60)), max_size=60))
def test_no_split_parts_a_thread_or_copies_and_time_runs_forward(rows):
    rows += [(0, None, day) for day in range(0, 60, 2)]
    entries = [
        Entry("d", str(n), str(thread or ""), group, START + timedelta(day), day % 2)
        for n, (thread, group, day) in enumerate(rows)
    ]
    by_time = split_by_time(entries, START + timedelta(30), START + timedelta(45))
    for splits in (split_at_random(entries, 0), by_time):
        together = defaultdict(set)
        for entry, split in zip(entries, splits, strict=True):
            for key in (entry.thread or None, entry.group):
                if key is not None and split != "spare":
                    together[key].add(split)
        assert all(len(found) == 1 for found in together.values())
    periods = {"train": range(30), "validation": range(30, 45), "test": range(45, 61), "spare": range(61)}
    assert all(day in periods[split] for (_, _, day), split in zip(rows, by_time, strict=True))


def test_a_split_by_time_finds_its_own_days_or_says_why_not():
    entries = [Entry("d", str(n), "", None, START + timedelta(n), None) for n in range(100)]
    assert split_by_time(entries) == ["train"] * 64 + ["validation"] * 16 + ["test"] * 20
    with pytest.raises(UserError, match="same period"):
        split_by_time(entries, test_from=START + timedelta(500))
    with pytest.raises(UserError, match="No post has a time"):
        split_by_time([entry._replace(time=None) for entry in entries])
