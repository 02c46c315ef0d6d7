"""Every name here is resolved by a stub, and only ever to the test's own server."""

import gzip
import time

import pytest

from benchmarks.forum import Answer
from crawler.fetching import guard
from crawler.fetching.client import GuardedClient, NetworkFailure
from crawler.fetching.fetcher import Fetcher
from crawler.parsing.links import Scope

CLOSE = {"Connection": "close"}


def own_server(host, port):
    return ["127.0.0.1"]


@pytest.fixture
def public_once(monkeypatch):
    """The own server counts as public at the first check and as private from then on, as after a DNS change."""
    verdicts = iter([True])
    monkeypatch.setattr(guard, "is_public", lambda address: next(verdicts, False))


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"]
    + [
        "::1",
        "::",
        "fe80::1",
        "fc00::1",
        "fec0::1",
        "::ffff:10.1.2.3",
        "64:ff9b::a01:203",
        "2002:a01:203::",
        "::a01:203",
    ],
)
def test_private_ranges_are_not_public(address):
    assert not guard.is_public(address)


@pytest.mark.parametrize("address", ["11.22.33.44", "2a00::1", "::ffff:11.22.33.44", "64:ff9b::b16:212c"])
def test_other_ranges_are_public(address):
    assert guard.is_public(address)


def test_a_loopback_address_is_refused_and_the_setting_named(serve):
    server = serve({"/": "hello"})
    with (
        GuardedClient(allow_private=False, resolver=own_server) as client,
        pytest.raises(guard.PrivateAddress, match="WORKBENCH_ALLOW_PRIVATE_ADDRESSES"),
    ):
        client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100)
    assert server.requests == []


def test_it_connects_to_the_checked_address_under_the_original_name(serve, public_once):
    server, asked = serve({"/": "hello"}), []

    def resolver(host, port):
        asked.append(host)
        return ["127.0.0.1"]

    with GuardedClient(allow_private=False, resolver=resolver) as client:
        assert client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100).body == b"hello"
    assert asked == ["forum.test"]
    assert server.requests[0][1]["Host"] == f"forum.test:{server.port}"


def test_a_dns_change_is_caught_at_the_next_connection(serve, public_once):
    server = serve({"/": Answer("hello", headers=CLOSE)})
    with GuardedClient(allow_private=False, resolver=own_server) as client:
        client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100)
        with pytest.raises(guard.PrivateAddress):
            client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100)
    assert len(server.requests) == 1


def test_a_redirect_to_a_private_address_is_refused(serve, public_once):
    inner = serve({})
    server = serve({"/robots.txt": Answer(status=302, headers={"Location": f"http://inner.test:{inner.port}/x"})})
    url = f"http://forum.test:{server.port}/"
    with GuardedClient(allow_private=False, resolver=own_server) as client, pytest.raises(guard.PrivateAddress):
        Fetcher(client, Scope(url), delay=0).get(url)
    assert inner.requests == []


def test_one_private_address_among_several_is_enough(serve, public_once):
    server = serve({"/": "hello"})
    with (
        GuardedClient(allow_private=False, resolver=lambda host, port: ["127.0.0.1"] * 2) as client,
        pytest.raises(guard.PrivateAddress),
    ):
        client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100)


def test_a_proxy_in_the_environment_is_not_used(serve, monkeypatch):
    server, proxy = serve({"/": "hello"}), serve({})
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    with GuardedClient(allow_private=True, resolver=own_server) as client:
        assert client.request("GET", f"http://forum.test:{server.port}/", max_bytes=100).status == 200
    assert proxy.requests == []


def test_the_size_limit_counts_unpacked_bytes(serve):
    server = serve({"/": Answer(gzip.compress(bytes(5_000_000)), headers={"Content-Encoding": "gzip"})})
    with GuardedClient(allow_private=True, resolver=own_server) as client:
        reply = client.request("GET", server.url, max_bytes=1000)
    assert reply.truncated
    assert len(reply.body) == 1000


def test_the_time_limit_covers_the_whole_request(serve, monkeypatch):
    clock = [0.0]

    def slow(path):
        clock[0] += 31
        return Answer("x" * 500_000)

    server = serve(slow)
    monkeypatch.setattr(guard, "time", type("Clock", (), {"monotonic": lambda: time.monotonic() + clock[0]}))
    with GuardedClient(allow_private=True, resolver=own_server) as client, pytest.raises(NetworkFailure, match="30 s"):
        client.request("GET", server.url, max_bytes=10**6)
