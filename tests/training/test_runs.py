import errno
import io
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation import events
from annotation.core.errors import UserError
from annotation.jobs.services import SILENCE, fail_silent_jobs, retry_job
from annotation.models import Job
from models_app.ml import estimator
from models_app.ml.registry import load_estimator
from models_app.predictions import active_run, published
from models_app.training import artifacts, lifecycle, scoring, services
from models_app.training.plan import Plan
from tests.support import make_posts, make_run
from tests.training.support import WORDS, fill, ids, one_helper_dies_and_one_works, train


@pytest.fixture(autouse=True)
def labels(project):
    return fill(project, 90)


@pytest.fixture
def chunks(monkeypatch):
    """The size of each chunk that is scored. The one whose number is `chunks.failing` runs out of memory."""
    sizes, convert = type("Sizes", (list,), {"failing": None})(), scoring.as_predictions

    def counting(run, post_ids, *rest):
        if len(sizes) == sizes.failing:
            sizes.failing = None
            raise MemoryError
        sizes.append(len(post_ids))
        return convert(run, post_ids, *rest)

    monkeypatch.setattr(scoring, "CHUNK", 20)
    monkeypatch.setattr(scoring, "as_predictions", counting)
    return sizes


def test_rolling_back_walks_back_through_the_promotions(project):
    first, second, third = (train(project, recipe="majority") for _ in range(3))
    assert active_run(project) == first
    lifecycle.promote(second), lifecycle.promote(third)
    with pytest.raises(UserError, match="is the active model"):
        lifecycle.delete_run(third)
    assert [lifecycle.roll_back(project) for _ in range(3)] == [second, first, None]
    assert active_run(project) is None


def test_only_a_run_with_a_model_can_be_promoted(project, labels):
    for run in (make_run(project, "outside", labels), train(project, folds=2)):
        with pytest.raises(UserError, match="has no model"):
            lifecycle.promote(run)


def test_deleting_a_large_run_withdraws_it_at_once_and_frees_its_files(project, run_jobs, monkeypatch):
    kept, run = train(project), train(project)
    folder = artifacts.model_folder(run)
    monkeypatch.setattr(lifecycle, "DELETE_BATCH", 7)
    assert lifecycle.start_deleting(run)
    assert list(published(project)) == [kept]
    run_jobs()
    assert (list(project.runs.all()), folder.exists()) == ([kept], False)
    assert scoring.Scorer(kept).predict(["expel the vermin"])[0].label == 1


def test_a_full_disk_leaves_no_half_run_and_the_command_resumes_by_name(project, monkeypatch):
    earlier = train(project)

    def full(folder, state):
        (folder / "state.json").write_text("{")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="disk is full"):
        patch.setattr(estimator, "write_state", full)
        train(project, "second")
    failed = project.runs.get(name="second")
    assert (failed.published, failed.artifact, failed.job.state) == (None, "", "failed")
    assert not artifacts.local_folder(artifacts.storage_name(failed)).exists()
    assert active_run(project) == earlier
    assert train(project, "second").pk == failed.pk


def test_scoring_resumes_where_it_stopped_without_training_again(project, run_jobs, chunks, fits):
    run, chunks.failing = services.start_training(project, Plan(**WORDS)), 2
    with pytest.raises(MemoryError):
        run_jobs()
    assert (run.predictions.count(), published(project).count()) == (40, 0)
    retry_job(run.job)
    run_jobs()
    assert (chunks, len(fits), published(project).get().training.scored) == ([20, 20, 20, 20, 10], 1, 90)
    make_posts(project, 3)
    services.start_scoring(published(project).get())
    run_jobs()
    assert (chunks[5:], run.predictions.count()) == ([3], 93)


def test_workers_share_the_shards_and_a_dead_one_loses_nothing(project, run_jobs, chunks, monkeypatch):
    monkeypatch.setattr(scoring, "SHARD_POSTS", 30)
    run = services.start_training(project, Plan(**WORDS))
    helped = one_helper_dies_and_one_works(monkeypatch)
    run_jobs()
    assert helped == [{"summary": "Shards done: 2."}]
    assert (sum(chunks), run.predictions.count(), project.shards.count()) == (90, 90, 0)
    assert list(project.jobs.values_list("state", flat=True)) == [Job.State.DONE] * 3


