"""Reads an HTML page by a preset's selectors."""

import re
from collections import Counter, defaultdict
from urllib.parse import urlsplit

from bs4 import Tag

from crawler.parsing.document import SEES_SIBLINGS, Document, attribute, nearest
from crawler.parsing.links import canonical, digest, first_page, page_key
from crawler.parsing.presets import Preset
from crawler.parsing.results import ForumPost, ParsedPage, Place
from crawler.parsing.text import TextReader, clean, label
from crawler.parsing.times import TimeReader, written_time

CANONICAL, BASE = "link[rel=canonical]", "base[href]"
MAX_THREAD_LENGTH = 200
ID_ATTRIBUTES = ("data-post-id", "data-postid", "data-id", "id", "data-content")
GARBLED = re.compile("Ã[¡-¿]")
POST_ID = re.compile(r"^[A-Za-z_-]{0,40}([0-9]{1,20})$")
POST_NUMBER = re.compile(r"#?\s*(\d[\d,. ]{0,8})")


def parse_markup(markup: str, url: str, preset: Preset, known: Place) -> ParsedPage:
    return _PageReader(markup, url, preset, known).read()


def _wanted(preset: Preset) -> list[str]:
    """Quotes and dropped parts lie inside a body, and a post's box round it, so they come with the body."""
    parts = [preset.body, preset.author, preset.time, preset.number, preset.title, preset.subforum]
    links = [preset.next, preset.threads, preset.forums, CANONICAL, BASE]
    return [*parts, *links, preset.post if SEES_SIBLINGS.search(preset.post) else ""]


class _PageReader:
    def __init__(self, markup: str, url: str, preset: Preset, known: Place) -> None:
        self.document = Document(markup, _wanted(preset))
        self.preset = preset
        self.known = known
        stated = self._href(CANONICAL)
        self.url = url or canonical(stated, preset) or ""
        self.base = canonical(self._href(BASE) or self.url, preset, self.url) or self.url
        self.thread = known.thread or preset.thread_of(self.url) or preset.thread_of(stated)
        bodies = self.document.select(preset.body)
        self.body_ids = {id(body) for body in bodies}
        self.boxes = self._pair_with_boxes([body for body in bodies if nearest(body.parent, self.body_ids) is None])
        self.text = TextReader(self.document, preset)

    def read(self) -> ParsedPage:
        page = ParsedPage(Place())
        page.next = next((url for url in self._links(self.preset.next) if page_key(url) != page_key(self.url)), None)
        threads = self._beginnings(self.preset.threads)
        # A list may show an announcement as a post, and a thread may list similar threads: the URL tells which it is.
        is_list = bool(threads and self.preset.thread_id and self.url and not self.thread)
        if self.boxes and not is_list:
            page.place = self._place()
            page.posts = self._posts(page)
        else:
            page.threads, page.forums = threads, self._beginnings(self.preset.forums)
        return page

    def _href(self, css: str) -> str:
        return next((attribute(tag, "href") for tag in self.document.select(css)), "")

    def _pair_with_boxes(self, bodies: list[Tag]) -> list[tuple[Tag, Tag]]:
        """Each post's box with its first body. A body outside any box is its own."""
        boxes = {id(box) for box in self.document.select(self.preset.post)}
        pairs: dict[int, tuple[Tag, Tag]] = {}
        for body in bodies:
            box = nearest(body, boxes) or body
            pairs.setdefault(id(box), (box, body))
        return list(pairs.values())

    def _outside_posts(self, css: str) -> list[Tag]:
        """Whatever a member writes in a post must not steer the crawl."""
        return [tag for tag in self.document.select(css) if nearest(tag, self.body_ids) is None]

    def _links(self, css: str) -> list[str]:
        hrefs = [attribute(tag if "href" in tag.attrs else tag.a or tag, "href") for tag in self._outside_posts(css)]
        hrefs = [href for href in hrefs if href and not href.startswith("#")]
        # A saved page with no address of its own can only give its links as they are written.
        urls = (canonical(href, self.preset, self.base) or _if_relative(href, self.base) for href in hrefs)
        return list(dict.fromkeys(filter(None, urls)))

    def _beginnings(self, css: str) -> list[str]:
        return list(dict.fromkeys(map(first_page, self._links(css))))

    def _place(self) -> Place:
        titles = [label(tag) for tag in self._outside_posts(self.preset.title)]
        crumbs = [label(tag) for tag in self._outside_posts(self.preset.subforum)]
        title = next(filter(None, titles), self.known.title)
        address = urlsplit(first_page(self.url))
        thread = self.thread or f"{address.path}?{address.query}".rstrip("?")
        return Place(
            thread=thread if len(thread) <= MAX_THREAD_LENGTH else digest([thread]),
            title=title,
            subforum=next((crumb for crumb in reversed(crumbs) if crumb and crumb != title), self.known.subforum),
            posts_before=self.known.posts_before or self._stated_offset(),
        )

    def _stated_offset(self) -> int:
        match = re.search(r"[?&]start=(\d{1,8})\b", self.url)
        return int(match[1]) if match else 0

    def _by_box(self, css: str) -> dict[int, list[Tag]]:
        """The matches in each post's box. A name or a date inside a quote is someone else's."""
        found = defaultdict(list)
        quotes_and_boxes = {id(box) for box, _ in self.boxes} | self.text.quotes
        for tag in self.document.select(css):
            found[id(nearest(tag, quotes_and_boxes))].append(tag)
        return found

    def _posts(self, page: ParsedPage) -> list[ForumPost]:
        authors, numbers = self._by_box(self.preset.author), self._by_box(self.preset.number)
        written = {box: _written_times(tags) for box, tags in self._by_box(self.preset.time).items()}
        language = attribute(self.document.soup.html, "lang") if self.document.soup.html else ""
        times = TimeReader(self.preset, language, (text for texts in written.values() for text in texts))
        posts: list[ForumPost] = []
        occurrences: Counter[str] = Counter()
        for box, body in self.boxes:
            text, quoted = self.text.read(body)
            author = next(filter(None, map(label, authors[id(box)])), clean(attribute(box, "data-author")))
            number = _number(numbers[id(box)])
            post_id = self._stated_id(box, body, number, page.place.thread)
            if not post_id or occurrences[post_id]:
                post_id = _id_from_content([page.place.thread, author, text, quoted], occurrences)
            occurrences[post_id] += 1
            time = next(filter(None, map(times.read, written.get(id(box), []))), None)
            position = number or (posts[-1].position if posts else page.place.posts_before) + 1
            anchor = clean(attribute(box, "id"))[:100]
            url = f"{self.url}#{anchor}" if self.url and anchor else self.url
            posts.append(ForumPost(post_id, text, quoted, author, time, position, url))
        page.warnings = _warnings(posts, self.preset, times.ambiguous)
        return posts

    def _stated_id(self, box: Tag, body: Tag, number: int, thread: str) -> str:
        values = (attribute(tag, name) for tag in (box, body) for name in ID_ATTRIBUTES)
        stated = next((match[1] for match in map(POST_ID.search, values) if match), "")
        if stated and not self.preset.ids_per_thread:
            return stated
        prefix = thread if thread.isdigit() else digest([thread])[:12]
        return f"{prefix}-{stated or number}" if stated or number else ""


