"""Opens connections to public addresses only, and to the very address that was checked."""

import ssl
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import httpcore2

from annotation.core.addresses import is_public
from annotation.core.errors import UserError

Resolver = Callable[[str, int], list[str]]

# When the running request must be over. A timeout per read would let a server send one byte a minute for ever.
deadline: ContextVar[float] = ContextVar("deadline")


class PrivateAddress(UserError):
    def __init__(self, host: str, address: str) -> None:
        named = host if host == address else f"{host} ({address})"
        super().__init__(
            f"Refused to connect to {named}: it is a private or loopback address. "
            "The operator can allow these by setting WORKBENCH_ALLOW_PRIVATE_ADDRESSES=1."
        )


class GuardedNetwork(httpcore2.SyncBackend):
    """Looks a name up once for each connection and dials the number, so a second look-up cannot change the answer."""

    def __init__(self, allow_private: bool, resolver: Resolver) -> None:
        self.allow_private = allow_private
        self.resolver = resolver

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore2.NetworkStream:
        failure = httpcore2.ConnectError(f"{host} has no address")
        for address in self._checked_addresses(host, port):
            try:
                stream = super().connect_tcp(address, port, _within_deadline(timeout), local_address, socket_options)
                return _DeadlineStream(stream)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
                failure = httpcore2.ConnectError(str(error))
        raise failure

    def _checked_addresses(self, host: str, port: int) -> list[str]:
        try:
            addresses = self.resolver(host, port)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(f"the name {host} was not found") from error
        for address in addresses:
            if not self.allow_private and not is_public(address):
                raise PrivateAddress(host, address)
        return addresses


def _within_deadline(timeout: float | None) -> float:
    left = deadline.get() - time.monotonic()
    if left <= 0:
        raise httpcore2.ReadTimeout("timed out")
    return min(left, timeout or left)


class _DeadlineStream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _within_deadline(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, _within_deadline(timeout))

    def close(self) -> None:
        self._stream.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return _DeadlineStream(self._stream.start_tls(ssl_context, server_hostname, _within_deadline(timeout)))

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
