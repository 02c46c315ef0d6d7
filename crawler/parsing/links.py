"""One URL for one page, and which URLs belong to a source."""

import fnmatch
import hashlib
import re
from collections.abc import Iterable
from urllib.parse import urljoin, urlsplit, urlunsplit

from crawler.parsing.presets import Preset

MAX_URL_LENGTH = 2000
DEFAULT_PORTS = {"http": 80, "https": 443}
# A short number after `sid=` or `s=` may be a section's id, so only a preset's `ignore` drops those.
NOISE = re.compile(r"(?:s|sid)=(?!\d{1,7}$).*|(?:phpsessid|j?sessionid|session_id|utm_\w+|fbclid)=.*", re.IGNORECASE)
SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
PAGE_PARAMETER = re.compile(r"(?:page|start|offset)=\d+")
PAGE_IN_PATH = re.compile(r"(?<=/)page-\d+/?$|/page/?\d+/?$")


def canonical(href: str, preset: Preset, base: str = "") -> str | None:
    """The absolute URL without session id or fragment; None unless it is a usable web address."""
    try:
        parts = urlsplit(urljoin(base, href.strip()))
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        return None
    if parts.scheme not in DEFAULT_PORTS or not host:
        return None
    netloc = f"[{host}]" if ":" in host else host
    if port not in (None, DEFAULT_PORTS[parts.scheme]):
        netloc += f":{port}"
    # The query is never decoded: `index.php?threads/title.1/` is no list of names and values.
    query = "&".join(pair for pair in parts.query.split("&") if _matters(pair, preset))
    url = urlunsplit((parts.scheme, netloc, SESSION_IN_PATH.sub("", parts.path) or "/", query, ""))
    for pattern, replacement in preset.aliases:
        url = re.sub(pattern, replacement, url)
    return url if len(url) <= MAX_URL_LENGTH and url.isprintable() else None


def _matters(pair: str, preset: Preset) -> bool:
    return bool(pair) and pair.partition("=")[0] not in preset.ignore and not NOISE.fullmatch(pair)


def first_page(url: str) -> str:
    """A thread or a list from its beginning, whichever of its pages a link points at."""
    address, _, query = url.partition("?")
    query = "&".join(pair for pair in query.split("&") if not PAGE_PARAMETER.fullmatch(pair))
    return PAGE_IN_PATH.sub("", address) + (f"?{PAGE_IN_PATH.sub('', query)}" if query else "")


def site_of(url: str) -> str:
    """The host and port of a canonical URL. With and without `www.` it is the same site."""
    return urlsplit(url).netloc.removeprefix("www.")


def page_key(url: str) -> str:
    """Equal for canonical URLs that differ only in scheme, `www.`, a closing slash or the order of parameters."""
    parts = urlsplit(url)
    return digest([site_of(url), parts.path.rstrip("/"), *sorted(parts.query.split("&"))])


def digest(parts: Iterable[str]) -> str:
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=16).hexdigest()


class Scope:
    """Decides which links a crawl follows. A pattern matches anywhere in a URL, and `*` stands for any text."""

    def __init__(self, start_url: str, include: Iterable[str] = (), exclude: Iterable[str] = ()) -> None:
        self.site = site_of(start_url)
        self.include = [_compile(pattern) for pattern in include]
        self.exclude = [_compile(pattern) for pattern in exclude]

    def objection(self, url: str, *, continues: bool = False) -> str:
        """Why the link is left alone, or "". A link that `continues` a page needs no include pattern."""
        if site_of(url) != self.site:
            return "on another host"
        if any(pattern.match(url) for pattern in self.exclude):
            return "excluded"
        if self.include and not continues and not any(pattern.match(url) for pattern in self.include):
            return "not included"
        return ""


def _compile(pattern: str) -> re.Pattern[str]:
    literal = re.sub(r"[?\[]", r"[\g<0>]", pattern)
    return re.compile(fnmatch.translate(f"*{literal}*"), re.IGNORECASE)
