"""A backup always holds its database as SQLite. This moves the rows between such a file and the live database."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from workbench.database import copy_sqlite

SNAPSHOT = "snapshot"
# `migrate` fills the search index again, in the form that its database needs.
REBUILT = {"annotation.SearchText"}


def take_snapshot(path: Path) -> None:
    """The database as it stood at one moment, while people go on working."""
    if connection.vendor == "sqlite":
        copy_sqlite(path)
        return
    migrate_file(path)
    with opened(path), transaction.atomic():
        sql.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        replace_rows(DEFAULT_DB_ALIAS, SNAPSHOT)


def load_snapshot(path: Path) -> None:
    """Replaces the live database in one transaction."""
    if connection.vendor == "sqlite":
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as snapshot:
            snapshot.backup(connection.connection)
    else:
        with opened(path):
            replace_rows(SNAPSHOT, DEFAULT_DB_ALIAS)
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    sql.refresh_statistics()


def bring_up_to_date(path: Path) -> None:
    with closing(sqlite3.connect(path)) as snapshot:
        applied = set(snapshot.execute("SELECT app, name FROM django_migrations"))
    known = set(MigrationLoader(None).disk_migrations)
    if any(app in {name for name, _ in known} for app, _ in applied - known):
        raise UserError("This backup comes from a newer version of the workbench. Upgrade first.")
    if known - applied:
        migrate_file(path)


def migrate_file(path: Path) -> None:
    """In a process of its own, since migrations and their hooks work on the default database."""
    environment = os.environ | {"DATABASE_URL": f"sqlite:///{path}"}
    subprocess.run([sys.executable, "-m", "workbench", "migrate", "--verbosity=0"], env=environment, check=True)


@contextmanager
def opened(path: Path) -> Iterator[None]:
    configured = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[SNAPSHOT] = connections.configure_settings(configured)[DEFAULT_DB_ALIAS]
    try:
        yield
    finally:
        connections[SNAPSHOT].close()
        del connections[SNAPSHOT], connections.settings[SNAPSHOT]


def replace_rows(source: str, target: str) -> None:
    database = connections[target]
    # django-rq has a model with no table.
    models = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
    with transaction.atomic(target), database.cursor() as cursor:
        for statement in database.ops.sql_flush(no_style(), [model._meta.db_table for model in models]):
            cursor.execute(statement)
        for model in models:
            if model._meta.label not in REBUILT:
                copy_rows(model, source, target)
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def copy_rows(model: type[Model], source: str, target: str) -> None:
    database, fields = connections[target], model._meta.concrete_fields
    rows = model._base_manager.using(source).values_list(*(field.attname for field in fields)).iterator()
    for chunk in chunked(rows):
        values = [
            [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)] for row in chunk
        ]
        sql.insert_rows(model, [str(field.column) for field in fields], values, using=target)
