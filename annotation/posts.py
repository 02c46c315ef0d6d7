"""The one way in for posts, whether imported, crawled or submitted, and the one way out."""

import hmac
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum

from annotation import events, sql
from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.splits import SPARE, TEST, TRAIN, Arrival, Placement, duplicate_group, lottery
from annotation.labels import touch
from annotation.models import Post, Project, Tally

MAX_POST_LENGTH = 100_000
CONTEXT_POSTS = 3
DEMO_ORIGIN = "demo"
# These are indexed, and PostgreSQL caps the size of an index entry.
MAX_KEY_BYTES = 1000
PSEUDONYM = re.compile(r"anon-[0-9a-f]{12}")
# PostgreSQL cannot store NUL, and half a surrogate pair is not text.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
COLUMNS = [
    *("project_id", "domain", "external_id", "split", "lottery", "duplicate_group", "subforum", "thread"),
    *("position", "time", "author", "origin", "url", "text", "quoted", "meta"),
]


@dataclass(slots=True)
class NewPost:
    external_id: str
    text: str
    domain: str = ""
    thread: str = ""
    # Posts of a thread are shown by position, then in order of arrival.
    position: int = 0
    subforum: str = ""
    time: datetime | None = None
    url: str = ""
    # The name as it came; only its pseudonym is stored.
    author: str = ""
    quoted: str = ""
    split: str = ""
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass
class Added:
    # The stored post's id for each given post, in order.
    ids: list[int]
    created: list[int]
    # Indexes of given posts whose id is stored with another text. The stored text stays.
    conflicts: list[int]
    # Posts whose given split parts them from their thread or their copies.
    leaks: int


def add_posts(project: Project, posts: Sequence[NewPost], *, origin: str) -> Added:
    """Stores the posts that are new, in one transaction: pass a few thousand at most."""
    for post in posts:
        make_storable(post)
    with transaction.atomic():
        sql.lock(project)
        stored = stored_posts(project, posts)
        new: dict[tuple[str, str], NewPost] = {}
        for post in posts:
            if (key := (post.domain, post.external_id)) not in stored:
                new.setdefault(key, post)
        leaks = 0
        if new:
            leaks = insert_posts(project, list(new.values()), origin)
            latest = project.posts.order_by("-pk").values_list("pk", flat=True)[: len(new)]
            stored |= {key: (pk, new[key].text) for key, pk in zip(new, list(latest)[::-1], strict=True)}
        found = [stored[post.domain, post.external_id] for post in posts]
        added = Added(
            ids=[pk for pk, _ in found],
            created=[stored[key][0] for key in new],
            conflicts=[index for index, (_, text) in enumerate(found) if text != posts[index].text],
            leaks=leaks,
        )
        if added.created:
            events.posts_added.send(Post, project=project, post_ids=added.created)
        if known := [pk for key, (pk, _) in stored.items() if key not in new]:
            events.posts_seen_again.send(Post, origin=origin, post_ids=known)
    return added


def storable(text: str) -> str:
    return text if text.isprintable() else UNSTORABLE.sub("\ufffd", text)


def make_storable(post: NewPost) -> None:
    if len(post.text) > MAX_POST_LENGTH:
        raise UserError(f"Post {post.external_id[:50]} is longer than the limit of {MAX_POST_LENGTH:,} characters.")
    post.text, post.quoted, post.url = storable(post.text), storable(post.quoted), storable(post.url)
    post.external_id, post.domain, post.thread = map(storable, (post.external_id, post.domain, post.thread))
    post.subforum, post.author = storable(post.subforum), storable(post.author)
    post.meta = {storable(k): storable(v) if isinstance(v, str) else v for k, v in post.meta.items()}
    if max(len(key.encode()) for key in (post.external_id, post.domain, post.thread)) > MAX_KEY_BYTES:
        raise UserError(f"The id, domain or thread of post {post.external_id[:50]} is over {MAX_KEY_BYTES:,} bytes.")


def by_domain(pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, list[str]]]:
    keys = defaultdict(set)
    for domain, key in pairs:
        keys[domain].add(key)
    return ((domain, chunk) for domain in keys for chunk in chunked(keys[domain]))


def stored_posts(project: Project, posts: Sequence[NewPost]) -> dict[tuple[str, str], tuple[int, str]]:
    return {
        (domain, external_id): (pk, text)
        for domain, ids in by_domain((post.domain, post.external_id) for post in posts)
        for external_id, pk, text in sql.rows(
            "SELECT external_id, id, text FROM annotation_post"
            f" WHERE project_id = %s AND domain = %s AND external_id IN ({sql.marks(ids)})",
            [project.pk, domain, *ids],
        )
    }


def insert_posts(project: Project, posts: list[NewPost], origin: str) -> int:
    arrivals = [
        Arrival(p.domain, p.thread, duplicate_group(p.text), lottery(project.seed, p.domain, p.external_id), p.split)
        for p in posts
    ]
    placement = placement_so_far(project, arrivals)
    leaks = placement.place(arrivals)
    sql.insert_rows(
        Post,
        COLUMNS,
        [
            (
                *(project.pk, p.domain, p.external_id, a.split, a.lottery, a.group, p.subforum, p.thread, p.position),
                *(p.time and sql.as_time(p.time), pseudonym(project, p.domain, p.author), origin, p.url, p.text),
                *(p.quoted, sql.as_json(p.meta)),
            )
            for p, a in zip(posts, arrivals, strict=True)
        ],
    )
    save_tallies(project, placement.counts)
    # The queue's random share goes back for the newcomers that it has passed.
    earliest = min(arrival.lottery for arrival in arrivals)
    Project.objects.filter(pk=project.pk, pool_cursor__gt=earliest).update(pool_cursor=earliest)
    return leaks


