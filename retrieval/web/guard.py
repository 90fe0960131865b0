"""What every request passes through: who may ask, how much they may send, what a browser may do.

A server on loopback can still be reached by any page that its user has open. Such a page either
names its own origin, or has pointed its own host name at this machine.
"""

import ipaddress
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
SECRET_HEADER = "X-Shapemover-Secret"  # a proxy that authenticates has taken Authorization
PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """The one form that every error takes."""
    return JSONResponse({"error": message}, status, headers)


@dataclass(frozen=True, kw_only=True)
class Hosts:
    """What a Host header may name, besides localhost and the loopback addresses.

    Only a name can be pointed at this machine by a stranger, so `any_address` is safe to allow.
    """

    names: frozenset[str] = frozenset()
    any_address: bool = False

    def admit(self, header: str) -> bool:
        """Whether a request with this Host header is meant for this server."""
        try:
            parts = urlsplit(f"//{header}")
            name, _ = parts.hostname or "", parts.port
            if parts.netloc != header or "@" in header:
                return False
            if name == "localhost" or name in self.names:
                return True
            return ipaddress.ip_address(name).is_loopback or self.any_address
        except ValueError:
            return False


@dataclass(frozen=True, kw_only=True)
class EditAccess:
    """Whether the server takes edits, and the secret that they need if others can reach it."""

    enabled: bool = False
    secret: str | None = None

    def refusal_of(self, headers: Headers) -> str | None:
        """Why a request with these headers may not edit; None if it may."""
        if not self.enabled:
            return "this server takes no edits: start it with --edit"
        if self.secret is None:
            proxied = any(name in headers for name in PROXY_HEADERS)
            return "editing through a proxy needs --allow-host, and its secret" if proxied else None
        given = headers.get(SECRET_HEADER, "").encode("latin-1")
        if not secrets.compare_digest(given, self.secret.encode()):
            return "editing needs the secret: open the address that the server printed"
        return None


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that refuses strangers, and adds `HEADERS` to every response."""

    app: ASGIApp
    hosts: Hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self.app
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            if not self.hosts.admit(headers.get("host", "")):
                answer = refusal(400, "this host name is not served: see --allow-host")
            elif _from_another_site(headers) and not _opens_the_page(scope, headers):
                answer = refusal(403, "requests from other sites are refused")
        await answer(scope, receive, send_guarded)


async def read_body(request: Request, limit: int, what: str = "image") -> bytes:
    """The body, refused as soon as it is known to be longer than `limit` bytes."""
    too_long = HTTPException(413, f"the {what} is larger than {limit / 2**20:g} MB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_long
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_long
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut off") from None
    return bytes(body)


def _from_another_site(headers: Headers) -> bool:
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers["host"].lower()


def _opens_the_page(scope: Scope, headers: Headers) -> bool:
    """A link to the page may stand anywhere."""
    asked = scope["method"], scope["path"], headers.get("sec-fetch-dest")
    return asked == ("GET", "/", "document")
