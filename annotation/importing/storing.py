"""Stores the gold labels and judgements of a batch of entries, beside whatever their posts have already."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from django.db import connection
from django.utils import timezone

from annotation import sql
from annotation.core.errors import UserError
from annotation.importing.entries import Answers, Entry, Judgement
from annotation.importing.models import Change, Import
from annotation.importing.raters import Raters
from annotation.importing.staging import Stage
from annotation.labels import refresh_labels
from annotation.models import Annotation, Gold, Revision, Skip
from annotation.posts import storable
from annotation.queue.refitting import drop_surplus_slots

ANNOTATION_COLUMNS = [
    *("project_id", "post_id", "annotator_id", "round", "purpose"),
    *("answers", "blind_answers", "seconds", "origin", "created"),
]


class StoredAnnotation(NamedTuple):
    pk: int
    answers: Answers | None
    blind_answers: Answers | None
    origin: str


@dataclass
class Differences:
    """What a batch adds to what is stored."""

    # Post: its gold as it was, and as it will be.
    gold: dict[int, tuple[Answers | None, Answers]] = field(default_factory=dict)
    added: list[tuple[int, Judgement]] = field(default_factory=list)
    revised: list[tuple[int, Judgement, StoredAnnotation]] = field(default_factory=list)
    skips: set[tuple[int, str]] = field(default_factory=set)
    # Posts of which the file gives a label that is stored already.
    repeated: set[int] = field(default_factory=set)


def _select(columns: str, table: str, post_ids: Iterable[int]) -> list[tuple[Any, ...]]:
    ids = list(set(post_ids))
    return sql.rows(f"SELECT post_id, {columns} FROM {table} WHERE post_id IN ({sql.marks(ids)})", ids) if ids else []


def _loads(text: str | None) -> Any:
    return None if text is None else orjson.loads(text)


def add_metadata(record: Import, entries: list[tuple[int, Entry]]) -> int:
    """Gives stored posts the metadata columns that they lack. Returns how many posts got any."""
    given = {pk: entry.post["meta"] for pk, entry in reversed(entries) if entry.post["meta"]}
    stored = record.project.posts.filter(pk__in=given).exclude(origin=record.origin).values_list("pk", "meta")
    lacking = {pk: meta for pk, meta in stored if given[pk].keys() - meta.keys()}
    for pk, meta in lacking.items():
        merged = {storable(name): storable(value) for name, value in given[pk].items()} | meta
        sql.execute("UPDATE annotation_post SET meta = %s WHERE id = %s", [sql.as_json(merged), pk])
    Change.objects.bulk_create(
        Change(source=record, post_id=pk, kind=Change.Kind.METADATA, before={"meta": meta})
        for pk, meta in lacking.items()
    )
    return len(lacking)


class LabelStore:
    def __init__(self, record: Import, stage: Stage) -> None:
        self.record, self.stage, self.project = record, stage, record.project
        self.scheme, self.replace = stage.plan.scheme, stage.plan.mapping.replace
        self.raters = Raters(self.project, bool(stage.plan.own_export))

    def compare(self, entries: list[tuple[int, Entry]], fresh: set[int]) -> Differences:
        """Raises where the file contradicts what is stored. `fresh` posts were made just now and have nothing."""
        golds = _select("answers", "annotation_gold", (pk for pk, e in entries if e.gold and pk not in fresh))
        gold = {pk: _loads(answers) for pk, answers in golds}
        judged = [pk for pk, entry in entries if entry.judgements and pk not in fresh]
        skips = set(_select("annotator_id", "annotation_skip", judged))
        annotations = {
            (pk, person, round): StoredAnnotation(own_id, _loads(answers), _loads(blind), origin)
            for pk, person, round, own_id, answers, blind, origin in _select(
                "annotator_id, round, id, answers, blind_answers, origin", "annotation_annotation", judged
            )
        }
        found = Differences()
        for pk, entry in entries:
            if entry.gold and (merged := self._merged(entry, "the gold label", gold.get(pk), entry.gold)):
                found.gold[pk] = gold.get(pk), merged
            elif entry.gold:
                found.repeated.add(pk)
            for judgement in entry.judgements:
                person = self.raters.find(judgement.person)
                if judgement.answers == {}:
                    if (pk, person) not in skips:
                        found.skips.add((pk, judgement.person))
                elif not (stored := annotations.get((pk, person, judgement.round))):
                    found.added.append((pk, judgement))
                elif revised := self._revised(entry, judgement, stored):
                    found.revised.append((pk, revised, stored))
                else:
                    found.repeated.add(pk)
        return found

    def _merged(self, entry: Entry, what: str, stored: Answers | None, given: Answers) -> Answers | None:
        """The stored answers with the given ones added; None if that changes nothing."""
        if not stored:
            return given
        if stored == given:
            return None
        known = stored | self.scheme.values(stored)
        news = {name: answer for name, answer in given.items() if known.get(name) != answer}
        if not self.replace and (name := next((name for name in news if name in known), None)):
            raise self._conflict(entry, f"{what} for {name} is {given[name]} here, but {known[name]} in the project")
        return stored | news if news else None

    def _revised(self, entry: Entry, judgement: Judgement, stored: StoredAnnotation) -> Judgement | None:
        what = f"the answer of {judgement.person}"
        if stored.answers is None or judgement.answers is None:
            if stored.answers == judgement.answers:
                return None
            if not self.replace:
                raise self._conflict(entry, f"{what} is “not applicable” in only one of the file and the project")
            answers = judgement.answers
        elif not (answers := self._merged(entry, what, stored.answers, judgement.answers)):
            return None
        if not stored.origin:
            raise UserError(f"{self.stage.where(entry.row)}: {what} was given in the app, and no file may change it.")
        blind = judgement.blind_answers if self.stage.plan.own_export else answers
        return judgement._replace(answers=answers, blind_answers=blind)

    def _conflict(self, entry: Entry, cause: str) -> UserError:
        return UserError(
            f"{self.stage.where(entry.row)}: {cause}. If the file is right, let it replace stored labels (--replace)."
        )

    def save(self, entries: list[tuple[int, Entry]], fresh: set[int]) -> Differences:
        """Call inside the transaction that holds the project's lock."""
        found = self.compare(entries, fresh)
        self._save_gold(found)
        self._save_annotations(found)
        now = sql.as_time(timezone.now())
        skips = [(pk, self.raters.get(person), now) for pk, person in found.skips]
        sql.insert_rows(Skip, ["post_id", "annotator_id", "created"], skips)
        self._log_changes(found, fresh)
        voted = {pk for pk, _ in found.added}
        drop_surplus_slots(self.project, voted - fresh)
        refresh_labels(self.project, {*found.gold, *voted, *(pk for pk, _, _ in found.revised)})
        return found

    def _save_gold(self, found: Differences) -> None:
        sql.insert_rows(
            Gold,
            ["post_id", "project_id", "answers"],
            [(pk, self.project.pk, sql.as_json(answers)) for pk, (_, answers) in found.gold.items()],
            "ON CONFLICT (post_id) DO UPDATE SET answers = excluded.answers",
        )

    def _save_annotations(self, found: Differences) -> None:
        if not (found.added or found.revised):
            return
        now, origin = sql.as_time(timezone.now()), self.record.origin
        latest = Annotation.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
        rows = [
            (
                *(self.project.pk, pk, self.raters.get(j.person), j.round, Annotation.Purpose.REGULAR.value),
                *(sql.as_json(j.answers), sql.as_json(j.blind_answers), j.seconds, origin),
                sql.as_time(j.created) if j.created else now,
            )
            for pk, j in found.added
        ]
        sql.insert_rows(Annotation, ANNOTATION_COLUMNS, rows)
        self._add_revisions("id > %s AND origin = %s", [latest, origin])
        for _, judgement, stored in found.revised:
            sql.execute(
                "UPDATE annotation_annotation SET answers = %s, blind_answers = %s WHERE id = %s",
                [sql.as_json(judgement.answers), sql.as_json(judgement.blind_answers), stored.pk],
            )
        if revised := [stored.pk for *_, stored in found.revised]:
            self._add_revisions(f"id IN ({', '.join(map(str, revised))})", [])

    def _add_revisions(self, condition: str, params: list[Any]) -> None:
        version = Revision._meta.get_field("scheme_version").get_db_prep_save(
            self.project.scheme_version_id, connection
        )
        sql.execute(
            "INSERT INTO annotation_revision"
            " (annotation_id, answers, scheme_version_id, blind, seconds, suggestion, created)"
            " SELECT id, answers, %s, COALESCE(answers = blind_answers, answers IS NULL), seconds, '', created"
            f" FROM annotation_annotation WHERE {condition}",
            [version, *params],
        )

    def _log_changes(self, found: Differences, fresh: set[int]) -> None:
        """New annotations need no entry, since each names its origin; nor does the gold label of a post that is new."""
        person = self.raters.get
        changes = [
            *((pk, Change.Kind.REPEAT, None, 1, None) for pk in found.repeated),
            *((pk, Change.Kind.GOLD, None, 1, was and {"answers": was}) for pk, (was, _) in found.gold.items()),
            *((pk, Change.Kind.SKIP, person(name), 1, None) for pk, name in found.skips),
            *(
                (pk, Change.Kind.ANNOTATION, person(j.person), j.round, {"answers": was[1], "blind_answers": was[2]})
                for pk, j, was in found.revised
            ),
        ]
        sql.insert_rows(
            Change,
            ["source_id", "post_id", "kind", "annotator_id", "round", "before"],
            [
                (self.record.pk, pk, kind.value, *who, sql.as_json(was))
                for pk, kind, *who, was in changes
                if pk not in fresh or kind == Change.Kind.SKIP
            ],
        )