def test_another_machine_fetches_the_model_from_a_remote_storage(project, monkeypatch, settings, tmp_path):
    settings.CACHE_FOLDER = tmp_path / "cache"
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    run = train(project)
    shutil.rmtree(settings.CACHE_FOLDER)
    post = project.posts.filter(split="test").first()
    assert scoring.Scorer(run).predict([post.text])[0].score == pytest.approx(run.predictions.get(post=post).score)
    artifacts.delete_files(run.artifact)
    with pytest.raises(UserError, match="missing from the storage"):
        scoring.Scorer(run)


@pytest.mark.parametrize(("scores", "pools"), [(100, 0), (0, 1)])
def test_old_runs_keep_only_the_scores_of_labelled_posts(project, monkeypatch, scores, pools):
    make_posts(project, 5)
    monkeypatch.setattr(lifecycle, "KEPT_SCORES", scores)
    monkeypatch.setattr(lifecycle, "KEPT_POOLS", pools)
    runs = [train(project, recipe="majority") for _ in range(3)]
    assert [run.predictions.count() for run in runs] == [95, 90, 95]


def test_a_machine_drops_its_copies_of_models_that_were_deleted_elsewhere(project, settings, tmp_path):
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "django.core.files.storage.InMemoryStorage"}}
    settings.CACHE_FOLDER = tmp_path / "trainer"
    first, gone, last = (train(project, recipe="majority") for _ in range(3))
    settings.CACHE_FOLDER = tmp_path / "other"
    kept, dropped = map(artifacts.model_folder, (first, gone))
    gone.delete()
    artifacts.model_folder(last)
    assert (kept.is_dir(), dropped.is_dir()) == (True, False)


def test_the_download_holds_a_working_model_its_card_and_its_labels(project, client_as, tmp_path):
    run = train(project, "<b>mine</b>")
    response = client_as(project, "researcher").get(reverse("download_run", args=[project.pk, run.pk]))
    zipfile.ZipFile(io.BytesIO(b"".join(response.streaming_content))).extractall(tmp_path / "unpacked")
    assert load_estimator(tmp_path / "unpacked").predict_proba(["expel the vermin"])[0, 1] > run.threshold
    card = (tmp_path / "unpacked/README.md").read_text()
    assert card.startswith(r"# \<b\>mine")
    assert f"on {run.metrics['test']['n']} test posts" in card
    assert len((tmp_path / "unpacked/labels.csv").read_text().splitlines()) == 1 + 90 - len(ids(project, split="test"))


def test_redefining_a_field_makes_its_trained_runs_stale_but_not_one_that_still_waits(project, labels, run_jobs):
    trained, outside = train(project), make_run(project, "outside", labels)
    waiting = services.start_training(project, Plan(**WORDS))
    events.labels_redefined.send(None, project=project, fields=["hate"])
    run_jobs()
    assert dict(project.runs.values_list("pk", "stale")) == {trained.pk: True, outside.pk: False, waiting.pk: False}


KILLED_WHILE_SAVING = """
import django, os, signal
from django.core.management import call_command
from models_app.ml import estimator

write_state = estimator.write_state
estimator.write_state = lambda *arguments: (write_state(*arguments), os.kill(os.getpid(), signal.SIGKILL))
os.environ["DJANGO_SETTINGS_MODULE"] = "workbench.settings"
django.setup()
call_command("train", "binary project", "--recipe=majority")
"""


@pytest.mark.django_db(transaction=True)
def test_a_killed_training_is_never_used_and_trying_again_finishes_it(project, run_jobs, settings):
    settings.MEDIA_ROOT = settings.WORKBENCH_HOME / "files"
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING], cwd=Path(__file__).parents[2])
    run = project.runs.get()
    assert child.returncode == -signal.SIGKILL
    assert any(artifacts.local_folder(artifacts.storage_name(run)).iterdir())
    assert (run.artifact, published(project).count(), active_run(project)) == ("", 0, None)
    project.jobs.update(heartbeat=timezone.now() - 2 * SILENCE)
    fail_silent_jobs()
    retry_job(run.job)
    run_jobs()
    assert active_run(project).predictions.count() == 90
    assert scoring.Scorer(active_run(project)).predict(["anything"])
