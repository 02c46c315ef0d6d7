"""Where requests go, and what must never travel with them or come back."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from annotation.core.addresses import is_public, is_web_address, resolve
from annotation.core.errors import UserError

OPENAI_URL = "https://api.openai.com/v1"
SHORTEST_SECRET = 8  # local servers take placeholders such as "x", and hiding those would garble replies


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key: str = field(default="", repr=False)
    operators: bool = False  # set in the environment, so the environment's other OpenAI headers may go there too

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def clean(self, text: str) -> str:
        """The endpoint's words, fit to store and show: without the key, and without NUL, which PostgreSQL rejects."""
        text = text.replace("\0", "")
        return text.replace(self.key, "[key]") if len(self.key) >= SHORTEST_SECRET else text


def check_url(url: str) -> None:
    if not is_web_address(url):
        raise UserError("The endpoint must be an http:// or https:// address, such as http://localhost:8080/v1.")
    parts = urlsplit(url)
    if parts.username or parts.query or parts.fragment:
        raise UserError("The endpoint's address cannot hold a password or a query. Give the key by itself.")


def check_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UserError("The key holds a space or another character that no key has. Copy it again.")


def reaches_only_public(url: str) -> bool:
    """Whether every address of the host lies outside this machine and its private networks."""
    host = urlsplit(url).hostname or ""
    try:
        return all(map(is_public, resolve(host, 0)))
    except (OSError, UnicodeError):
        raise UserError(f"The host {host} cannot be found.") from None
