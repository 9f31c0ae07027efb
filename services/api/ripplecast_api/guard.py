"""Who may reach the API."""

import functools
import hmac
import ipaddress

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ripplecast.errors import RipplecastError
from ripplecast.settings import Settings
from ripplecast_api.faults import fault
from ripplecast_api.routes import page

# None of these holds anything about a user or a post.
OPEN_PATHS = frozenset({*page.FILES, "/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"})


def require_token_beyond_loopback(settings: Settings) -> None:
    host = settings.published_host or settings.host
    address = _address(host)
    if not settings.token and not (host == "localhost" or (address and address.is_loopback)):
        raise RipplecastError(
            f"listening on {host} needs an API token: set RIPPLECAST_TOKEN to a long secret"
        )


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.token.get_secret_value().encode() if settings.token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        origin = headers.get("origin")
        if origin is not None and origin.lower().partition("://")[2] != host:
            return fault(403, "Origin: a web page on another origin may not use this API")
        if self._token is None:
            if _could_be_rebound(host):
                return fault(403, "Host: without RIPPLECAST_TOKEN, use localhost or an IP address")
        elif scope["path"] not in OPEN_PATHS:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(offered.encode("latin-1"), self._token):
                return fault(401, "Authorization: send `Bearer <token>`", {"WWW-Authenticate": "Bearer"})
        return None


@functools.lru_cache(maxsize=16)  # parsing an address is slow
def _could_be_rebound(host: str) -> bool:
    """A web page's own domain can be pointed at loopback. A public domain has a dot, and is no address."""
    name = host if host.endswith("]") or ":" not in host else host.rpartition(":")[0]
    return "." in name and not name.endswith(".localhost") and _address(name) is None


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return None
