from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from annotation.commands import WorkbenchCommand
from annotation.core.errors import UserError
from crawler.management.options import add_reading_options
from crawler.parsing.links import canonical
from crawler.parsing.pages import MAX_PAGE_BYTES, decode, parse_page
from crawler.parsing.presets import preset_for, suggest_engine


class Command(WorkbenchCommand):
    help = "Show the posts and links of a saved forum page. Nothing is fetched or stored."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path, help="an HTML page, or an answer of Discourse's API")
        add_reading_options(parser)
        parser.add_argument("--url", help="where the page came from, to make its links absolute")

    def result(self, **options: Any) -> dict[str, Any]:
        text, selectors = _read(options["file"]), dict(options["selectors"] or [])
        engine = options["engine"] or suggest_engine(text) or ("custom" if selectors else None)
        if not engine:
            raise UserError("The page is not from an engine that has a preset. Give --engine or --selector.")
        preset = preset_for(engine, selectors, options["date_order"] or "")
        url = canonical(options["url"], preset) if options["url"] else ""
        if url is None:
            raise UserError("--url must start with http:// or https://.")
        page = parse_page(text, url, preset)
        for warning in page.warnings:
            self.stderr.write(f"Warning: {warning}")
        return {
            "posts": [asdict(post) | {"time": post.time and post.time.isoformat()} for post in page.posts],
            "next": page.next or next(iter(page.parts), None),
            "engine": engine,
            "thread": page.place.thread,
            "title": page.place.title,
            "subforum": page.place.subforum,
            "threads": page.threads,
            "forums": page.forums,
            "warnings": page.warnings,
        }


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PAGE_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if not content.strip():
        raise UserError(f"{path} is empty.")
    if len(content) > MAX_PAGE_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_PAGE_BYTES // 2**20} MB for a page.")
    return decode(content)
