"""Stores what a few pages gave: their posts, their links and the crawl's counts, all or nothing."""

from datetime import tzinfo
from zoneinfo import ZoneInfo

from django.db import transaction

from annotation.core.chunks import chunked
from annotation.importing.erasing import erased_authors
from annotation.posts import MAX_POST_LENGTH, NewPost, add_posts, pseudonym
from crawler.frontier import Frontier
from crawler.models import Crawl, Page
from crawler.parsing.results import ForumPost, ParsedPage, Place

COUNTS = ["seconds", "pages", "waiting", "failed", "refused", "retries", "created", "existing", "empty", "warnings"]
TOO_LONG = f"Posts over the limit of {MAX_POST_LENGTH:,} characters were left out."
EDITED = "Posts that were stored before now have another text. The stored text was kept."
MAX_NAME_LENGTH = 300

# A page in its new state, with its content if it could be read.
Visit = tuple[Page, ParsedPage | None]


@transaction.atomic
def store(crawl: Crawl, frontier: Frontier, visits: list[Visit]) -> None:
    read = [(page, parsed) for page, parsed in visits if parsed]
    fresh = _without_aliases(frontier, read)
    _store_posts(crawl, fresh)
    crawl.waiting += frontier.add(link for page, parsed in fresh for link in frontier.links(page, parsed))
    # A re-crawl reads a thread's last two pages, as a deleted post pulls later ones back a page.
    completed = [page.previous for page, parsed in fresh if page.previous and parsed.next]
    frontier.record([page for page, _ in visits], completed)
    for _, parsed in read:
        _warn(crawl, parsed.warnings)
    states = [page.state for page, _ in visits]
    crawl.pages += len(read)
    crawl.failed += states.count(Page.State.FAILED)
    crawl.refused += states.count(Page.State.REFUSED)
    crawl.waiting -= len(states) - states.count(Page.State.WAITING)
    crawl.save(update_fields=COUNTS)


def _without_aliases(frontier: Frontier, read: list[tuple[Page, ParsedPage]]) -> list[tuple[Page, ParsedPage]]:
    """A page that repeats another leads nowhere new. This ends the loops that no rule about URLs foresees."""
    seen = frontier.seen([parsed.fingerprint for _, parsed in read])
    fresh = []
    for page, parsed in read:
        if parsed.matched and parsed.fingerprint not in seen:
            page.fingerprint = parsed.fingerprint
            seen.add(page.fingerprint)
            fresh.append((page, parsed))
    return fresh


def _store_posts(crawl: Crawl, pages: list[tuple[Page, ParsedPage]]) -> None:
    source = crawl.source
    zone = ZoneInfo(source.preset.time_zone)
    posts = []
    for page, parsed in pages:
        crawl.empty += sum(not post.text for post in parsed.posts)
        if any(len(post.text) > MAX_POST_LENGTH for post in parsed.posts):
            _warn(crawl, [TOO_LONG])
        usable = (post for post in parsed.posts if 0 < len(post.text) <= MAX_POST_LENGTH)
        posts += [(page.pk, _new_post(post, parsed.place, source.domain, zone)) for post in usable]
    if posts and (erased := erased_authors(source.project)):
        posts = [entry for entry in posts if pseudonym(source.project, source.domain, entry[1].author) not in erased]
    for chunk in chunked(posts):
        added = add_posts(source.project, [post for _, post in chunk], origin=f"crawl:{crawl.pk}")
        crawl.created += len(added.created)
        crawl.existing += len(chunk) - len(added.created)
        _warn(crawl, [EDITED] * len({chunk[index][0] for index in added.conflicts}))


def _new_post(post: ForumPost, place: Place, domain: str, zone: tzinfo) -> NewPost:
    return NewPost(
        external_id=post.id,
        text=post.text,
        quoted=post.quoted[:MAX_POST_LENGTH],
        domain=domain,
        subforum=place.subforum[:MAX_NAME_LENGTH],
        thread=place.thread,
        position=post.position,
        time=post.time and post.time.replace(tzinfo=post.time.tzinfo or zone),
        url=post.url,
        author=post.author,
        meta={"title": place.title[:MAX_NAME_LENGTH]} if place.title else {},
    )


def _warn(crawl: Crawl, warnings: list[str]) -> None:
    for text in warnings:
        crawl.warnings[text] = crawl.warnings.get(text, 0) + 1
