"""Discourse through its JSON API: categories, lists of topics, topics and batches of posts."""

import re
from typing import Any
from urllib.parse import urlsplit

from annotation.core.chunks import chunked
from crawler.parsing.document import Document
from crawler.parsing.links import canonical
from crawler.parsing.presets import Preset
from crawler.parsing.results import ForumPost, ParsedPage, Place
from crawler.parsing.text import TextReader, clean
from crawler.parsing.times import iso_time

POSTS_PER_REQUEST = 20
REGULAR_POST = 1  # The other types are notices such as "This topic is now pinned".
ROUTE = re.compile(r"/(?:(?:t|c|tag)/|(?:latest|top|categories|posts)(?:\.json|/|$))")


def root_of(url: str) -> str:
    """The forum's own address, which may have a path, as in example.org/community."""
    parts = urlsplit(url)
    path = ROUTE.split(parts.path, maxsplit=1)[0].rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{path}" if parts.netloc else ""


def api_url(url: str, preset: Preset) -> str:
    """The JSON behind an address from the browser."""
    address, mark, query = url.partition("?")
    root = root_of(url)
    if address.endswith(".json"):
        return url
    if topic := preset.thread_of(address):
        return f"{root}/t/{topic}.json"
    address = address.rstrip("/")
    return f"{root}/latest.json" if address == root else f"{address}.json{mark}{query}"


def categories_url(url: str) -> str:
    return f"{root_of(url)}/categories.json?include_subcategories=true"


def category_names(data: dict[str, Any]) -> dict[str, str]:
    """Names by the placeholder that a topic, which knows only its category's id, gives as its subforum."""
    top = data["category_list"]["categories"]
    nested = [child for category in top for child in category.get("subcategory_list") or []]
    return {_placeholder(category["id"]): clean(category["name"]) for category in top + nested}


def _placeholder(category_id: int | None) -> str:
    return f"category {int(category_id)}" if category_id else ""


def parse_api(data: dict[str, Any], url: str, preset: Preset, known: Place) -> ParsedPage:
    root = root_of(url)
    if "post_stream" in data:
        return _topic(data, root, preset, known)
    page = ParsedPage(Place())
    page.posts = _posts(data.get("latest_posts", []), root, preset)
    if topics := data.get("topic_list"):
        page.threads = [f"{root}/t/{int(topic['id'])}.json" for topic in topics["topics"]]
        if more := topics.get("more_topics_url"):
            following = canonical(more, preset, url)
            page.next = api_url(following, preset) if following else clean(more)
    for category in data.get("category_list", {}).get("categories", []):
        page.forums.append(f"{root}/c/{clean(category['slug'])}/{int(category['id'])}.json")
    return page


def _topic(data: dict[str, Any], root: str, preset: Preset, known: Place) -> ParsedPage:
    stream, thread = data["post_stream"], str(int(data.get("id") or known.thread))
    place = Place(
        thread, clean(data.get("title", known.title)), _placeholder(data.get("category_id")) or known.subforum
    )
    shown = {post["id"] for post in stream["posts"]}
    rest = [f"post_ids[]={int(post_id)}" for post_id in stream.get("stream", []) if post_id not in shown]
    parts = [f"{root}/t/{thread}/posts.json?{'&'.join(batch)}" for batch in chunked(rest, POSTS_PER_REQUEST)]
    return ParsedPage(place, _posts(stream["posts"], root, preset, thread), parts=parts)


def _posts(records: list[dict[str, Any]], root: str, preset: Preset, thread: str = "") -> list[ForumPost]:
    posts = []
    for record in records:
        is_notice = int(record.get("post_type") or REGULAR_POST) != REGULAR_POST
        if is_notice or record.get("hidden") or record.get("user_deleted"):
            continue
        document = Document(f"<div>{record.get('cooked') or ''}", ["body"])
        text, quoted = TextReader(document, preset).read(document.soup)
        position = int(record["post_number"])
        url = f"{root}/t/{thread or int(record['topic_id'])}/{position}"
        author, time = clean(record.get("username") or ""), iso_time(record.get("created_at") or "")
        posts.append(ForumPost(str(int(record["id"])), text, quoted, author, time, position, url))
    return posts
