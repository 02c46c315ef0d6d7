"""Keeps text from being run as a formula when a CSV file is opened in a spreadsheet."""

FORMULA_STARTS = frozenset("=+-@\t\r\n＝＋－＠")
_SUSPECT_STARTS = FORMULA_STARTS | {"'", " "}


def guard(text: str) -> str:
    """Put an apostrophe before a would-be formula. Text that looks guarded gets one too, so `unguard` is exact."""
    if text[:1] in _SUSPECT_STARTS and text.lstrip("' ")[:1] in FORMULA_STARTS:
        return "'" + text
    return text


def unguard(text: str) -> str:
    return text[1:] if text[:1] == "'" and guard(text[1:]) == text else text