def placement_so_far(project: Project, arrivals: list[Arrival]) -> Placement:
    threads = {
        (domain, thread): split
        for domain, keys in by_domain((a.domain, a.thread) for a in arrivals if a.thread)
        for thread, split in sql.rows(
            "SELECT thread, MIN(split) FROM annotation_post WHERE project_id = %s AND domain = %s"
            f" AND split != %s AND thread IN ({sql.marks(keys)}) GROUP BY thread",
            [project.pk, domain, SPARE, *keys],
        )
    }
    # MIN prefers "test", so that a group with any test post keeps its later copies out of training.
    # "+ 0" keeps SQLite's planner on the index of duplicate groups.
    groups = {
        group: split
        for keys in chunked({a.group for a in arrivals if a.group is not None})
        for group, split in sql.rows(
            "SELECT duplicate_group, MIN(split) FROM annotation_post WHERE project_id + 0 = %s"
            f" AND split != %s AND duplicate_group IN ({sql.marks(keys)}) GROUP BY duplicate_group",
            [project.pk, SPARE, *keys],
        )
    }
    counts = Counter({(tally.domain, tally.split): tally.posts for tally in project.tallies.all()})
    return Placement(threads, groups, counts)


def save_tallies(project: Project, counts: Counter[tuple[str, str]]) -> None:
    sql.insert_rows(
        Tally,
        ["project_id", "domain", "split", "posts"],
        [(project.pk, domain, split, posts) for (domain, split), posts in counts.items()],
        "ON CONFLICT (project_id, domain, split) DO UPDATE SET posts = excluded.posts",
    )


@transaction.atomic
def recount(project: Project) -> None:
    """Call after changing posts' splits."""
    touch(project)
    counted = project.posts.values_list("domain", "split").annotate(posts=Count("pk"))
    project.tallies.all().delete()
    save_tallies(project, Counter({(domain, split): posts for domain, split, posts in counted}))


def delete_posts(project: Project, post_ids: Iterable[int], *, keep: Q | None = None) -> None:
    """Deletes the posts with their answers, labels and predictions, but for those that match `keep` by their turn."""
    for chunk in chunked(list(post_ids), 500):
        with transaction.atomic():
            touch(project)
            ids = list(project.posts.filter(pk__in=chunk).exclude(keep or Q()).values_list("pk", flat=True))
            events.posts_erased.send(Post, project=project, post_ids=ids)
            Post.objects.filter(pk__in=ids).only("pk").delete()
    recount(project)


def pseudonym(project: Project, domain: str, author: str) -> str:
    """Keyed, so that a guessed name cannot be checked without the database. A pseudonym stays itself."""
    if not author or PSEUDONYM.fullmatch(author):
        return author
    return "anon-" + hmac.digest(project.pseudonym_key.encode(), f"{domain}\0{author}".encode(), "sha256").hex()[:12]


def is_demo(project: Project) -> bool:
    """Told by a post, since any project can be given the demo's name or lose it."""
    return DEMO_ORIGIN in project.posts.values_list("origin", flat=True)[:1]


def post_count(project: Project) -> int:
    return project.tallies.aggregate(posts=Sum("posts"))["posts"] or 0


def ids_among(posts: QuerySet[Post], post_ids: Iterable[int]) -> set[int]:
    """Those of any number of ids that belong to one of the posts."""
    return {pk for ids in chunked(post_ids) for pk in posts.filter(pk__in=ids).values_list("pk", flat=True)}


def trainable(project: Project) -> QuerySet[Post]:
    """The training split, less the copies of test posts that an imported split can leave in it."""
    return project.posts.filter(~has_copy_in(project, TEST), split=TRAIN)


def has_copy_in(project: Project, split: str) -> Exists:
    # "+ 0" keeps SQLite's planner off the project's index, by which this would take quadratic time. On PostgreSQL
    # it would cause that, as the planner would then expect hardly any rows.
    owner = F("project_id") + 0 if connection.vendor == "sqlite" else F("project_id")
    copies = Post.objects.filter(duplicate_group=OuterRef("duplicate_group"), split=split)
    return Exists(copies.alias(owner=owner).filter(owner=project.pk))


def thread_context(post: Post) -> list[dict[str, Any]]:
    """The posts just before this one in its thread, oldest first."""
    if not post.thread:
        return []
    earlier = sql.rows(
        "SELECT author, text FROM annotation_post WHERE project_id = %s AND domain = %s AND thread = %s"
        " AND (position, id) < (%s, %s) ORDER BY position DESC, id DESC LIMIT %s",
        [post.project_id, post.domain, post.thread, post.position, post.pk, CONTEXT_POSTS],
    )
    return [{"author": author, "text": text} for author, text in reversed(earlier)]
