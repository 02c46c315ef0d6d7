"""The full-text index: FTS5 on SQLite, a GIN index on PostgreSQL."""

from collections.abc import Sequence

from django.db import connection, transaction
from django.db.models import Q
from django.db.models.expressions import RawSQL

from annotation import sql
from annotation.browse.models import SearchText
from annotation.browse.words import Phrase, parse_query, words_of
from annotation.core.chunks import chunked

VECTOR = "array_to_tsvector(string_to_array(words, ' '))"
POSTGRESQL_INDEX = f"CREATE INDEX IF NOT EXISTS annotation_search ON annotation_searchtext USING gin (({VECTOR}))"
SQLITE_INDEX = """
    CREATE VIRTUAL TABLE IF NOT EXISTS annotation_search USING fts5(
        words, content=annotation_searchtext, content_rowid=post_id, tokenize=ascii, columnsize=0
    )
"""
# Fewer and larger segments, merged less often: a third off the cost of indexing an import.
SQLITE_SETTINGS = {"hashsize": 16 * 2**20, "automerge": 16, "crisismerge": 64}
# There is no such trigger for new rows: with one, FTS5 writes its index out after every row.
SQLITE_TRIGGER = """
    CREATE TRIGGER IF NOT EXISTS annotation_search_delete AFTER DELETE ON annotation_searchtext BEGIN
        INSERT INTO annotation_search (annotation_search, rowid, words) VALUES ('delete', old.post_id, old.words);
    END
"""


def install_index() -> None:
    """Safe to run after every migration. It also takes in any post that the index lacks."""
    if SearchText._meta.db_table not in connection.introspection.table_names():
        return
    if connection.vendor == "postgresql":
        sql.execute(POSTGRESQL_INDEX)
    elif not sql.rows("SELECT 1 FROM sqlite_master WHERE name = 'annotation_search_delete'"):
        # A migration that rebuilds a table drops its trigger, and may have changed its rows.
        with transaction.atomic():
            sql.execute(SQLITE_INDEX)
            sql.execute(SQLITE_TRIGGER)
            for setting in SQLITE_SETTINGS.items():
                sql.execute("INSERT INTO annotation_search (annotation_search, rank) VALUES (%s, %s)", setting)
            sql.execute("INSERT INTO annotation_search (annotation_search) VALUES ('rebuild')")
    missing = "SELECT id FROM annotation_post WHERE NOT EXISTS (SELECT 1 FROM annotation_searchtext WHERE post_id = id)"
    index_posts([pk for (pk,) in sql.rows(missing)])


def index_posts(post_ids: Sequence[int]) -> None:
    for ids in chunked(post_ids, 10_000):
        listed = ", ".join(map(str, ids))
        with transaction.atomic(savepoint=False):
            texts = sql.rows(f"SELECT id, text FROM annotation_post WHERE id IN ({listed})")
            sql.insert_rows(SearchText, ["post_id", "words"], [(pk, words_of(text)) for pk, text in texts])
            if connection.vendor == "sqlite":
                sql.execute(
                    "INSERT INTO annotation_search (rowid, words)"
                    f" SELECT post_id, words FROM annotation_searchtext WHERE post_id IN ({listed})"
                )


def matching(query: str, below: int = sql.MAX_INTEGER) -> Q:
    """The condition on posts that a search stands for. The index is read only up to the post id `below`."""
    requirements = parse_query(query)
    indexed = [wanted for wanted in requirements if not wanted.signs and not wanted.negated]
    condition = holding([wanted.phrases for wanted in indexed], below) if indexed else Q()
    for wanted in requirements:
        if wanted not in indexed:
            either = holding([wanted.phrases], below) if wanted.phrases else Q()
            for sign in wanted.signs:
                either |= Q(text__contains=sign)
            condition &= ~either if wanted.negated else either
    return condition


def holding(groups: Sequence[Sequence[Phrase]], below: int) -> Q:
    """Posts with a phrase of every group. Words hold no punctuation, so they need no escaping in either syntax."""
    if connection.vendor == "sqlite":
        match = " AND ".join(f"({' OR '.join(map(fts_phrase, group))})" for group in groups)
        found = "SELECT rowid FROM annotation_search WHERE annotation_search MATCH %s AND rowid < %s"
        return Q(pk__in=RawSQL(found, [match, below]))
    tests = [[postgresql_test(phrase) for phrase in group] for group in groups]
    where = " AND ".join(f"({' OR '.join(test for test, _ in group)})" for group in tests)
    params = [param for group in tests for _, values in group for param in values]
    found = f"SELECT post_id FROM annotation_searchtext WHERE {where} AND post_id < %s"
    return Q(pk__in=RawSQL(found, [*params, below]))


def fts_phrase(phrase: Phrase) -> str:
    return f'"{phrase.words}"' + "*" * phrase.prefix


def postgresql_test(phrase: Phrase) -> tuple[str, list[str]]:
    """The index finds the words, and a pattern checks that they stand together."""
    words = phrase.words.split()
    query = " & ".join(f"'{word}'" for word in words) + ":*" * phrase.prefix
    if len(words) == 1:
        return f"{VECTOR} @@ %s::tsquery", [query]
    together = f"% {phrase.words}{'' if phrase.prefix else ' '}%"
    return f"({VECTOR} @@ %s::tsquery AND ' ' || words || ' ' LIKE %s)", [query, together]
