from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import binomtest

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from annotation.core.splits import TEST
from annotation.models import Label
from annotation.posts import delete_posts
from models_app.training.lifecycle import promote
from models_app.training.scoring import Scorer, score_pool
from moderation import cases, measures
from moderation.models import Case, ScoreTally, Setup
from moderation.setup import flagger, urgent_pattern
from moderation.thresholds import MIN_FLAGS, Evidence, Scored, choose, collect, outcome, set_goal
from tests.moderation.support import HARMLESS, HATEFUL, configure, rule, screened
from tests.support import make_posts
from tests.training.support import fill, train

POSTS = st.lists(st.tuples(st.integers(0, 20), st.booleans()), min_size=8, max_size=60)


@given(POSTS, st.sampled_from(["precision", "recall", "workload"]), st.integers(1, 100))
def test_a_threshold_meets_its_goal_and_gives_up_least(posts, goal, wanted):
    scores, hateful = np.array([score / 20 for score, _ in posts]), np.array([hate for _, hate in posts])
    assume(hateful.any())
    scored = Scored(scores, list(range(len(posts))))
    evidence = Evidence(scored, hateful, 0, scored, daily_posts=100, audit_share=0)

    def meets(threshold):
        flags, found = (scores >= threshold).sum(), hateful[scores >= threshold].sum()
        return {
            "precision": flags >= MIN_FLAGS and 100 * found >= wanted * flags,
            "recall": 100 * found >= wanted * hateful.sum(),
            "workload": 100 * (flags / len(scores)) <= wanted,
        }[goal]

    if not (possible := [threshold for threshold in scores if meets(threshold)]):
        with pytest.raises(UserError):
            choose(evidence, goal, wanted)
        return
    chosen = choose(evidence, goal, wanted)
    assert meets(chosen)
    if goal == "recall":
        assert chosen == max(possible)
    else:
        assert outcome(evidence, chosen).recall.value == pytest.approx((scores[hateful] >= min(possible)).mean())


def test_the_goal_is_tried_then_adopted_and_follows_a_promotion(
    moderated, client_as, run_jobs, django_capture_on_commit_callbacks
):
    fill(moderated)
    promote(train(moderated))
    admin, url = client_as(moderated, "admin"), reverse("threshold", args=[moderated.pk])
    own, goal = flagger(moderated).threshold, {"goal": "recall", "wanted": 50}
    tried = admin.get(url, goal).context["shown"]
    assert 0.5 <= tried.recall.value < 0.7 and tried.recall.ci and flagger(moderated).threshold == own
    admin.post(url, goal)
    assert flagger(moderated).threshold == tried.threshold > own

    for label in Label.objects.filter(post__split=TEST):
        Label.objects.filter(pk=label.pk).update(values={"hate": 1 - label.values["hate"]})
    run = flagger(moderated).run
    assert set_goal(run, collect(moderated, run_id=run.pk), "recall", 50, None) == tried.threshold

    newer = train(moderated, recipe="ngram")
    with django_capture_on_commit_callbacks(execute=True):
        promote(newer)
    assert flagger(moderated).threshold == newer.threshold
    run_jobs()
    assert 0.5 <= admin.get(url).context["shown"].recall.value < 0.7


def test_labelled_posts_alone_give_no_workload(moderated, client_as):
    make_posts(moderated, [f"{HARMLESS} {n}" for n in range(60)])
    promote(run := train(moderated, score_pool=False))
    admin, url = client_as(moderated, "admin"), reverse("threshold", args=[moderated.pk])
    page = admin.get(url, {"goal": "workload", "wanted": 100})
    assert page.context["shown"].workload.value is None and page.context["shown"].recall.value
    assert b"The workload is unknown" in page.content
    score_pool(Scorer(run), Silent())
    assert admin.get(url).context["shown"].workload.value


def test_misses_have_the_exact_binomial_interval():
    figure = measures.missed_share([(0.02, False, index < 3) for index in range(40)])
    assert (figure.value, figure.n) == (pytest.approx(3 / 40), 40)
    assert figure.ci == pytest.approx(tuple(binomtest(3, 40).proportion_ci()))


