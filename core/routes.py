"""POST /api/read: strokes in, a reading out. The Draw page calls it while the pen is down. Nothing is kept."""

import time
from typing import Any

from anyio import CapacityLimiter, to_thread
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core import catalogue, model, paths, reading, view, visitors
from core.errors import LabError
from core.ink import strokes
from core.trainer import trainer

# Seconds that a moving pen leaves between requests. While runs are waiting, they need the cores more.
PAUSE, CROWDED_PAUSE = 0.04, 0.25
WINDOW_SECONDS = 10
PER_VISITOR = RateLimitItemPerSecond(1_000, WINDOW_SECONDS)  # a moving pen sends at most 250
IN_ALL = RateLimitItemPerSecond(10_000, WINDOW_SECONDS)
BYTES_PER_HIT, SECONDS_PER_HIT = 5_000, 0.01  # a large or slow drawing counts as several requests


class Refusal(LabError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > strokes.MAX_DRAWING_BYTES:
            raise Refusal(413, f"A request can be at most {strokes.MAX_DRAWING_BYTES:,} bytes.")
    return bytes(body)


def _answer(body: bytes) -> dict[str, Any]:
    asked = strokes.parse_json(body)
    name, centre, detail = (
        asked.get("model", paths.DEFAULT_MODEL),
        asked.get("centre", True),
        asked.get("detail", False),
    )
    if not (isinstance(name, str) and isinstance(centre, bool) and isinstance(detail, bool)):
        raise LabError("model must be text; centre and detail must be true or false.")
    drawing = strokes.Drawing(asked.get("strokes"))
    if not (path := catalogue.model_path(name)):
        raise Refusal(404, "model is neither a shipped model's name nor a run's id.")
    network = model.load(path)
    result = reading.read(drawing, network, centre)
    if not detail:
        return result.summary()
    return view.describe(result, network, drawing) | {"pause": CROWDED_PAUSE if trainer.crowded else PAUSE}


def routes() -> list[Route]:
    limiter = FixedWindowRateLimiter(MemoryStorage())
    threads = CapacityLimiter(4)  # bounds the memory, and leaves Streamlit's own threads free

    def answer_within_limits(body: bytes, caller: str) -> dict[str, Any]:
        allowances = [("You are", PER_VISITOR, caller), ("The server is", IN_ALL, "")]
        cost = 1 + len(body) // BYTES_PER_HIT
        for who, limit, key in allowances:
            if not limiter.test(limit, key, cost=cost):
                raise Refusal(429, f"{who} over the limit of {limit.amount:,} requests in {WINDOW_SECONDS} s.")
        start = time.thread_time()
        try:
            return _answer(body)
        finally:
            for _, limit, key in allowances:
                limiter.hit(limit, key, cost=cost + int((time.thread_time() - start) / SECONDS_PER_HIT))

    async def read(request: Request) -> Response:
        # A class shares one address, so that is used only for a caller with no cookie.
        caller = request.cookies.get(visitors.COOKIE) or (request.client.host if request.client else "")
        try:
            body = await _body(request)
            answer = await to_thread.run_sync(answer_within_limits, body, visitors.name_of(caller), limiter=threads)
            return JSONResponse(answer)
        except ClientDisconnect:
            return Response(status_code=400)
        except LabError as error:
            status = error.status if isinstance(error, Refusal) else 400
            headers = {"Retry-After": str(WINDOW_SECONDS)} if status == 429 else None
            return JSONResponse(reading.failure(error), status, headers)

    return [Route("/api/read", read, methods=["POST"])]
