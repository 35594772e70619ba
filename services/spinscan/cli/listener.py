"""The gateway's socket."""

import errno
import socket

from spinscan.schemas.problems import InputError


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be opened ({error.strerror})"
        raise InputError("port-in-use", f"Port {port} {cause}. Choose another with --port.") from None
    # Connections inherit this. Without it, each reply's second segment waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
