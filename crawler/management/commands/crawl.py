from argparse import ArgumentParser
from typing import Any

from annotation.commands import WorkbenchCommand, add_project_argument
from annotation.core.errors import UserError
from crawler.management.options import add_reading_options
from crawler.models import Source
from crawler.preview import preview
from crawler.services import check_source, crawl_here

SETTINGS = ["engine", "domain", "delay", "contact", "time_zone", "date_order", "include", "exclude", "selectors"]


class Command(WorkbenchCommand):
    help = "Crawl a forum into a project. Run it again to resume, or to look for new posts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_project_argument(parser)
        parser.add_argument("url", metavar="URL", help="the forum's front page, a subforum or a thread")
        add_reading_options(parser)
        parser.add_argument("--include", action="append", metavar="PATTERN", help="follow only links that contain it")
        parser.add_argument("--exclude", action="append", metavar="PATTERN", help="follow no link that contains it")
        parser.add_argument("--delay", type=float, metavar="SECONDS", help="between requests (default: 1)")
        parser.add_argument(
            "--domain-name", dest="domain", metavar="NAME", help="the posts' domain (default: the host)"
        )
        parser.add_argument("--contact", help="an e-mail or web address to send with every request")
        parser.add_argument("--time-zone", metavar="ZONE", help="of the times that the forum shows")
        parser.add_argument("--max-pages", type=int, metavar="N", help="pause after this many pages")
        parser.add_argument("--everything", action="store_true", help="read every page again")

    def result(self, **options: Any) -> dict[str, Any]:
        if options["max_pages"] is not None and options["max_pages"] < 1:
            raise UserError("--max-pages must be at least 1.")
        source = _source(options)
        if not source.engine:
            preview(source)
        source.save()
        result = crawl_here(source, everything=options["everything"], max_pages=options["max_pages"])
        return {name: value for name, value in result.items() if name not in ("summary", "url")}

    def describe(self, result: dict[str, Any]) -> str:
        lines = [f"Pages read: {result['pages']:,}", f"New posts: {result['created']:,}"]
        if result["waiting"]:
            lines.append(f"Pages waiting: {result['waiting']:,}. Run the command again to go on.")
        return "\n".join(lines)


def _source(options: dict[str, Any]) -> Source:
    """The project's source with this URL, or a new one. An option that is not given keeps its stored value."""
    new = Source(project=options["project"], url=options["url"])
    check_source(new)
    source = new.project.sources.filter(url=new.url).order_by("pk").first() or new
    given = {name: options[name] for name in SETTINGS if options[name] is not None}
    for name, value in given.items():
        joined = "\n".join(value) if name in ("include", "exclude") else value
        setattr(source, name, dict(value) if name == "selectors" else joined)
    check_source(source)
    return source
