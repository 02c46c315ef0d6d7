"""The options that `crawl` and `parse_page` share."""

from argparse import ArgumentParser

from annotation.core.errors import UserError
from crawler.parsing.presets import PRESETS, SELECTORS


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument("--engine", type=str.lower, choices=list(PRESETS), help="default: tell from the page")
    parser.add_argument(
        "--selector",
        dest="selectors",
        action="append",
        type=_named_selector,
        metavar="NAME=CSS",
        help=f"use in place of the engine's own; repeatable. The names: {', '.join(SELECTORS)}",
    )
    parser.add_argument("--date-order", type=str.upper, choices=["DMY", "MDY"], help="for dates such as 01-02-2020")


def _named_selector(text: str) -> tuple[str, str]:
    name, equals, css = text.partition("=")
    if not equals:
        raise UserError(f"Write --selector as NAME=CSS, such as body=div.content, not {text!r}.")
    return name.strip(), css.strip()
