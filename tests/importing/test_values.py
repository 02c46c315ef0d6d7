from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.core.errors import UserError
from annotation.core.scheme import Field
from annotation.importing.labels import LabelReader
from annotation.importing.ledger import Repeats
from annotation.importing.mapping import parse_value_map
from annotation.importing.times import TimeColumn
from annotation.importing.values import CellError, clean_text, read_name


def field(name, *labels, type="single"):
    return Field(name=name, label=name, type=type, options=[{"code": i, "label": x} for i, x in enumerate(labels)])


TYPE = field("type", "acceptable", "inappropriate", "offensive", "violent")
HATE = field("hate", "not hate", "hate")


@pytest.mark.parametrize(
    ("cell", "code"),
    [("2", 2), ("2.0", 2), ("2,0", 2), (" OFFENSIVE ", 2), ("offensive.", 2), ("２", 2), ("2. offensive", 2)]
    + [("0. appropriate", 0), ("1. violent", 1), ("Rude", 1), ("", None), ("NA", None), ("unsure", None)],
)
def test_spellings_of_an_option(cell, code):
    assert LabelReader(TYPE, {"rude": "1", "unsure": ""}).read(cell) == code


@pytest.mark.parametrize("cell", ["4", "1.5", "none", "yes", "2.1 descriptive attacks", "1-2", "1 or 2", "7. other"])
def test_a_value_that_fits_no_option_is_refused(cell):
    with pytest.raises(CellError, match="no option of type"):
        LabelReader(TYPE, {}).read(cell)


def test_a_map_can_swap_codes():
    reader = LabelReader(HATE, {"0": "1", "1": "0"})
    assert [reader.read(cell) for cell in ("0", "1.0")] == [1, 0]


@pytest.mark.parametrize("cell", ["[0,2]", "0,2", "2,0", "2.0,0.0", "race; Sex", '["sex", "race"]', "0. race|2. sex"])
def test_several_choices(cell):
    assert LabelReader(field("target", "race", "faith", "sex", type="multiple"), {}).read(cell) == [0, 2]


def test_scores():
    reader = LabelReader(HATE, {})
    assert [reader.read_prediction(cell) for cell in ("0,25", "2.5e-1", "yes", "NaN")] == [0.25, 0.25, 1, None]
    with pytest.raises(CellError, match="between 0 and 1"):
        reader.read_prediction("75")


def test_value_maps():
    assert parse_value_map("threats, plans=1, none=0,?=") == {"threats, plans": "1", "none": "0", "?": ""}
    with pytest.raises(UserError):
        parse_value_map("hateful")


def test_ids_stay_exact_or_are_refused():
    cells = ["1253252989382545411", "12.0", "007", "1e5", "1.10", "1.2e+01"]
    assert [read_name(cell, exact=True) for cell in cells] == ["1253252989382545411", "12", "007", "1e5", "1.10", "12"]
    with pytest.raises(CellError, match="rounded"):
        read_name("1.25325E+18", exact=True)


def test_text_loses_only_what_no_database_stores():
    assert clean_text(" a\0\r\n\ud83d") == " a\r\n\ufffd"


@pytest.mark.parametrize(
    "cell",
    ["2024-01-31T14:30:00Z", "2024-01-31 15:30+01:00", "31/01/2024 14:30", "1/31/24 2:30 PM", "31.01.2024 14.30"]
    + ["2024/01/31 14:30:00", "31 Jan 2024 14:30", "31 januari 2024 14:30", "Wed Jan 31 14:30:00 +0000 2024"]
    + ["45322.6041666667", "1706711400", "1706711400000", "2024-01-31 14:30:00 UTC", "January 31, 2024 2:30 pm"],
)
def test_spellings_of_a_time(cell):
    assert TimeColumn().read(cell) == datetime(2024, 1, 31, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["yesterday", "Jan 2024", "2024", "31/31/2024", "Mon 01/02/2024", "2024-02-30"])
def test_what_is_no_date_is_refused(cell):
    with pytest.raises(CellError):
        TimeColumn().read(cell)


def test_the_column_settles_the_date_order_or_the_user_must():
    column = TimeColumn()
    first = column.read("01/02/2024")
    with pytest.raises(CellError, match="date order"):
        column.order()
    column.read("13/02/2024")
    assert first.readings[column.order()].month == 2
    with pytest.raises(CellError, match="order of this column"):
        column.read("02/13/2024")
    assert TimeColumn("mdy").read("01/02/2024").month == 1


@given(st.lists(st.sampled_from([-(2**63), -1, 0, 5, 2**63 - 1])))
@settings(derandomize=True)
def test_repeats_match_counting_by_hand(keys):
    repeats = Repeats.of(keys)
    assert repeats.first.tolist() == [keys.index(key) for key in keys]
    assert repeats.occurrence.tolist() == [keys[: i + 1].count(key) for i, key in enumerate(keys)]
