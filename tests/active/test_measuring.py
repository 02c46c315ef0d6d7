import numpy as np
import pytest
from django.urls import reverse

from annotation.core.bootstrap import Figure
from annotation.core.errors import UserError
from annotation.core.progress import Silent
from annotation.models import Revision
from models_app.active import anchoring, display
from models_app.active.curve import curve_of
from models_app.active.models import Learning
from models_app.ml import simulation
from models_app.ml.quick_model import Described, fit_quick_model, from_embeddings
from tests.active.support import forum, labelled_forum
from tests.support import command, vote


def rare_positives(size, seed):
    rng = np.random.default_rng(seed)
    labels = (np.arange(size) % 25 == 0).astype(int)
    return rng.normal(size=(size, 40)) + 0.45 * labels[:, None], labels


@pytest.fixture(scope="module")
def replay():
    (pool, labels), (test, test_labels) = rare_positives(3000, 0), rare_positives(3000, 1)
    described = from_embeddings(np.vstack([pool, test]).astype(np.float16), 3000)
    return simulation.Replay(described[:3000], labels, described[3000:], test_labels)


def test_the_default_strategy_finds_more_positives_and_a_better_model_than_random(replay):
    own, other = (
        simulation.mean_curve([simulation.simulate(replay, name, 210, 25, seed) for seed in range(3)])[-1]
        for name in (Learning().strategy, "random")
    )
    assert own["labels"] == other["labels"] == 210
    assert own["positives"] > 3 * other["positives"]
    assert own["average_precision"] > other["average_precision"] + 0.05


def test_thinning_drops_only_positives(replay):
    thinned = replay.thinned(0.02, seed=0)
    assert thinned.labels.mean() == pytest.approx(0.02, abs=0.001)
    assert (thinned.labels == 0).sum() == (replay.labels == 0).sum()
    with pytest.raises(UserError, match="cannot be thinned"):
        replay.thinned(0.5, seed=0)


def test_the_prior_ranks_with_no_labels_and_labels_can_overrule_it():
    prior = np.tile(np.float32([1, -1]), 50)
    posts = Described(np.tile(np.eye(2, dtype=np.float32), (50, 1)), prior)
    before = fit_quick_model(posts[:0], np.zeros(0, int), 2).predict_proba(posts)[:, 1]
    after = fit_quick_model(posts, (prior < 0).astype(int), 2).predict_proba(posts)[:, 1]
    assert before[0] > before[1]
    assert after[0] < 0.5 < after[1]


def test_simulate_repeats_with_its_seed_and_changes_nothing(project):
    labelled_forum(project)
    result = command("simulate", project.name, "--strategy", "uncertainty", "--budget", 55, "--seed", 3)
    assert [point["labels"] for point in result["curve"]] == [25, 50, 55]
    assert set(result["curve"][-1]) == {"labels", "positives", "average_precision"}
    assert result["curve"][-1]["average_precision"] > 0.9
    assert result == command("simulate", project.name, "--strategy", "uncertainty", "--budget", 55, "--seed", 3)
    whole = command("simulate", project.name, "--strategy", "random", "--budget", 10**6)["curve"][-1]
    assert (whole["labels"], whole["positives"]) == (60, 15)
    assert not project.batches.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "needs training posts of two classes"),
        (("--strategy", "best"), "The strategies: mixed"),
        (("--budget", 0), "1 or more"),
        (("--strategy", "disagreement"), "Ask an LLM first"),
    ],
)
def test_simulate_says_what_is_missing(project, options, message):
    with pytest.raises(UserError, match=message):
        command("simulate", project.name, *options)


def test_the_simulation_page_plots_the_strategy_against_random(project, client_as, run_jobs):
    labelled_forum(project)
    client, url = client_as(project, "researcher"), reverse("simulation", args=[project.pk])
    trial = {"strategy": "rare", "field": "hate", "features": "auto", "budget": 30, "step": 10, "repeats": 2, "seed": 0}
    client.post(url, trial)
    run_jobs()
    assert [line["name"] for line in client.get(url).context["quality"]["data"]] == ["Rare classes", "Random"]


def test_the_curve_is_judged_on_validation_posts_only(project):
    forum(project, 120, "train", labelled=True)
    forum(project, 40, "test", labelled=True)
    assert "5 validation" in curve_of(project, Silent())["reason"]
    forum(project, 48, "validation", labelled=True)
    last = curve_of(project, Silent())["points"][-1]
    assert (last["labels"], last["average_precision"]["n"]) == (120, 48)


@pytest.mark.parametrize(
    ("interval", "verdict"),
    [((0.01, 0.09), "still help"), ((-0.01, 0.01), "stopped helping"), ((-0.05, 0.08), "not clear"), (None, "early")],
)
def test_the_verdict_on_more_labels_follows_the_interval(interval, verdict):
    assert verdict in display.curve_verdict({"latest": 100, "gain": Figure(0.0, 500, interval).to_json()})


def test_anchoring_compares_first_answers_with_and_without_the_suggestion(project, client_as):
    posts = list(forum(project, 200, "train"))
    agrees = {post: n % 10 < (9 if n < 100 else 5) for n, post in enumerate(posts)}
    vote(project, "ada", {post: {"hate": int(agrees[post])} for post in posts})
    for n, annotation in enumerate(project.annotations.order_by("post")):
        revision = {"annotation": annotation, "scheme_version": project.scheme_version, "suggested": {"hate": 1}}
        Revision.objects.create(**revision, answers=annotation.answers, suggestion="shown" if n < 100 else "withheld")
        Revision.objects.create(**revision, answers={"hate": 0}, suggestion="shown")
    found = anchoring.measure(project)
    assert (found["shown"]["agreement"]["value"], found["withheld"]["agreement"]["n"]) == (0.9, 100)
    assert found["effect"]["value"] == pytest.approx(0.4)
    assert "Suggestions sway" in client_as(project, "researcher").get(reverse("anchoring", args=[project.pk])).text
