"""The times of a page's posts. A date that could be read two ways is left out, never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from bs4 import NavigableString, Tag

from crawler.parsing.document import attribute
from crawler.parsing.presets import Preset
from crawler.parsing.text import clean

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
# The usual spellings are read directly: dateparser takes milliseconds a date, more than all else about a post.
DATES = [
    re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)\b"),
    re.compile(r"\b(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})\b"),
    re.compile(rf"\b(?P<month>{'|'.join(MONTHS)})[a-z]* (?P<day>\d\d?), (?P<year>\d{{4}})\b", re.IGNORECASE),
]
EITHER_ORDER = re.compile(r"(?<![\d/.-])(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")
CLOCK = re.compile(r"\b(\d\d?):(\d\d)(?::(\d\d))? ?([ap]m\b)?", re.IGNORECASE)


def written_time(tag: Tag) -> str:
    """The most exact form that an element offers, without the linked names and numbers beside it."""
    exact = attribute(tag, "datetime") or attribute(tag, "data-time")
    if exact or CLOCK.search(attribute(tag, "title")):
        return clean(exact or attribute(tag, "title"))
    words = " ".join(node for node in tag.descendants if type(node) is NavigableString and not _is_linked(node, tag))
    return clean(words.rpartition("»")[2]).strip("#-, ")[:100]


def _is_linked(node: NavigableString, within: Tag) -> bool:
    parent = node.parent
    while parent is not None and parent is not within and parent.name != "a":
        parent = parent.parent
    return parent is not within


def iso_time(text: str) -> datetime | None:
    with suppress(ValueError):
        return _plausible(datetime.fromisoformat(text))
    return None


class TimeReader:
    def __init__(self, preset: Preset, language: str, samples: Iterable[str]) -> None:
        self._language = language[:2].lower()
        self._zone = preset.time_zone
        self._order = preset.date_order or _evident_order(samples)
        self.ambiguous = ""  # An example of a date that was left out.

    def read(self, text: str) -> datetime | None:
        if not any(character.isdigit() for character in text):
            return None
        with suppress(ValueError, OverflowError):
            if text.isdecimal():
                return datetime.fromtimestamp(int(text), UTC) if len(text) in (9, 10) else None
            return iso_time(text) or _plausible(self._spelled(text))
        return None

    def _spelled(self, text: str) -> datetime | None:
        for pattern in DATES:
            if match := pattern.search(text):
                month = match["month"].lower()
                number = MONTHS.index(month) + 1 if month in MONTHS else int(month)
                return _at_clock(int(match["year"]), number, int(match["day"]), text)
        if match := EITHER_ORDER.search(text):
            first, second, year = map(int, match.groups())
            if not self._order and first != second:
                self.ambiguous = match[0]
                return None
            day, month_number = (first, second) if self._order == "DMY" else (second, first)
            year += 0 if year > 99 else 1900 if year >= 90 else 2000
            return _at_clock(year, month_number, day, text)
        now = datetime.now(ZoneInfo(self._zone)).replace(tzinfo=None, second=0, microsecond=0)
        return _in_words(text, self._language, now)


def _evident_order(samples: Iterable[str]) -> str:
    for match in filter(None, map(EITHER_ORDER.search, samples)):
        if max(int(match[1]), int(match[2])) > 12:
            return "DMY" if int(match[1]) > 12 else "MDY"
    return ""


def _at_clock(year: int, month: int, day: int, text: str) -> datetime:
    hour = minute = second = 0
    if clock := CLOCK.search(text):
        hour, minute, second = int(clock[1]), int(clock[2]), int(clock[3] or 0)
        if clock[4]:
            hour = hour % 12 + (12 if clock[4].lower() == "pm" else 0)
    return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001 - the source's zone is added on storing


@lru_cache(maxsize=1024)
def _in_words(text: str, language: str, now: datetime) -> datetime | None:
    """Month names in any language, and relative dates such as "Igår, 23:23"."""
    import dateparser
    from dateparser.data.languages_info import language_order

    languages = [language, "en"] if language in language_order else ["en", "sv", "nl", "de"]
    return dateparser.parse(
        text,
        languages=languages,
        settings={"RELATIVE_BASE": now, "PREFER_DATES_FROM": "past", "REQUIRE_PARTS": ["day", "month"]},
    )


def _plausible(time: datetime | None) -> datetime | None:
    return time if time and 1980 <= time.year <= 2200 else None
