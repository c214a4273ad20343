"""The port is taken before anything else is done, so a clash changes nothing and an early visitor just waits."""

import errno
import ipaddress
import socket

from django.core.exceptions import ImproperlyConfigured

_BACKLOG = 1024


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ImproperlyConfigured(
                f"Port {port} is already in use. Choose another with --port. "
                "If Swarmweb is what uses it, `swarmweb login` prints a link."
            ) from error
        raise ImproperlyConfigured(f"Cannot listen there, so check --host and --port: {error.strerror}.") from error
    listener.setblocking(False)
    return listener


def bound_url(host: str, listener: socket.socket) -> str:
    """How a browser on this machine reaches the listener."""
    address, port = listener.getsockname()[:2]
    everywhere = ipaddress.ip_address(address).is_unspecified
    if listener.family == socket.AF_INET6:
        return f"http://[{'::1' if everywhere else address}]:{port}"
    return f"http://{'127.0.0.1' if everywhere else host}:{port}"
