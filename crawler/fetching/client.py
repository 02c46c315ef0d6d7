"""The HTTP client for every address that a user supplies: guarded, and limited in time and size."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import httpcore2
import httpx2

from annotation.core.addresses import resolve
from annotation.core.errors import UserError
from crawler.fetching import guard

PRODUCT = "HateSpeechWorkbench"
USER_AGENT = f"{PRODUCT}/1 (research crawler)"
CONNECT_SECONDS = 10


class NetworkFailure(UserError):
    """No complete answer came. Trying again may help."""


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    encoding: str | None  # As the server states it.
    truncated: bool  # The body was longer than the limit.


class _Transport(httpx2.HTTPTransport):
    def __init__(self, network: guard.GuardedNetwork) -> None:
        # HTTPTransport takes no network backend, and all that its own __init__ does is to make this pool.
        self._pool = httpcore2.ConnectionPool(httpx2.create_ssl_context(), network_backend=network, keepalive_expiry=5)


class GuardedClient:
    """Follows no redirect and uses no proxy, as a proxy would look the name up again. Threads may share it."""

    def __init__(
        self,
        *,
        allow_private: bool,
        user_agent: str = USER_AGENT,
        seconds: float = 30,
        resolver: guard.Resolver = resolve,
    ) -> None:
        self.seconds = seconds
        self._client = httpx2.Client(
            transport=_Transport(guard.GuardedNetwork(allow_private, resolver)),
            headers={"User-Agent": user_agent},
            timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
            trust_env=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        max_bytes: int,
        headers: Mapping[str, str] | None = None,
        content: bytes | None = None,
    ) -> Reply:
        """Raises `PrivateAddress`, `NetworkFailure`, or `UserError` for an unusable URL. Any status is a reply."""
        guard.deadline.set(time.monotonic() + self.seconds)
        try:
            with self._client.stream(method, url, headers=headers, content=content) as response:
                return _read(response, max_bytes)
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError) as error:
            raise UserError(f"{url} is not a usable web address: {error}") from error
        except httpx2.TimeoutException as error:
            raise NetworkFailure(f"No complete answer within {self.seconds:g} seconds.") from error
        except httpx2.RequestError as error:
            raise NetworkFailure(f"The connection failed: {str(error).rstrip('.')}.") from error


def _read(response: httpx2.Response, max_bytes: int) -> Reply:
    body = bytearray()
    for chunk in response.iter_bytes():  # Unpacked, so a small gzip of a huge page meets the limit too.
        body += chunk
        if len(body) > max_bytes:
            break
    encoding = response.encoding if response.charset_encoding else None
    return Reply(response.status_code, response.headers, bytes(body[:max_bytes]), encoding, len(body) > max_bytes)
