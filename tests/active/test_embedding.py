"""Embedding on hosts that share the database and the storage, but no cache."""

import io
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import override_settings

from annotation.core.progress import Silent
from annotation.jobs.services import retry_job
from annotation.storage import stored_files
from models_app.active import embedding, setup, starting
from models_app.active.ordering import order_queue
from models_app.ml import anchors
from models_app.ml.embedder import Embedder
from models_app.ml.embedding_cache import EmbeddingCache
from tests.active.support import labelled_forum
from tests.ml_support import tiny_encoder  # noqa: F401
from tests.training.support import one_helper_dies_and_one_works
from workbench.backup.services import write_backup


@pytest.fixture
def on_host(tmp_path):
    return lambda name: override_settings(CACHE_FOLDER=tmp_path / name)


@pytest.fixture(autouse=True)
def computed(project, tiny_encoder, monkeypatch):  # noqa: F811
    """Every text that the encoder has read, on any host."""
    labelled_forum(project)
    texts, write = [], EmbeddingCache.write
    monkeypatch.setattr(setup, "embedder_of", lambda project: Embedder(tiny_encoder, 32))
    monkeypatch.setattr(embedding, "SHARD_POSTS", 20)
    monkeypatch.setattr(EmbeddingCache, "write", lambda own, new, *rest: texts.extend(new) or write(own, new, *rest))
    return texts


def test_hosts_share_the_pool_and_a_third_ranks_with_their_vectors(project, run_jobs, on_host, computed, monkeypatch):
    helped = one_helper_dies_and_one_works(monkeypatch, lambda: on_host("helper"))
    starting.start_embedding(project, None)
    with on_host("leader"):
        run_jobs()
    assert helped[0]["summary"] != "Shards done: 0." and len(computed) == len(set(computed))
    computed.clear()
    with on_host("third"):
        assert order_queue(project, Silent()).ranker == "embeddings"
    assert computed == []


def test_another_host_resumes_past_a_half_written_file(project, run_jobs, on_host, computed, monkeypatch):
    job, save = starting.start_embedding(project, None), default_storage.save

    def dying(name, content):
        if len(list(stored_files())) < 3:
            return save(name, content)
        save(name, ContentFile(content.read()[:-100]))
        raise MemoryError

    with on_host("first"), monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(default_storage, "save", dying)
        run_jobs()
    stored, earlier_files = set(computed[: len(anchors.TEXTS) + 30]), set(stored_files())
    computed.clear()
    retry_job(job)
    with on_host("second"):
        run_jobs()
    assert computed and not stored & set(computed) and not earlier_files & set(stored_files())
    assert setup.last_round(project).ranker == "embeddings"


@pytest.mark.sqlite
@pytest.mark.django_db(transaction=True)
def test_a_backup_leaves_the_vectors_out(project, run_jobs, on_host):
    starting.start_embedding(project, None)
    with on_host("only"):
        run_jobs()
    write_backup(backup := io.BytesIO())
    assert list(stored_files()) and zipfile.ZipFile(backup).namelist() == ["workbench.sqlite3"]
