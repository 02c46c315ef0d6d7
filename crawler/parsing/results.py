"""What reading one page yields, whatever the engine."""

from dataclasses import dataclass, field
from datetime import datetime

from crawler.parsing.links import digest


@dataclass
class ForumPost:
    id: str
    text: str  # The author's own words. Empty when the post holds only a picture or a quote.
    quoted: str
    author: str
    time: datetime | None  # Without a zone where the page states none.
    position: int
    url: str


@dataclass
class Place:
    """Where a page stands in the forum, as far as the page that linked to it could tell."""

    thread: str = ""
    title: str = ""
    subforum: str = ""
    posts_before: int = 0


@dataclass
class ParsedPage:
    place: Place
    posts: list[ForumPost] = field(default_factory=list)
    next: str | None = None
    parts: list[str] = field(default_factory=list)  # Further pages of this thread that hold a fixed set of posts.
    threads: list[str] = field(default_factory=list)
    forums: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def matched(self) -> bool:
        return bool(self.posts or self.place.thread or self.threads or self.forums)

    @property
    def fingerprint(self) -> str:
        """Equal for one page reached under two URLs."""
        return digest([*(post.id for post in self.posts), *self.parts, *self.threads, *self.forums])
