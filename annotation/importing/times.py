"""Times in the spellings that people and programs use. A time without a zone is taken as UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from annotation.importing.values import CellError, is_missing

NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?:[ T,]+(.*))?")
CLOCK = re.compile(r"(?i)(?:kl\.? ?)?(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(\.\d+)?)? ?(?:([ap])\.?m\.?)? ?(.*)")
PLAIN_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
TWITTER = "%a %b %d %H:%M:%S %z %Y"
SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
ORDERS = ("dmy", "mdy", "ymd")


class Undecided(NamedTuple):
    """A date such as 01/02/2024, in each order in which it can be read."""

    readings: dict[str, datetime]


class TimeColumn:
    """Reads one column. Dates such as 01/02/2024 wait until the whole column has shown which order it uses."""

    def __init__(self, stated_order: str = "") -> None:
        self.orders = {stated_order} if stated_order else set(ORDERS)
        self.first_undecided = ""

    def read(self, cell: str) -> datetime | Undecided | None:
        cell = cell.strip()
        try:
            if PLAIN_NUMBER.fullmatch(cell):
                return _from_number(cell)
            return _utc(datetime.fromisoformat(cell))
        except (ValueError, OverflowError):
            pass
        if is_missing(cell):
            return None
        if match := NUMERIC_DATE.fullmatch(cell):
            return self._numeric(match)
        return _from_words(cell)

    def _numeric(self, match: re.Match[str]) -> datetime | Undecided:
        first, separator, second, third, clock = match.groups()
        parts = {"ymd": (first, second, third), "dmy": (third, second, first), "mdy": (third, first, second)}
        if len(first) == 4:
            if time := _build(*parts["ymd"], clock):
                return time
            raise CellError(f"“{match[0]}” is not a date")
        # Left to itself, the column follows custom: the year leads only with dashes, and the month never with dots.
        unusual = {"/": {"ymd"}, ".": {"ymd", "mdy"}, "-": set()}[separator] if len(self.orders) > 1 else set()
        readings = {order: time for order in self.orders - unusual if (time := _build(*parts[order], clock))}
        if not readings:
            order = f" in the order of this column ({' or '.join(sorted(self.orders))})" * (len(self.orders) < 3)
            raise CellError(f"“{match[0]}” is not a date{order}")
        self.orders = set(readings)
        if len(set(readings.values())) == 1:
            return readings.popitem()[1]
        self.first_undecided = self.first_undecided or match[0]
        return Undecided(readings)

    def order(self) -> str:
        """The order that settles every `Undecided`, once all cells are read."""
        if self.first_undecided and len(self.orders) > 1:
            raise CellError(
                f"“{self.first_undecided}” can be read with its day and month in either order, and no date in the "
                f"column settles it. State the date order (--date-order {' or '.join(sorted(self.orders))})"
            )
        return min(self.orders)


def _utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _from_number(cell: str) -> datetime:
    """20240131, a spreadsheet's day number, or Unix time in seconds, milli-, micro- or nanoseconds."""
    number = float(cell.replace(",", "."))
    if len(cell) in (8, 14) and cell.isdecimal():
        return _utc(datetime.fromisoformat(f"{cell[:8]}T{cell[8:] or '00'}"))
    if 20_000 < number < 80_000:
        return SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for scale in (1, 1e3, 1e6, 1e9):
        if 1e8 < number / scale < 5e9:
            return datetime.fromtimestamp(number / scale, UTC)
    raise CellError(f"“{cell}” is not a date")


def _build(year: str, month: str, day: str, clock: str | None) -> datetime | None:
    match = CLOCK.fullmatch(clock or "0:00")
    if not match or len(year) not in (2, 4):
        return None
    hour, minute, second, fraction, half, zone = match.groups("")
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour)
    if len(year) == 2:
        year = ("19" if int(year) >= 69 else "20") + year
    zone = re.sub(r"(?i)^(UTC|GMT)", "", zone)
    try:
        stamp = f"{year}-{month:0>2}-{day:0>2}T{hours:02}:{minute}:{second or '00'}{fraction}{zone}"
        return _utc(datetime.fromisoformat(stamp))
    except (ValueError, OverflowError):
        return None


@cache
def _word_parser() -> Any:
    from dateparser.date import DateDataParser

    # "Yesterday" means nothing in a file, and a missing day or year is not filled in from today's date.
    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": "UTC"}
    return DateDataParser(languages=["en", "sv", "nl", "de", "fr", "es", "it", "sl", "da", "nb"], settings=settings)


def _from_words(cell: str) -> datetime:
    """Dates that name their month. Anything else could hide an ambiguous order from the library."""
    try:
        return _utc(datetime.strptime(cell, TWITTER))  # noqa: DTZ007
    except ValueError:
        pass
    names_month = len(cell) < 80 and re.search(r"[^\W\d]{3}", cell) and not re.search(r"\d+([./-])\d+\1\d", cell)
    if names_month and (time := _word_parser().get_date_data(cell).date_obj):
        return _utc(time)
    raise CellError(f"“{cell[:80]}” is not a date. Write it like 2024-01-31 14:30")
