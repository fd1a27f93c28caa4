"""Share the route's CPU time fairly. Visitors who have a page open have a share that strangers cannot use up."""

import ipaddress
import math
import os
import re
import threading
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, Lock, to_thread
from cachetools import TTLCache
from starlette.requests import Request

from core import paths
from core.errors import LabError
from core.server import visitors
from core.server.tunnel import tunnel

WINDOW_SECONDS = 10
PER_CALLER = 1_000  # requests in a window; a moving pen sends at most 250
PER_SHARE = 10_000
BYTES_PER_HIT, SECONDS_PER_HIT = 5_000, 0.005  # a large or slow drawing counts as several requests
HEAVY_BYTES, HEAVY_STROKES = 50_000, 50
MAX_WAITING = 200  # requests of one share
PROXIES = [ipaddress.ip_network(net) for net in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8")]
Answer = TypeVar("Answer")


class Refusal(LabError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _is_a_proxy(address: str) -> bool:
    try:
        return any(ipaddress.ip_address(address) in network for network in PROXIES)
    except ValueError:
        return False


def _address(request: Request) -> str:
    """Anyone can write X-Forwarded-For. Only its end, which a proxy of ours has added, can be believed."""
    forwarded = [hop.strip() for line in request.headers.getlist("x-forwarded-for") for hop in line.split(",")]
    if forwarded and (paths.space_host() or tunnel.origin):
        return next((hop for hop in reversed(forwarded) if not _is_a_proxy(hop)), forwarded[-1])
    if forwarded and "FORWARDED_ALLOW_IPS" not in os.environ:  # uvicorn would believe any caller on this machine
        return "forwarded"
    return request.client.host if request.client else ""


class Caller(NamedTuple):
    name: str
    share: str

    @classmethod
    def of(cls, request: Request) -> "Caller":
        # A class shares one address, so that is used only for a caller with no cookie.
        name = visitors.name_of(request.cookies.get(visitors.COOKIE) or _address(request))
        return cls(name, "visitors" if name in visitors.open_pages else "strangers")


class Throttle:
    def __init__(self) -> None:
        # A count lasts for one window from its first hit. Each caller costs its share a hit, which bounds their number.
        self._hits: TTLCache[str, list[int]] = TTLCache(math.inf, WINDOW_SECONDS)
        self._counting = threading.Lock()
        self._turns: WeakValueDictionary[str, Lock] = WeakValueDictionary()
        self._waiting = {"visitors": 0, "strangers": 0}
        # Heavy drawings have threads of their own, so that a digit never waits behind one.
        self._light = {"visitors": CapacityLimiter(3), "strangers": CapacityLimiter(2)}
        self._heavy = {share: CapacityLimiter(1) for share in self._light}

    def _count(self, key: str, cost: int = 0) -> int:
        with self._counting:
            hits = self._hits.setdefault(key, [0]) if cost else self._hits.get(key, [0])
            hits[0] += cost  # in place, since storing it again would prolong the window
            return hits[0]

    def _check(self, caller: Caller, cost: int) -> None:
        for who, limit, key in (("You are", PER_CALLER, caller.name), ("The server is", PER_SHARE, caller.share)):
            if self._count(key) + cost > limit:
                raise Refusal(429, f"{who} over the limit of {limit:,} requests in {WINDOW_SECONDS} s.")

    def _charged(self, caller: Caller, cost: int, work: Callable[[], Answer]) -> Answer:
        self._check(caller, cost)
        start = time.thread_time()
        try:
            return work()
        finally:
            cost += int((time.thread_time() - start) / SECONDS_PER_HIT)
            self._count(caller.name, cost)
            self._count(caller.share, cost)

    async def run(self, caller: Caller, body: bytes, work: Callable[[], Answer]) -> Answer:
        """A caller's requests run one at a time, so each is judged by what those before it have cost."""
        self._check(caller, cost := 1 + len(body) // BYTES_PER_HIT)
        if self._waiting[caller.share] >= MAX_WAITING:
            raise Refusal(429, f"The server has {MAX_WAITING} requests waiting, which is its limit.")
        is_heavy = len(body) > HEAVY_BYTES or len(re.findall(rb"\][\s\0]*\]", body)) > HEAVY_STROKES
        threads = (self._heavy if is_heavy else self._light)[caller.share]
        self._waiting[caller.share] += 1
        try:
            async with self._turns.setdefault(caller.name, Lock()):
                return await to_thread.run_sync(self._charged, caller, cost, work, limiter=threads)
        finally:
            self._waiting[caller.share] -= 1
