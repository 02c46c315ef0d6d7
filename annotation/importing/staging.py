"""Reads and checks a whole file before anything is stored, keeping its entries in a temporary file meanwhile."""

import pickle
from array import array
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import IO

import orjson

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.importing.entries import Entry, EntryReader, same_text_key
from annotation.importing.labels import UnknownLabel, likely_code
from annotation.importing.ledger import Claims, Repeats
from annotation.importing.plan import Plan
from annotation.importing.reading.table import Row, Table
from annotation.importing.times import Undecided
from annotation.importing.values import CellError, label_key

BATCH_ROWS = 4000
MAX_UNKNOWN_VALUES = 40


class UnknownLabels(UserError):
    """`values` is {field: [values that fit no option]}, for the page on which they are mapped."""

    def __init__(self, message: str, values: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.values = values


class Stage:
    def __init__(self, table: Table, plan: Plan, spool: IO[bytes]) -> None:
        self.table, self.plan, self.spool = table, plan, spool
        self.reader = EntryReader(plan)
        self.has_ids = "id" in plan.mapping.columns
        # With no ids and a row a post, no two rows speak of one post.
        self.may_repeat = self.has_ids or not plan.row_per_post
        self.size = 0
        self.empty_rows = array("I")
        self.runs: dict[str, str] = {}
        # Runs that give probabilities, so that their 0 and 1 are probabilities too.
        self.scoring: set[str] = set()
        self.unknown: dict[str, dict[str, str]] = defaultdict(dict)
        self.first_unknown = ""
        self.texts, self.golds, self.forecasts = Claims(), Claims(), Claims()
        self.judges = array("q")

    def __len__(self) -> int:
        return self.size

    def where(self, row: int, role: str = "") -> str:
        column = self.plan.mapping.columns.get(role)
        return f"{self.table.unit} {row}" + (f", column “{column}”" if column else "")

    def fill(self, reporter: Reporter) -> None:
        for rows in chunked(self.table.rows, BATCH_ROWS):
            entries = [entry for row in rows if (entry := self._read(row)) is not None]
            for entry in entries:
                self._note(entry)
            self.size += len(entries)
            pickle.dump(entries, self.spool, pickle.HIGHEST_PROTOCOL)
            reporter.progress(min(self.table.share_read(), 1) * 25, 100, f"Checking the file: {len(self):,} rows")
        self._refuse_unknown_labels()
        if self.empty_rows and not len(self):
            raise UserError(
                f"No row has a text: “{self.reader.essential}” is empty throughout. Is it the right column?"
            )
        self._refuse_contradictions()
        try:
            self.date_order = self.reader.times.order()
        except CellError as error:
            raise UserError(f"Column “{self.plan.mapping.columns['time']}”: {error}.") from None
        self.occurrence = Repeats.of(self.texts.keys).occurrence
        self.rounds = Repeats.of(self.judges).occurrence
        # Storing needs the memory more.
        del self.texts, self.golds, self.forecasts, self.judges

    def _read(self, row: Row) -> Entry | None:
        try:
            entry = self.reader.read(*row)
        except CellError as error:
            message = f"{self.where(row[0])}, column “{self.reader.column}”: {error}."
            if not isinstance(error, UnknownLabel):
                self._refuse_unknown_labels()
                raise UserError(message) from None
            # Read on, so that the user can map all such values at once.
            self.first_unknown = self.first_unknown or message
            self.unknown[error.field].setdefault(label_key(error.value), error.value)
            if len(self.unknown[error.field]) >= MAX_UNKNOWN_VALUES:
                self._refuse_unknown_labels()
            return None
        if entry is None:
            self.empty_rows.append(row[0])
        return entry

    def _note(self, entry: Entry) -> None:
        post = entry.post
        text = same_text_key(post["text"])
        key = hash((post["domain"], post["external_id"] if self.has_ids else text))
        self.texts.add(entry.row, key, hash(text))
        for forecast in entry.forecasts:
            if self.runs.setdefault(forecast.run, forecast.field) != forecast.field:
                raise UserError(f"{self.where(entry.row)}: the run “{forecast.run}” predicts two fields.")
            if forecast.score is not None:
                self.scoring.add(forecast.run)
            if self.may_repeat:
                self.forecasts.add(entry.row, hash((key, forecast.run)), hash(repr(forecast)))
        if self.may_repeat and entry.gold:
            self.golds.add(entry.row, key, hash(orjson.dumps(entry.gold)))
        if self.may_repeat and entry.judgements:
            self.judges.extend(hash((key, j.person, j.answers == {})) for j in entry.judgements)

    def _refuse_unknown_labels(self) -> None:
        if not self.unknown:
            return
        values = {field: list(found.values()) for field, found in self.unknown.items()}
        pairs = [
            f"{value[:60]}={likely_code(self.plan.scheme.field(field), value) or 'CODE'}"
            for field in values
            for value in values[field]
        ]
        example = ",".join(pairs[:12]) + ",…" * (len(pairs) > 12)
        raise UnknownLabels(f"{self.first_unknown} Say what such values mean, as in --map '{example}'.", values)

    def _refuse_contradictions(self) -> None:
        unit = self.table.unit.lower()
        if rows := self.texts.first_conflict():
            raise UserError(
                f"{self.where(rows[1], 'id')}: {unit} {rows[0]} has the same id and a different text. "
                "Choose a column that tells posts apart, or import without ids (--id '')."
            )
        for claims, what in ((self.golds, "gold labels"), (self.forecasts, "predictions")):
            if rows := claims.first_conflict():
                raise UserError(f"{self.where(rows[1])}: {unit} {rows[0]} gives the same post different {what}.")

    def batches(self) -> Iterator[list[Entry]]:
        """The entries again, now with what only the whole file could tell: ids, date order and rounds."""
        end = self.spool.seek(0, 2)
        self.spool.seek(0)
        done = judged = 0
        while self.spool.tell() < end:
            entries: list[Entry] = pickle.load(self.spool)
            if not self.has_ids:
                self._give_ids(entries, done)
            if self.reader.times.first_undecided:
                self._settle_times(entries)
            judged = self._give_rounds(entries, judged)
            done += len(entries)
            yield entries

    def _give_ids(self, entries: list[Entry], done: int) -> None:
        for entry, occurrence in zip(entries, self.occurrence[done : done + len(entries)].tolist(), strict=True):
            digest = blake2b(same_text_key(entry.post["text"]).encode(), digest_size=8).hexdigest()
            entry.post["external_id"] = f"{digest}-{1 if self.may_repeat else occurrence}"

    def _settle_times(self, entries: list[Entry]) -> None:
        for entry in entries:
            if isinstance(time := entry.post["time"], Undecided):
                entry.post["time"] = time.readings[self.date_order]

    def _give_rounds(self, entries: list[Entry], judged: int) -> int:
        for entry in entries:
            for place, judgement in enumerate(entry.judgements):
                if not judgement.round:
                    nth = int(self.rounds[judged]) if self.may_repeat else 1
                    entry.judgements[place] = judgement._replace(round=nth)
                judged += 1
        return judged
