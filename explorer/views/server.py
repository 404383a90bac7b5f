"""The server around the pages: how it starts, and how it knows its owner."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
from starlette.datastructures import Headers, MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Receive, Scope, Send

#: Whoever knows it may open the owner's files. It is printed in the terminal, and is new at each start.
ACCESS_CODE = secrets.token_hex(8)
#: The header in which the server hands the code to a page that the owner's own account has opened.
CODE_HEADER = "x-pybridge-code"
#: Linux lists every connection here, with the account that made it.
_CONNECTIONS = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"


def is_on_loopback() -> bool:
    return st.get_option("server.address") in ("127.0.0.1", "localhost", "::1")


def is_shared() -> bool:
    """Say whether the explorer serves others. Behind the owner's proxy, every visitor looks like the owner."""
    return "PYBRIDGE_SHARED" in os.environ or not is_on_loopback()


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    MultiPartParser.spool_max_size = 0  # no limit; otherwise an upload over 1 MB would pass through a temporary file
    print(f"  Code for opening files by their path: {ACCESS_CODE}\n", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(address_to_open(),), daemon=True).start()
    yield


def address_to_open() -> str:
    """Give the address for the owner's browser, with the code unless the explorer is shared or runs on Linux.

    Linux shows a browser's command line to every account, and needs no code, since it says who is connected.
    """
    host = st.get_option("server.address") or "localhost"
    host = {"0.0.0.0": "localhost", "::": "localhost", "::1": "[::1]"}.get(host, host)
    scheme = "https" if st.get_option("server.sslCertFile") else "http"
    address = f"{scheme}://{host}:{st.get_option('server.port')}/{st.get_option('server.baseUrlPath')}"
    return address if is_shared() or sys.platform == "linux" else f"{address}?code={ACCESS_CODE}"


class RecogniseOwner:
    """Gives the code to a page whose connection was made by the account that runs the server."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket" and not is_shared() and comes_from_owner(scope):
            MutableHeaders(scope=scope)[CODE_HEADER] = ACCESS_CODE
        await self._app(scope, receive, send)


def comes_from_owner(scope: Scope) -> bool:
    # A forwarded connection is somebody else's, and its client's address is whatever the header claims.
    is_forwarded = any("forwarded" in name or name in ("via", "x-real-ip") for name in Headers(scope=scope))
    if is_forwarded or sys.platform != "linux":
        return False
    return account_connected(scope["client"], scope["server"]) == os.geteuid()


def account_connected(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """Find the user id behind the client's end of a connection within this machine, if it is listed."""
    ends = [_as_listed(*client), _as_listed(*server), _ESTABLISHED]
    for table in _CONNECTIONS:
        with suppress(OSError):
            for fields in map(str.split, table.read_text().splitlines()):
                if fields[1:4] == ends:
                    return int(fields[7])
    return None


def _as_listed(host: str, port: int) -> str:
    """Write an address as the kernel lists it: in 32-bit words in the machine's byte order."""
    packed = socket.inet_pton(socket.AF_INET6 if ":" in host else socket.AF_INET, host)
    return "".join(f"{word:08X}" for word in memoryview(packed).cast("I")) + f":{port:04X}"
