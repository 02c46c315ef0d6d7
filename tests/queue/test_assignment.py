import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.core.assignment import Plan
from annotation.models import Label
from annotation.people.services import change_role, set_workload
from annotation.queue.marking import marks
from annotation.queue.serving import Stop
from tests.queue.support import HARMLESS, HATE, give, make_batch, pass_on, take, work
from tests.support import make_member, make_posts, make_project, set_gold

pytestmark = pytest.mark.django_db


def people(project, count):
    return [make_member(project, "annotator", f"a{n}") for n in range(count)]


def test_a_ten_annotator_campaign_has_a_tenth_self_pairs_and_even_overlaps():
    project = make_project("imsypp", overlap=2, serve_pool=False)
    team = people(project, 10)
    make_batch(project, make_posts(project, 500), team, self_share=0.1)
    rng, working = random.Random(0), dict(zip(team, range(1, 11), strict=True))
    while working:
        (user,) = rng.choices(list(working), working.values())
        if not work(project, user, 10, {"type": 0}):
            del working[user]
    judges = defaultdict(list)
    for post, annotator in project.annotations.values_list("post", "annotator"):
        judges[post].append(annotator)
    pairs = Counter(tuple(sorted(pair)) for pair in judges.values())
    assert [len(pair) for pair in judges.values()] == [2] * 500
    assert [count for (one, other), count in pairs.items() if one == other] == [5] * 10
    assert [count for (one, other), count in pairs.items() if one != other] == [10] * 45
    assert project.annotations.filter(round=2).count() == 50
    assert project.labels.count() == 500


@given(st.integers(2, 12), st.integers(1, 600), st.sampled_from([0, 0.1, 0.25]))
def test_pairs_stay_even_wherever_the_batch_is_cut_off(size, posts, self_share):
    plan = Plan(2, team=tuple(range(1, size + 1)), self_share=self_share)
    dealt = Counter(tuple(plan.judges(position)) for position in range(posts))
    counts = [dealt[pair] for pair in plan.groups]
    assert max(counts) - min(counts) <= 1
    assert abs(posts - sum(counts) - self_share * posts) < 1


def test_a_repeat_comes_much_later():
    project = make_project(overlap=2)
    team = people(project, 2)
    make_batch(project, make_posts(project, 150), team, self_share=0.1)
    served = [lease.post_id for lease in work(project, team[0], 130)]
    gaps = [served.index(post, first + 1) - first for first, post in enumerate(served) if post in served[first + 1 :]]
    assert gaps and min(gaps) > 100


def test_overlap_on_a_share_of_the_posts():
    project = make_project(overlap=2, overlap_share=0.2)
    make_posts(project, 20)
    assert [len(work(project, user)) for user in people(project, 2)] == [20, 4]
    assert project.labels.count() == 20


def test_quota_and_daily_cap_stop_the_queue():
    project = make_project(daily_cap=5)
    make_posts(project, 20)
    ann, bob = people(project, 2)
    set_workload(project.annotators.get(user=ann), quota=2, stage="new")
    assert (len(work(project, ann)), take(project, ann)) == (2, Stop.QUOTA)
    assert (len(work(project, bob)), take(project, bob)) == (5, Stop.DAILY_CAP)


def test_what_was_dealt_to_someone_who_leaves_goes_to_the_others():
    project = make_project(overlap=2, serve_pool=False)
    ann, bob, leaver = team = people(project, 3)
    make_batch(project, make_posts(project, 12), team)
    work(project, ann)
    change_role(project.members.get(user=leaver), None)
    work(project, bob), work(project, ann)
    assert project.labels.count() == 12


def test_a_tie_gets_one_further_opinion_and_is_a_tie_until_then():
    project = make_project(overlap=2, break_ties=True)
    make_posts(project, 1)
    ann, bob, cy, di = people(project, 4)
    work(project, ann, answers=HATE), work(project, bob, answers=HARMLESS)
    assert Label.objects.get().tied == ["hate"]
    assert [len(work(project, user, answers=HATE)) for user in (ann, cy, di)] == [0, 1, 0]
    assert Label.objects.get().values == HATE


@pytest.fixture
def with_exercises():
    project = make_project(pass_mark=0.75)
    posts = make_posts(project, 20)
    set_gold(project, dict.fromkeys(posts[:6], HATE))
    make_batch(project, posts[:2], purpose="training")
    make_batch(project, posts[2:6], purpose="qualification")
    return project


@pytest.mark.parametrize(("right", "passes"), [(3, True), (2, False)])
def test_newcomers_train_and_must_pass_the_test(with_exercises, right, passes):
    project, (ann,) = with_exercises, people(with_exercises, 1)
    leases = work(project, ann, 2 + right, HATE) + work(project, ann, 4 - right, HARMLESS)
    assert [lease.purpose for lease in leases] == ["training"] * 2 + ["qualification"] * 4
    assert (take(project, ann) != Stop.FAILED) == passes
    assert marks(project)[project.annotators.get().pk] == {"training": (2, 2), "qualification": (right, 4)}
    assert not project.labels.filter(disputed=True).exists()


def test_the_test_cannot_be_skipped_but_can_be_retaken(with_exercises):
    project, (ann,) = with_exercises, people(with_exercises, 1)
    for _ in range(6):
        pass_on(project, ann, take(project, ann))
    assert take(project, ann) == Stop.FAILED
    set_workload(project.annotators.get(), quota=None, stage="new")
    assert len(work(project, ann, 7, HATE)) == 7


def test_hidden_checks_come_at_their_share_and_are_no_votes():
    project = make_project(check_share=0.2)
    posts = make_posts(project, 200)
    set_gold(project, dict.fromkeys(posts[:60], HATE))
    make_batch(project, posts[:60], purpose="check")
    (ann,) = people(project, 1)
    for _ in range(100):
        give(project, ann, take(project, ann))
    right, checks = marks(project)[project.annotators.get().pk]["check"]
    assert right == 0 and 8 <= checks <= 32
    assert not project.labels.filter(disputed=True).exists()
