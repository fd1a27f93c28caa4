"""Everyone is a visitor, known only by a secret that lives in a cookie in their browser."""

import hashlib
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "digitlab_visitor"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow; every visit renews it


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def name_of(secret: str) -> str:
    """Names a visitor's folder without giving away their secret."""
    return hashlib.sha256(secret.encode()).hexdigest()[:32]


def _cookie(request: HTTPConnection, name: str, value: str) -> str:
    # Inside another site's iframe, as on Hugging Face, browsers accept only a partitioned cookie.
    framed = request.headers.get("sec-fetch-dest") == "iframe"
    scope = "SameSite=None; Secure; Partitioned" if framed else "SameSite=Lax"
    return f"{name}={value}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; {scope}"


class VisitorCookie:
    """Middleware that hands out the secret with the page, before its script first runs."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or "text/html" not in (request := HTTPConnection(scope)).headers.get("accept", ""):
            return await self.app(scope, receive, send)
        secret = request.cookies.get(COOKIE, "")
        if not (len(secret) >= 32 and secret.isascii() and secret.replace("-", "").replace("_", "").isalnum()):
            secret = new_secret()

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("set-cookie", _cookie(request, COOKIE, secret))
                headers["cache-control"] = "private, no-cache"  # no proxy may hand one secret to two people
            await send(message)

        return await self.app(scope, receive, send_with_cookie)
