"""Turns a row of cells into a post with its gold labels, judgements and predictions."""

import unicodedata
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, NamedTuple

import orjson

from annotation.core.scheme import Field
from annotation.core.spreadsheet import unguard
from annotation.importing.labels import FAILED, NON_ANSWERS, NOT_APPLICABLE, REFUSED, SKIP, Answer, LabelReader
from annotation.importing.layout import META_PREFIX
from annotation.importing.plan import Plan
from annotation.importing.times import TimeColumn
from annotation.importing.values import (
    CellError,
    clean_text,
    is_missing,
    read_amount,
    read_count,
    read_flag,
    read_id,
    read_name,
    read_split,
)

Answers = dict[str, Any]
SCORE_THRESHOLD = 0.5


class Judgement(NamedTuple):
    person: str
    # None is "not applicable", and no answers at all is a skip.
    answers: Answers | None
    blind_answers: Answers | None
    seconds: float | None = None
    created: datetime | None = None
    # 0 until the whole file has been read, unless the file states it.
    round: int = 0


class Forecast(NamedTuple):
    run: str
    field: str
    label: int | None
    score: float | None = None
    probabilities: list[float] | None = None
    outcome: str = "labelled"


class Entry(NamedTuple):
    row: int
    # The arguments of `NewPost`.
    post: dict[str, Any]
    gold: Answers
    judgements: list[Judgement]
    forecasts: list[Forecast]


