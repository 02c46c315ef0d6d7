"""Forum engines as data: CSS selectors and a few facts about their URLs."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from annotation.core.errors import UserError

# The selectors that a source may replace, each with what it should match.
SELECTORS = {
    "post": "The box round one post, with its author and time.",
    "body": "The post's text.",
    "quote": "Quoted text inside the body. It is kept apart from the author's own words.",
    "drop": "Anything inside the body to leave out, such as a signature.",
    "author": "The author's name, inside the post.",
    "time": "The date and time, inside the post.",
    "number": "The post's number in its thread, such as #12.",
    "title": "The thread's title.",
    "subforum": "The breadcrumb links. The last one names the subforum.",
    "next": "The link to the next page of a thread or a list.",
    "threads": "Links to threads, on a list of threads.",
    "forums": "Links to subforums, on a list of forums.",
}


@dataclass(frozen=True)
class Preset:
    engine: str
    label: str
    clue: str = ""  # A regular expression that only this engine's pages match.
    post: str = ""
    body: str = ""
    quote: str = ""
    drop: str = ""
    author: str = ""
    time: str = ""
    number: str = ""
    title: str = ""
    subforum: str = ""
    next: str = ""
    threads: str = ""
    forums: str = ""
    thread_id: str = ""  # A regular expression that captures the thread's id from its URL.
    ids_per_thread: bool = False  # Post ids may restart in every thread.
    ignore: Sequence[str] = ()  # Query parameters that never change which posts a page shows.
    aliases: Sequence[Sequence[str]] = ()  # (pattern, replacement) pairs that give a page its one URL.
    time_zone: str = "UTC"
    date_order: str = ""  # "DMY" or "MDY", for dates such as 01-02-2020.

    def thread_of(self, url: str) -> str:
        match = re.search(self.thread_id, url) if self.thread_id else None
        return next(filter(None, match.groups())) if match else ""


PRESETS = {
    engine: Preset(engine, **values)
    for engine, values in tomllib.loads((files(__package__) / "presets.toml").read_text("utf-8")).items()
}


def preset_for(
    engine: str, selectors: Mapping[str, str] | None = None, date_order: str = "", time_zone: str = ""
) -> Preset:
    """An engine's preset, with the user's own selectors in place of the built-in ones."""
    if engine not in PRESETS:
        raise UserError(f"Unknown engine {engine!r}. Choose one of: {', '.join(PRESETS)}.")
    own: dict = {name: css for name, css in (selectors or {}).items() if css}
    for name, css in own.items():
        check_selector(name, css)
    preset = replace(PRESETS[engine], date_order=date_order, time_zone=time_zone or PRESETS[engine].time_zone, **own)
    if not preset.body:
        raise UserError("Custom selectors need at least `body`: the selector of a post's text.")
    return preset


def check_selector(name: str, css: str) -> None:
    import soupsieve  # It brings all of BeautifulSoup, which most commands and pages never need.

    if name not in SELECTORS:
        raise UserError(f"Unknown selector {name!r}. Choose from: {', '.join(SELECTORS)}.")
    try:
        soupsieve.compile(css)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError) as error:
        raise UserError(f"The {name} selector {css!r} is not valid CSS: {str(error).splitlines()[0]}") from error


def suggest_engine(markup: str) -> str | None:
    """The engine that made a page. Flashback descends from vBulletin, so the particular ones are tried first."""
    order = ("discourse", "xenforo", "flashback", "familjeliv", "vbulletin", "phpbb")
    return next((engine for engine in order if re.search(PRESETS[engine].clue, markup)), None)
