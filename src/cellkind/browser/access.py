"""Who may use the viewer: every user of a machine can connect to its loopback address."""

import os
import secrets
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from flask import Request

LOOPBACK = "127.0.0.1"
_SOCKETS = Path("/proc/net/tcp")
_CONNECTED, _LISTENING = "01", "0A"


class Access:
    """Admits whoever has the key, and connections that the system says are the same user's."""

    def __init__(self, listener: socket.socket) -> None:
        self._end = listener.getsockname()
        self.key = secrets.token_hex(16)
        self._plain_address = f"http://{LOOPBACK}:{self._end[1]}/"
        # Not a cookie, which the browser would also send to other users' ports.
        self.address = f"{self._plain_address}?key={self.key}"

    def admits(self, request: Request) -> bool:
        if secrets.compare_digest(request.args.get("key", "").encode(), self.key.encode()):
            return True
        peer = request.remote_addr, request.environ["REMOTE_PORT"]
        # A socket that has been closed is listed as root's, so the state counts too.
        return _is_this_users(peer, self._end, _CONNECTED)

    @contextmanager
    def address_to_open(self) -> Iterator[str]:
        """An address for a browser's command line, which other users can read: it has no key."""
        if _is_this_users(self._end, ("0.0.0.0", 0), _LISTENING):
            yield self._plain_address
            return
        with TemporaryDirectory(prefix="cellkind-") as private:
            page = Path(private, "viewer.html")
            redirect = f'<meta http-equiv="refresh" content="0; url={self.address}">'
            page.write_text(f"<!doctype html>{redirect}", encoding="utf-8")
            yield page.as_uri()


def _is_this_users(near: tuple, far: tuple, state: str) -> bool:
    """Whether the system lists such a socket as this user's. Only Linux keeps the list."""
    try:
        rows = [line.split() for line in _SOCKETS.read_text(encoding="ascii").splitlines()]
    except OSError:
        return False
    wanted = [_as_listed(*near), _as_listed(*far), state]
    return any(row[1:4] == wanted and int(row[7]) == os.geteuid() for row in rows)


def _as_listed(host: str, port: int) -> str:
    return f"{int.from_bytes(socket.inet_aton(host), sys.byteorder):08X}:{port:04X}"
