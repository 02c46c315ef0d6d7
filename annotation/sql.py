"""Plain SQL for the few paths where the ORM's overhead is most of the cost."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

import orjson
from django.db import connection, connections
from django.db.models import Model

MAX_INTEGER = 2**63 - 1


def rows(query: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> list[tuple[Any, ...]]:
    """JSON columns come back as text on both databases."""
    with connection.cursor() as cursor:
        cursor.execute(query, params)
        return cursor.fetchall()


def execute(query: str, params: Sequence[Any] | Mapping[str, Any] = ()) -> int:
    """Returns the number of rows changed."""
    with connection.cursor() as cursor:
        cursor.execute(query, params)
        return int(cursor.rowcount)


def insert_rows(
    model: type[Model],
    columns: Sequence[str],
    values: Iterable[Sequence[Any]],
    suffix: str = "",
    *,
    using: str = "default",
) -> None:
    """Several times faster than `bulk_create`. Pass JSON through `as_json` and times through `as_time`."""
    names = ", ".join(map(connection.ops.quote_name, columns))
    with connections[using].cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks(columns)}) {suffix}", list(values)
        )


def marks(values: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(values))


def as_json(value: Any) -> str | None:
    return None if value is None else orjson.dumps(value).decode()


def as_time(value: datetime | None) -> Any:
    return connection.ops.adapt_datetimefield_value(value)


def lock(row: Model) -> None:
    """Keeps other transactions that lock this row waiting. On SQLite every transaction already has the only lock."""
    if connection.features.has_select_for_no_key_update:
        rows(f"SELECT 1 FROM {row._meta.db_table} WHERE id = %s FOR NO KEY UPDATE", [row.pk])


def refresh_statistics() -> None:
    """After a bulk load. Until then PostgreSQL plans for tables as they were, which can make a query take minutes."""
    # Statistics outlive a rollback, so inside a transaction they could describe rows that never exist.
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        execute("ANALYZE")