def _if_relative(href: str, base: str) -> str:
    return "" if base or ":" in href or "//" in href or "[" in href else clean(href)


def _written_times(tags: list[Tag]) -> list[str]:
    """An element that wraps a more exact one, such as <time>, yields to it."""
    return [written_time(tag) for tag in sorted(tags, key=lambda tag: "datetime" not in tag.attrs)[:3]]


def _number(tags: list[Tag]) -> int:
    for tag in tags:
        if match := POST_NUMBER.fullmatch(label(tag) or attribute(tag, "name")):
            return int(re.sub(r"\D", "", match[1]))
    return 0


def _id_from_content(content: list[str], occurrences: Counter[str]) -> str:
    """For pages that give their posts no id. It stays the same when earlier posts are deleted."""
    key = digest(content)
    occurrences[key] += 1
    return f"{key[:20]}-{occurrences[key]}"


def _warnings(posts: list[ForumPost], preset: Preset, ambiguous_date: str) -> list[str]:
    warnings = []
    if ambiguous_date:
        warnings.append("Dates that can be read two ways, such as 01-02-2020, were left out. Set the date order.")
    elif preset.time and not any(post.time for post in posts):
        warnings.append("The time selector found no readable time.")
    if any(GARBLED.search(post.text) for post in posts):
        warnings.append("Some letters are garbled, as in Ã¤ for ä: the page mixes encodings or names the wrong one.")
    if preset.author and not any(post.author for post in posts):
        warnings.append("The author selector matched nothing.")
    if not any(post.text or post.quoted for post in posts):
        warnings.append("The body selector matched only elements without text.")
    return warnings
