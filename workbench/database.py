"""Brings the database up to date before any command uses it."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from annotation import sql

MIGRATION_LOCK = 20_230_614


def migrate_if_needed() -> None:
    with FileLock(settings.WORKBENCH_HOME / "migrate.lock", mode=0o600):
        if connection.vendor == "postgresql":
            # Other hosts may be starting too. Closing the connection gives the lock back.
            sql.rows("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if executor.loader.applied_migrations and connection.vendor == "sqlite":
                copy = settings.WORKBENCH_HOME / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
                copy_sqlite(copy)
                print(f"Upgrading the database. The old one is kept as {copy}.", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        connection.close()


def copy_sqlite(target: Path) -> None:
    """Only the backup API copies a live database safely."""
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
