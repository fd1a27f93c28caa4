"""Everyone is a visitor, known only by a secret in a cookie. The owner also has the server's token in one."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core.runs import store
from core.runs.run import Run

COOKIE, OWNER_COOKIE = "digitlab_visitor", "digitlab_owner"
OWNER_TOKEN = secrets.token_urlsafe(32)  # new at each start, and never written to a file
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow; every visit renews it
open_pages: Counter[str] = Counter()  # by visitor


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def name_of(secret: str) -> str:
    """Names a visitor's folder without giving away their secret."""
    return hashlib.sha256(secret.encode()).hexdigest()[:32]


def is_the_token(text: str) -> bool:
    return secrets.compare_digest(text.encode(errors="replace"), OWNER_TOKEN.encode())


@dataclass(frozen=True)
class Visitor:
    name: str
    is_owner: bool = False

    @classmethod
    def with_cookies(cls, cookies: Mapping[str, str], spare_secret: str) -> "Visitor":
        return cls(name_of(cookies.get(COOKIE) or spare_secret), is_the_token(cookies.get(OWNER_COOKIE, "")))

    def runs(self) -> list[Run]:
        """The visitor's runs, newest first."""
        own = store.stored(self.name) + (store.stored(store.COMMAND_LINE) if self.is_owner else [])
        return sorted(own, key=lambda run: -run.record.created)

    def may_change(self, run: Run) -> bool:
        """Stop, rename or delete it."""
        return not run.shipped and (self.is_owner or run.visitor == self.name)


def asks_for_a_page(scope: Scope) -> bool:
    return scope["type"] == "http" and "text/html" in Headers(scope=scope).get("accept", "")


def _cookie(request: HTTPConnection, name: str, value: str) -> str:
    # Inside another site's iframe, as on Hugging Face, browsers accept only a partitioned cookie.
    framed = request.headers.get("sec-fetch-dest") == "iframe"
    by_itself = "SameSite=Lax; Secure" if request.headers.get("x-forwarded-proto") == "https" else "SameSite=Lax"
    scope = "SameSite=None; Secure; Partitioned" if framed else by_itself
    return f"{name}={value}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; {scope}"


class VisitorCookie:
    """Middleware that hands out the secret with the page, before its script first runs."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not asks_for_a_page(scope):
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        if is_the_token(request.query_params.get("token", "")):  # out of the address, before anyone can copy it
            cookie = {"set-cookie": _cookie(request, OWNER_COOKIE, OWNER_TOKEN), "cache-control": "no-store"}
            return await RedirectResponse("./", 303, cookie)(scope, receive, send)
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


class CountOpenPages:
    """Middleware that keeps `open_pages`. Each page has a websocket for as long as it is open."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "websocket" or not (secret := HTTPConnection(scope).cookies.get(COOKIE)):
            return await self.app(scope, receive, send)
        open_pages[name := name_of(secret)] += 1
        try:
            return await self.app(scope, receive, send)
        finally:
            open_pages[name] -= 1
            if not open_pages[name]:
                del open_pages[name]
