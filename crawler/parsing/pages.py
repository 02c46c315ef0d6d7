"""The way in to parsing: any page of any engine."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from bs4 import UnicodeDammit
from lxml.etree import LxmlError

from annotation.core.errors import UserError
from crawler.parsing.discourse import category_names, parse_api
from crawler.parsing.markup import parse_markup
from crawler.parsing.presets import PRESETS, Preset, suggest_engine
from crawler.parsing.results import ParsedPage, Place

MAX_PAGE_BYTES = 10 * 2**20


class UnreadablePage(UserError):
    pass


def decode(content: bytes) -> str:
    """For a page whose encoding no server states. Saved pages are often UTF-8 whatever they declare."""
    return UnicodeDammit(content, user_encodings=["utf-8"], is_html=True).unicode_markup or ""


def parse_page(text: str, url: str, preset: Preset, known: Place | None = None) -> ParsedPage:
    """The posts and links of a page. `url` is canonical, or empty where it is unknown."""
    with _unreadable_if_malformed():
        if preset.engine == "discourse" and text.lstrip().startswith("{"):
            page = parse_api(json.loads(text), url, preset, known or Place())
        else:
            page = parse_markup(text, url, preset, known or Place())
    if not page.matched:
        page.warnings.append(_nothing_matched(text, preset))
    return page


def parse_categories(text: str) -> dict[str, str]:
    with _unreadable_if_malformed():
        return category_names(json.loads(text))


@contextmanager
def _unreadable_if_malformed() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        raise UnreadablePage(f"The page is not valid JSON: {error}.") from error
    except (LxmlError, LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise UnreadablePage(f"The page does not have the form that its engine gives it ({error!r}).") from error
    except RecursionError as error:
        raise UnreadablePage("The page is nested too deeply to read.") from error


def _nothing_matched(text: str, preset: Preset) -> str:
    engine = suggest_engine(text)
    advice = "It may be empty or need a login, or the selectors may not fit this forum."
    if engine and engine != preset.engine:
        advice = f"It looks like {PRESETS[engine].label}: try the engine {engine}."
    return f"The selectors matched no posts and no links to threads on the page. {advice}"
