"""Plain SQL for the few paths where the ORM's overhead is most of the cost."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from typing import Any

import orjson
from django.db import OperationalError, connection, connections, transaction
from django.db.models import Model

MAX_INTEGER = 2**63 - 1


class TooSlow(Exception):
    pass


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


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """For reading only. The database gives up a query that runs past the limit, and `TooSlow` is raised."""
    deadline = time.monotonic() + seconds

    def with_time_left(run: Callable[..., Any], *query: Any) -> Any:
        # PostgreSQL limits each statement by itself, and cannot stop one while it compiles it.
        left = max(1, math.ceil(1000 * (deadline - time.monotonic())))
        connection.connection.execute(f"SET LOCAL statement_timeout = {left}; SET LOCAL jit = off")
        return run(*query)

    connection.ensure_connection()
    with ExitStack() as undo:
        if connection.vendor == "sqlite":
            connection.connection.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            undo.callback(connection.connection.set_progress_handler, None, 0)
        else:
            # Rolling back takes the settings away again.
            undo.enter_context(transaction.atomic())
            undo.callback(transaction.set_rollback, True)
            undo.enter_context(connection.execute_wrapper(with_time_left))
        try:
            yield
        except OperationalError as error:
            if time.monotonic() < deadline:
                raise
            raise TooSlow from error


def refresh_statistics(*only: type[Model]) -> None:
    """After a bulk load. Until then PostgreSQL plans for tables as they were, which can make a query take minutes."""
    # Statistics outlive a rollback, so inside a transaction they could describe rows that never exist.
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        execute(f"ANALYZE {', '.join(model._meta.db_table for model in only)}")
