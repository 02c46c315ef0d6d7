from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.models import Annotation, Label, Revision, Slot
from annotation.queue.answering import SlotLost
from annotation.queue.services import set_ranking
from annotation.queue.serving import Lease, Stop
from tests.queue.support import HARMLESS, HATE, give, make_batch, pass_on, take, work
from tests.support import make_member, make_posts, make_project, set_gold, vote

pytestmark = pytest.mark.django_db


def campaign(posts, people, **settings):
    project = make_project(**{"overlap": 2} | settings)
    return project, make_posts(project, posts), [make_member(project, "annotator", f"a{n}") for n in range(people)]


def expire_leases():
    Slot.objects.filter(state="leased").update(lease_until=timezone.now() - timedelta(seconds=1))


def test_reloading_returns_the_post_that_is_held():
    project, _, (ann,) = campaign(5, 1)
    assert take(project, ann) == take(project, ann)


def test_the_second_judgement_follows_the_first_and_makes_the_label():
    project, _, (ann, bob) = campaign(200, 2)
    (first,) = work(project, ann, 1, HATE)
    assert not Label.objects.exists()
    assert work(project, bob, 1, HATE)[0].post_id == first.post_id
    assert Label.objects.get().values == HATE
    assert Slot.objects.count() < 200


def test_a_retry_adds_nothing_and_a_second_tab_corrects():
    project, _, (ann,) = campaign(3, 1)
    lease = take(project, ann)
    assert give(project, ann, lease, HATE, "same") == give(project, ann, lease, HATE, "same")
    assert Revision.objects.count() == 1
    give(project, ann, lease, HARMLESS)
    assert (Annotation.objects.get().answers, Revision.objects.count()) == (HARMLESS, 2)


def test_a_skip_frees_the_slot_even_for_someone_who_has_passed_it():
    project, _, (ann, bob) = campaign(3, 2, overlap=1)
    skipped = take(project, ann)
    work(project, bob, 1)
    pass_on(project, ann, skipped)
    assert take(project, bob).post_id == skipped.post_id
    assert skipped.post_id not in [lease.post_id for lease in work(project, ann)]


def test_an_abandoned_lease_returns_to_the_pool_and_its_late_answer_is_refused():
    project, _, (ann, bob) = campaign(1, 2, overlap=1)
    abandoned = take(project, ann)
    assert take(project, bob) == Stop.EMPTY
    expire_leases()
    assert take(project, bob) == abandoned
    with pytest.raises(SlotLost):
        give(project, ann, abandoned)


def test_a_late_answer_counts_while_nobody_has_taken_the_slot():
    project, _, (ann,) = campaign(1, 1)
    lease = take(project, ann)
    expire_leases()
    assert Annotation.objects.get(pk=give(project, ann, lease)).post_id == lease.post_id


def test_imported_judgements_count_towards_the_overlap_and_gold_posts_come_last():
    project, posts, (ann, bob) = campaign(4, 2)
    vote(project, "rater 1", {posts[0]: HATE, posts[1]: HATE})
    vote(project, "rater 2", {posts[0]: HATE})
    set_gold(project, {posts[2]: HATE})
    served = [lease.post_id for lease in work(project, ann)]
    assert (set(served[:2]), served[2:]) == ({posts[1].pk, posts[3].pk}, [posts[2].pk])
    assert {lease.post_id for lease in work(project, bob)} == {posts[2].pk, posts[3].pk}


def test_posts_that_arrive_later_are_served():
    project, _, (ann,) = campaign(5, 1)
    work(project, ann)
    later = make_posts(project, 5)
    assert {lease.post_id for lease in work(project, ann)} == {post.pk for post in later}


def test_a_ranking_orders_training_posts_and_leaves_the_rest_to_chance():
    project, posts, (ann,) = campaign(300, 1, overlap=1)
    work(project, ann, 1)
    by_lottery = [post.pk for post in sorted(posts, key=lambda post: post.lottery)]
    set_ranking(project, by_lottery[::-1], name="model", parameters={})
    served = [lease.post_id for lease in work(project, ann, 50)]
    training = [pk for pk in by_lottery[::-1] if project.posts.get(pk=pk).split == "train"]
    assert [pk for pk in served if pk in training[:30]] == training[:30]
    assert [pk for pk in served if pk not in training[:30]] == by_lottery[1:21]


def test_a_batch_goes_before_the_pool_and_a_paused_one_waits():
    project, posts, (ann,) = campaign(100, 1, overlap=1, serve_pool=False)
    make_batch(project, posts[:3], paused=True)
    make_batch(project, posts[50:53])
    assert [lease.post_id for lease in work(project, ann)] == [post.pk for post in posts[50:53]]


STEPS = st.lists(
    st.tuples(st.sampled_from(["take", "answer", "skip", "expire", "rank"]), st.integers(0, 3)), max_size=40
)


@settings(max_examples=25)
@given(STEPS)
def test_no_sequence_of_steps_passes_the_overlap_or_loses_an_answer(steps):
    with transaction.atomic():
        project, posts, people = campaign(4, 4)
        tabs, acknowledged = {}, set()
        for action, person in steps:
            user, lease = people[person], tabs.get(person)
            if action == "expire":
                expire_leases()
            elif action == "rank":
                set_ranking(project, [post.pk for post in posts[person:]], name="model", parameters={})
            elif action == "take" or not isinstance(lease, Lease):
                tabs[person] = take(project, user)
            elif action == "skip":
                pass_on(project, user, lease)
            else:
                try:
                    acknowledged.add(give(project, user, lease))
                except SlotLost:
                    tabs.pop(person)
            taken = [
                *project.annotations.values_list("post"),
                *project.slots.filter(state="leased").values_list("post"),
            ]
            assert max(Counter(taken).values(), default=0) <= 2
        assert set(project.annotations.filter(round=1).values_list("pk", flat=True)) == acknowledged
        transaction.set_rollback(True)


@pytest.mark.django_db(transaction=True)
def test_32_annotators_at_once_give_every_post_exactly_its_overlap():
    project, posts, people = campaign(120, 32, overlap=3)

    def annotate(user):
        try:
            return len(work(project, user))
        finally:
            connection.close()

    with ThreadPoolExecutor(32) as threads:
        acknowledged = sum(threads.map(annotate, people))
    assert acknowledged == 360
    assert Counter(project.annotations.values_list("post", flat=True)) == {post.pk: 3 for post in posts}
    assert project.labels.count() == 120
