"""The gateway's socket."""

import errno
import ipaddress
import socket

from spinscan.schemas.problems import InputError
from spinscan.schemas.settings import Settings


def listen(settings: Settings) -> socket.socket:
    host, port = settings.permitted_host(), settings.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError("port-in-use", f"Port {port} is in use. Choose another with --port.") from None
        raise InputError(
            "bad-address",
            f"Port {port} on {host!r} cannot be opened: {error.strerror}. Check --host and --port.",
        ) from None
    # Connections inherit this. Without it, each reply's second segment waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    """The `host:port` at which this machine reaches it."""
    host, port, *_ = listener.getsockname()
    everywhere = ipaddress.ip_address(host).is_unspecified
    if listener.family == socket.AF_INET6:
        return f"[{'::1' if everywhere else host}]:{port}"
    return f"{'127.0.0.1' if everywhere else host}:{port}"
