"""Reads URLs and hosts into the one spelling that rules are tried on, and that is then connected to."""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from agents.core.errors import InvalidArgument
from agents.core.text import headline

Address = IPv4Address | IPv6Address

MAX_URL = 2_000
DEFAULT_PORTS = {"http": 80, "https": 443}

_NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
_DOMAIN = re.compile(r"domain:\s*(?P<host>\[[^\]]+\]|[^\s:/\[\]]+)(?::(?P<port>[0-9]{1,5}))?")
_GLOBAL_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Some releases of Python call the first global. Azure serves its machines' own services at the second.
_NEVER_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


@dataclass(frozen=True)
class Site:
    """`host` is in lower case and ASCII, with no dot at its end. An IP address has its usual spelling."""

    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port in DEFAULT_PORTS.values() else f"{host}:{self.port}"

    @property
    def is_localhost(self) -> bool:
        return self.host.rpartition(".")[2] == "localhost"

    @property
    def is_plainly_private(self) -> bool:
        """Whether it is known not to be public with no look-up."""
        address = address_in(self.host)
        return not is_public(address) if address else self.is_localhost


def read_url(text: str) -> httpx2.URL:
    """Takes `example.com/a` for an https address. The fragment is dropped, since it is never sent."""
    text = text.strip()
    if len(text) > MAX_URL or "\\" in text.partition("?")[0]:  # Browsers read a backslash as a slash, and we do not.
        raise InvalidArgument(f"A URL has at most {MAX_URL:,} characters, and no backslash.")
    try:
        url = httpx2.URL(text if re.match(r"[A-Za-z][\w+.-]*:(?!\d)", text) else f"https://{text}", fragment=None)
        if url.scheme not in DEFAULT_PORTS:
            raise InvalidArgument(f"Only http and https URLs can be fetched, and not {headline(url.scheme)}.")
        if url.userinfo:
            raise InvalidArgument("A URL cannot hold a name or a password.")
        if url.port is not None and not 0 < url.port < 2**16:
            raise ValueError
        return url.copy_with(host=spelled(url.raw_host.decode()))
    except (httpx2.InvalidURL, ValueError):
        raise InvalidArgument(f"{headline(text)!r} is not a URL. Write it as in https://example.com/page.") from None


def site_of(url: httpx2.URL) -> Site:
    return Site(url.raw_host.decode(), url.port or DEFAULT_PORTS[url.scheme])


def read_domain(pattern: str) -> tuple[str, int | None]:
    """Gives the host and the port of a rule's pattern, such as `domain:*.example.com` or `domain:[::1]:3000`."""
    found = _DOMAIN.fullmatch("domain:*" if pattern == "*" else pattern)
    with suppress(ValueError, httpx2.InvalidURL):
        if found and 0 < int(found["port"] or 1) < 2**16:
            labels = found["host"].strip("[]").lower().removesuffix(".").split(".")
            host = ".".join(one if one.isascii() else httpx2.URL(f"//{one}").raw_host.decode() for one in labels)
            if "*" not in host or _NAME.fullmatch(host.replace("*", "x")):
                return host if "*" in host else spelled(host), int(found["port"]) if found["port"] else None
    raise InvalidArgument("write a host with no scheme or path, as in WebFetch(domain:docs.python.org)")


def spelled(host: str) -> str:
    """Raises ValueError for anything but an ASCII name or an IP address."""
    host = host.lower().removesuffix(".")
    if address := address_in(host):
        return str(address)
    if not _NAME.fullmatch(host):
        raise ValueError(host)
    return host


def address_in(host: str) -> Address | None:
    """Resolvers also take `127.1`, `0x7f000001` and `::ffff:127.0.0.1` for 127.0.0.1."""
    with suppress(ValueError, OSError):
        if ":" in host and "%" not in host:
            return IPv6Address(host).ipv4_mapped or IPv6Address(host)
        if re.fullmatch(r"[0-9a-fx.]+", host):
            return ip_address(socket.inet_aton(host))
    return None


def is_public(address: Address) -> bool:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        return is_public(inner) if inner else address in _GLOBAL_UNICAST and address.is_global
    return address.is_global and not address.is_multicast and not any(address in one for one in _NEVER_PUBLIC)