def same_text_key(text: str) -> str:
    """Saving a file again may change its line ends, spaces and accents' encoding. It is still the same text."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text.strip())


def _json(kind: type, cell: str) -> Any:
    try:
        value = orjson.loads(cell) if cell.strip() else None
    except orjson.JSONDecodeError:
        value = cell
    if value is not None and not isinstance(value, kind):
        raise CellError(f"“{cell[:80]}” is not a JSON {'list' if kind is list else 'object'}")
    return value


def _optional_name(cell: str) -> str:
    return "" if is_missing(cell) else read_name(cell)


class EntryReader:
    """When `read` raises a `CellError`, `column` is where."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.scheme, self.roles = plan, plan.scheme, plan.mapping.columns
        self.place = {name: place for place, name in enumerate(plan.columns)}
        self.times = TimeColumn(plan.mapping.date_order)
        self.column = ""
        # A row without this says nothing. A file of labels alone has no text.
        self.essential = self.roles.get("text") or self.roles["id"]
        name = lru_cache(1000)(read_name if plan.own_export else _optional_name)
        readers: dict[str, tuple[str, Callable[[str], Any]]] = {
            "id": ("external_id", read_id),
            "text": ("text", clean_text),
            "thread": ("thread", name),
            "domain": ("domain", name),
            "subforum": ("subforum", name),
            "author": ("author", name),
            "time": ("time", self.times.read),
            "split": ("split", lru_cache(100)(read_split)),
            "position": ("position", read_count),
            "url": ("url", clean_text),
            "quote": ("quoted", clean_text),
        }
        self.parts = [(c, self.place[c], *readers[role]) for role, c in self.roles.items() if role in readers]
        self.blank = {"external_id": "", "text": "", "domain": read_name(plan.mapping.domain_name)}
        prefix = META_PREFIX if plan.own_export else ""
        self.metadata = [(name.removeprefix(prefix), self.place[name]) for name in plan.metadata]
        self.gold, self.raters, self.answers, self.predictions = (
            [(label, plan.readers[label.field]) for label in plan.labels(kind)]
            for kind in ("gold", "rater", "answer", "prediction")
        )
        self._reduced: dict[bytes, Answers] = {}

    def read(self, row: int, cells: list[str]) -> Entry | None:
        """None for a row with no text."""
        if self.plan.guarded:
            cells = list(map(unguard, cells))
        self.cells = cells
        if not cells[self.place[self.essential]].strip("\0").strip():
            return None
        post: dict[str, Any] = dict(self.blank)
        for self.column, place, name, read in self.parts:  # noqa: B020
            post[name] = read(cells[place])
        post["meta"] = {name: cell for name, place in self.metadata if (cell := cells[place])}
        if not (self.plan.mapping.labels or self.plan.own_export):
            return Entry(row, post, {}, [], [])
        return Entry(row, post, self._gold(), self._judgements(), self._forecasts())

    def _cell(self, column: str, read: Callable[[str], Any]) -> Any:
        self.column = column
        return read(self.cells[self.place[column]])

    def _role(self, role: str, read: Callable[[str], Any]) -> Any:
        return self._cell(self.roles[role], read) if role in self.roles else None

    def _read_answers(self, columns: list[tuple[Any, LabelReader]]) -> tuple[Answers, set[str]]:
        """The answers in these columns, and what was said instead of one."""
        answers, instead = {}, set()
        for label, reader in columns:
            answer: Answer = self._cell(label.column, reader.read)
            if isinstance(answer, str) and reader.field.type != "text":
                instead.add(answer)
            elif answer is not None:
                answers[label.field] = answer
        return self._without_derived(answers), instead

    def _without_derived(self, answers: Answers) -> Answers:
        """A derived value that the rule gives anyway is left to the rule, so that it follows when the rule changes."""
        if len(answers) < 2 or not any(rule.name in answers for rule in self.scheme.rules):
            return answers
        key = orjson.dumps(answers)
        if key not in self._reduced:
            if len(self._reduced) > 10_000:
                self._reduced.clear()
            given = {name: verdict.value for name, verdict in self.scheme.verdicts(answers).items()}
            self._reduced[key] = {name: answer for name, answer in answers.items() if given.get(name) != answer}
        return self._reduced[key]

    def _gold(self) -> Answers:
        answers, _ = self._read_answers(self.gold)
        if answers and self.plan.own_export == "labels":
            # The rule must not settle a tied derived label from the other fields' majorities.
            tied = self._cell("tied", str.split)
            for rule in self.scheme.rules:
                if rule.name in tied and self.scheme.verdicts(answers)[rule.name].value is not None:
                    answers = {name: answer for name, answer in answers.items() if name not in rule.inputs}
        return answers

    def _judgements(self) -> list[Judgement]:
        found = []
        for rater in self.raters:
            if self.cells[self.place[rater[0].column]]:
                found.append(_judgement(rater[0].column, *self._read_answers([rater])))
        if self.answers:
            found.append(self._annotation())
        return [judgement for judgement in found if judgement]

    def _annotation(self) -> Judgement | None:
        answers, instead = self._read_answers(self.answers)
        own = self.plan.own_export == "annotations"
        if self._role("skipped", read_flag):
            answers, instead = {}, {SKIP}
        if own and self._cell("not_applicable", read_flag):
            instead.add(NOT_APPLICABLE)
        seconds = self._role("seconds", read_amount)
        judgement = _judgement(self._role("annotator", read_name), answers, instead)
        if not judgement:
            return None
        if not judgement.person:
            raise CellError("the row has answers but no annotator")
        if not own:
            return judgement._replace(seconds=seconds)
        blind = judgement.answers if self._cell("blind", read_flag) else self._cell("blind_answers", self._blind)
        created = self._cell("annotated", TimeColumn("ymd").read)
        return Judgement(judgement.person, judgement.answers, blind, seconds, created, self._cell("round", _round))

    def _blind(self, cell: str) -> Answers | None:
        answers = {name: answer for name, answer in (_json(dict, cell) or {}).items() if name in self.scheme.by_name}
        if not all(self.scheme.by_name[name].accepts(answer) for name, answer in answers.items()):
            raise CellError("the answers do not fit the scheme")
        return answers or None

    def _forecasts(self) -> list[Forecast]:
        found = [
            _forecast(label.run or label.column, label.field, value)
            for label, reader in self.predictions
            if (value := self._cell(label.column, reader.read_prediction)) not in (None, SKIP, NOT_APPLICABLE)
        ]
        return [*found, self._own_forecast()] if self.plan.own_export == "predictions" else found

    def _own_forecast(self) -> Forecast:
        field: Field = self._cell("field", self._predicted_field)
        if field.name not in self.plan.readers:
            self.plan.readers[field.name] = LabelReader(field, self.plan.mapping.values_for(field.name))
        label = self._cell("label", self.plan.readers[field.name].read)
        run, outcome = self._cell("run", read_name), self._cell("outcome", str.strip)
        if label is None or label in NON_ANSWERS:
            return Forecast(run, field.name, None, outcome=outcome if outcome in (REFUSED, "not_asked") else FAILED)
        probabilities = self._cell("probabilities", partial(_json, list))
        if probabilities and [type(p) in (int, float) for p in probabilities] != [True] * len(field.codes):
            raise CellError(f"{field.name} needs {len(field.codes)} probabilities")
        return Forecast(run, field.name, label, self._cell("score", partial(read_amount, most=1)), probabilities)

    def _predicted_field(self, cell: str) -> Field:
        field = self.scheme.by_name.get(cell)
        if not field or field.type in ("text", "multiple"):
            raise CellError(f"the scheme has no single-choice field “{cell[:80]}”")
        return field


def _round(cell: str) -> int:
    return read_count(cell, most=30_000) or 1


def _judgement(person: str, answers: Answers, instead: set[str]) -> Judgement | None:
    if answers:
        return Judgement(person, answers, answers)
    if NOT_APPLICABLE in instead:
        return Judgement(person, None, None)
    return Judgement(person, {}, None) if instead else None


def _forecast(run: str, field: str, value: int | float | str) -> Forecast:
    if isinstance(value, str):
        return Forecast(run, field, None, outcome=value)
    if isinstance(value, float):
        return Forecast(run, field, int(value >= SCORE_THRESHOLD), value)
    return Forecast(run, field, value)
