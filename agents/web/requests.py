"""One GET, bounded in time and size, to an address that has been judged."""

import asyncio
import socket
import time
import zlib
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.request import getproxies

import httpx2

from agents.core.abort import Abort, Aborted
from agents.core.errors import Forbidden, Unavailable
from agents.core.text import headline
from agents.core.waits import waiting
from agents.permissions.hosts import Address, address_in, site_of

MAX_BYTES = 5_000_000
SECONDS = 30.0  # For a call and all its redirects.
CONNECT_SECONDS = 8.0

_HEADERS = {
    "User-Agent": "Swarmweb",
    "Accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.1",
    "Accept-Encoding": "gzip",
}

T = TypeVar("T")
# Gives the reason why an address may not be connected to, or "".
Objection = Callable[[Address], str]


@dataclass
class Reply:
    """`cut` says why `body` is only the start of it. `location` is empty unless it is a redirect."""

    status: int = 0
    content_type: str = ""
    location: str = ""
    body: bytes = b""
    cut: str = ""


@waiting()
def get(url: httpx2.URL, objection: Objection, deadline: float, abort: Abort) -> Reply:
    """Looks the host up once, and connects to what was judged. A proxy would look it up again, so none is used."""
    reply, host = Reply(), site_of(url).host
    try:
        _run(_get(url, objection, reply), deadline, abort)
    except TimeoutError:
        if not reply.body:
            raise Unavailable(f"{host} is too slow: it gave no page within {SECONDS:g} seconds.") from None
        reply.cut = f"it was still arriving after {SECONDS:g} seconds"
    except zlib.error:
        raise Unavailable(f"The compressed reply of {host} is damaged.") from None
    except (httpx2.HTTPError, OSError) as error:
        if not reply.body:
            proxy = " This server has a proxy, which web_fetch does not use." if url.scheme in getproxies() else ""
            cause = headline(str(error) or type(error).__name__, 200)
            raise Unavailable(f"Could not fetch from {host}: {cause}.{proxy}") from None
        reply.cut = "the connection was lost"
    return reply


def _run(work: Coroutine[Any, Any, T], deadline: float, abort: Abort) -> T:
    """Only cancelling ends a reply that drips. `asyncio.run` would go on to wait for a look-up that hangs."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    try:
        with abort.calling(lambda: loop.call_soon_threadsafe(task.cancel)):
            return loop.run_until_complete(asyncio.wait_for(task, deadline - time.monotonic()))
    except asyncio.CancelledError:
        raise Aborted from None
    finally:
        loop.run_until_complete(loop.shutdown_asyncgens())
        loop.close()


async def _get(url: httpx2.URL, objection: Objection, reply: Reply) -> None:
    site = site_of(url)
    addresses = await _addresses_of(site.host)
    permitted = [address for address in addresses if not objection(address)]
    if not permitted:
        raise Forbidden(objection(addresses[0]))
    # A transport by itself follows no redirect, keeps no cookie and reads no proxy or .netrc.
    async with httpx2.AsyncHTTPTransport() as transport:
        response = await _first_to_connect(transport, url, permitted)
        reply.status, reply.content_type = response.status_code, response.headers.get("Content-Type", "")
        if response.has_redirect_location:
            reply.location = response.headers["Location"]
        else:
            await _read(response, reply)


async def _addresses_of(host: str) -> list[Address]:
    if literal := address_in(host):
        return [literal]
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = (address_in(str(place[0]).partition("%")[0]) for *_, place in found)
    return list(dict.fromkeys(filter(None, addresses)))


async def _first_to_connect(
    transport: httpx2.AsyncHTTPTransport, url: httpx2.URL, addresses: list[Address]
) -> httpx2.Response:
    """The request and the check of the certificate still use the host's name."""
    request = httpx2.Request(
        "GET",
        url.copy_with(host=str(addresses[0])),
        headers={"Host": url.netloc.decode(), **_HEADERS},
        extensions={"sni_hostname": site_of(url).host, "timeout": {"connect": CONNECT_SECONDS}},
    )
    try:
        return await transport.handle_async_request(request)
    except (httpx2.ConnectError, httpx2.ConnectTimeout):
        if len(addresses) == 1:
            raise
    return await _first_to_connect(transport, url, addresses[1:])


async def _read(response: httpx2.Response, reply: Reply) -> None:
    """Unpacks the body itself, so that a small reply cannot swell past the limit in memory."""
    packing = response.headers.get("Content-Encoding", "").strip().lower() or "identity"
    if packing not in ("identity", "gzip", "x-gzip", "deflate"):
        raise Unavailable(f"The reply is compressed as {headline(packing, 30)!r}, which was not asked for.")
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    try:
        async for chunk in response.aiter_raw():
            body += chunk if packing == "identity" else unpacker.decompress(chunk, MAX_BYTES + 1 - len(body))
            if len(body) > MAX_BYTES:
                reply.cut = f"it is larger than {MAX_BYTES:,} bytes"
            if reply.cut or unpacker.eof:
                return
        if packing != "identity" and body:
            reply.cut = "its compressed data ends early"
    finally:
        reply.body = bytes(body[:MAX_BYTES])