def test_reported_checks_that_are_decided_first_do_not_inflate_the_misses():
    reported, waiting = [(0.1, True, True)] * 10, [(0.1, False, None)] * 81
    assert measures.missed_share(reported + waiting).value is None
    assert measures.missed_share(reported + waiting + [(0.1, False, False)] * 9).value == pytest.approx(0.1)


def test_the_dashboard_counts_what_happened(moderated, client_as):
    configure(moderated, audit_share=1)
    flags = screened(moderated, [f"{HATEFUL} {n}" for n in range(5)])
    checks = screened(moderated, [f"{HARMLESS} {n}" for n in range(4)])
    Case.objects.update(opened=timezone.now() - timedelta(hours=2))
    first, second = (client_as(moderated, "moderator", name) for name in "ab")
    for case in [*flags[:4], checks[0]]:
        rule(first, case)
    rule(first, checks[1], "keep", "no-breach")
    cases.appeal(moderated, flags[0].pk, statement="")
    rule(second, flags[0], "keep", "no-breach")

    shown = first.get(reverse("moderation", args=[moderated.pk])).context
    decisions = shown["decisions"]
    assert shown["backlog"]["all"] == 3
    assert (decisions.count, decisions.overturned_flags.value, decisions.changed_on_appeal.value) == (6, 0.25, 1)
    assert decisions.median_wait == pytest.approx(7200, rel=0.1)
    assert (shown["misses"].unflagged, shown["misses"].posts.value) == (4, 2)


def test_drift_compares_the_last_week_with_the_days_before(moderated):
    screened(moderated, [f"{HARMLESS} {n}" for n in range(200)])
    assert measures.drift(moderated).index is None
    ScoreTally.objects.update(day=timezone.now().date() - timedelta(days=10))
    screened(moderated, [f"{HARMLESS} {n}" for n in range(200)])
    assert measures.drift(moderated).size == "small"
    screened(moderated, [f"{HATEFUL} {n}" for n in range(100)])
    assert measures.drift(moderated).size == "large"


def test_posts_that_are_undone_or_erased_leave_the_dashboard(moderated):
    def figures():
        drift = measures.drift(moderated)
        return measures.misses(moderated).unflagged, drift.recent.tolist(), drift.days

    empty, start = figures(), moderated.posts.latest("pk").pk
    screened(moderated, [HARMLESS, HATEFUL])
    before, middle = figures(), moderated.posts.latest("pk").pk
    screened(moderated, [HARMLESS, f"{HARMLESS}!", HATEFUL])
    for after, expected in ((middle, before), (start, empty)):
        delete_posts(moderated, moderated.posts.filter(pk__gt=after).values_list("pk", flat=True))
        assert figures() == expected


def test_urgent_words_are_words_and_not_patterns():
    pattern = urgent_pattern(Setup(urgent_words="kill*, hang them\n(a+)+, *"))
    assert [bool(pattern.search(text)) for text in ("KILLING", "hang them!", "skill", "aaa")] == [1, 1, 0, 0]
    assert not urgent_pattern(Setup(urgent_words="")).search("anything")


def test_policies_can_be_added_and_retired_but_not_all(project, client_as):
    admin, url = client_as(project, "admin"), reverse("policies", args=[project.pk])
    formset = admin.get(url).context["formset"]
    fields = [field for form in [formset.management_form, *formset] for field in form]
    sent = {field.html_name: field.value() for field in fields if field.value() not in (None, False)}
    new = {"policies-7-name": "Doxxing", "policies-7-code": "doxxing", "policies-7-kind": "other"}
    assert b"at least one" in admin.post(url, sent | {f"policies-{n}-retired": "on" for n in (4, 5, 6)}).content
    assert admin.post(url, sent | new | {"policies-7-code": "hate"}).status_code == 200
    admin.post(url, sent | new | {"policies-3-retired": "on"})
    offered = admin.post(reverse("review", args=[project.pk]), follow=True).context["breaches"]
    assert [policy.code for policy in offered] == ["hate", "threat", "harassment", "doxxing"]
