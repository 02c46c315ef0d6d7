"""Looks at each part that the workbench needs, and says what it finds."""

import logging
import shutil
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotation.failures import explain
from annotation.jobs.services import live_queues
from models_app.ml.catalogue.common import DEFAULT_ENCODER

LOW_DISK_BYTES = 2 * 10**9
Finding = tuple[bool, str]


def database() -> Finding:
    executor = MigrationExecutor(connection)
    name = f"{connection.display_name} {'.'.join(map(str, connection.get_database_version()))}"
    waiting = executor.migration_plan(executor.loader.graph.leaf_nodes())
    return True, f"{name}, {'to be set up or upgraded by the next command' if waiting else 'up to date'}."


def workers() -> Finding:
    if settings.REDIS_URL:
        import django_rq

        django_rq.get_connection().ping()
    alive = live_queues() if "annotation_worker" in connection.introspection.table_names() else set()
    if missing := [queue for queue in settings.JOB_QUEUES if queue not in alive]:
        return False, f"No worker is running for: {', '.join(missing)}. `workbench serve` starts them."
    return True, f"Every queue has a worker, on {'Redis' if settings.REDIS_URL else 'the database'}."


def device() -> Finding:
    from models_app.ml.neural.devices import best_device, scoring_precision

    found = best_device()
    return True, f"Models run on {found.type}, and score in {scoring_precision(found)}."


def disk() -> Finding:
    free = shutil.disk_usage(settings.WORKBENCH_HOME).free
    return free > LOW_DISK_BYTES, f"{free / 1e9:.1f} GB free at {settings.WORKBENCH_HOME}."


def storage() -> Finding:
    default_storage.delete(default_storage.save("doctor", ContentFile(b"A test of writing.")))
    return True, f"The S3 bucket {settings.S3_BUCKET} can be written to."


def models() -> Finding:
    from huggingface_hub import try_to_load_from_cache

    if isinstance(try_to_load_from_cache(DEFAULT_ENCODER, "model.safetensors"), str):
        return True, f"The default encoder, {DEFAULT_ENCODER}, is on this machine."
    return True, f"The default encoder, {DEFAULT_ENCODER}, will be downloaded (1.1 GB) when it is first needed."


def examine(*, with_device: bool) -> dict[str, dict[str, Any]]:
    """Asking for the device loads torch, which a web process never does."""
    findings, in_bucket = {}, bool(settings.S3_BUCKET)
    parts: list[Callable[[], Finding]] = [
        database,
        workers,
        *[device] * with_device,
        disk,
        *[storage] * in_bucket,
        models,
    ]
    for part in parts:
        try:
            ok, detail = part()
        except Exception as error:
            logging.exception("The check of the %s failed", part.__name__)
            ok, detail = False, explain(error)
        findings[part.__name__] = {"ok": ok, "detail": detail}
    return findings
