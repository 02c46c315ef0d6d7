"""Embeds posts in shards. Each host has a cache of its own, so a shard's vectors travel as a file in the storage."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from uuid import uuid4
from zipfile import BadZipFile

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.models import Post, Project
from annotation.storage import derived_folder, stored_files
from models_app.ml import anchors
from models_app.ml.data import Context
from models_app.ml.embedder import Embedder
from models_app.sharding.services import Doer, Work, lead

SHARD_POSTS = 1000


def folder_of(project_id: int) -> str:
    return f"{derived_folder(project_id)}/embeddings"


class SharedVectors:
    """This host's cache of one encoder's vectors, with all that other hosts have stored for the project."""

    def __init__(self, project_id: int, embedder: Embedder, purpose: str = "") -> None:
        self.embedder, self.cache, self.purpose = embedder, embedder.cache_in(settings.CACHE_FOLDER), purpose
        self.folder = f"{folder_of(project_id)}/{self.cache.path.stem}"

    def fetch(self) -> None:
        for name in set(stored_files(self.folder)) - self.cache.packs():
            # A file may be half written, or have been replaced since it was listed.
            with suppress(FileNotFoundError, BadZipFile), default_storage.open(name) as file:
                self.cache.unpack(name, file.read())

    def embed(self, texts: Sequence[str]) -> None:
        self.embedder.embed(texts, Context(cache=settings.CACHE_FOLDER), progress=False)
        default_storage.save(f"{self.folder}/{self.purpose}-{uuid4().hex}.npz", ContentFile(self.cache.pack(texts)))

    def embed_shard(self, post_ids: list[int]) -> Iterator[None]:
        self.embed(list(Post.objects.filter(pk__in=post_ids).values_list("text", flat=True)))
        yield


def shard_embedder(project_id: int, model: str, max_length: int, purpose: str) -> Doer:
    vectors = SharedVectors(project_id, Embedder(model, max_length), purpose)
    vectors.fetch()
    return vectors.embed_shard


def embed_posts(project: Project, embedder: Embedder, post_ids: list[int], reporter: Reporter, *, purpose: str) -> None:
    """No text that any host has embedded for the project is embedded again, so that starting again resumes.

    The files replace those of the last time with this purpose.
    """
    earlier = [name for name in stored_files(folder_of(project.pk)) if f"/{purpose}-" in name]
    parts = list(chunked(post_ids, SHARD_POSTS))
    reporter.progress(0, 0, f"Loading {embedder.model}")
    vectors = SharedVectors(project.pk, embedder, purpose)
    vectors.fetch()
    vectors.embed(anchors.TEXTS)
    arguments = [project.pk, embedder.model, embedder.max_length, purpose]
    work = Work(project.pk, "Help embed posts", f"{__name__}.shard_embedder", arguments)
    lead(work, parts, vectors.embed_shard, lambda done: reporter.progress(done, len(parts), "Embedding posts"))
    for name in earlier:
        default_storage.delete(name)
