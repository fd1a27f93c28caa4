"""POST /api/read: strokes in, a reading out. The Draw page calls it while the pen is down. Nothing is kept."""

from typing import Any

from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core import model, paths, reading, view, visitors
from core.errors import LabError
from core.ink import strokes

WINDOW_SECONDS = 10
PER_VISITOR = RateLimitItemPerSecond(1_000, WINDOW_SECONDS)  # a moving pen sends at most 250
IN_ALL = RateLimitItemPerSecond(10_000, WINDOW_SECONDS)
BYTES_PER_HIT = 5_000  # a large drawing takes longer, so it counts as several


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
        asked.get("model", reading.DEFAULT_MODEL),
        asked.get("centre", True),
        asked.get("detail", False),
    )
    if not (isinstance(name, str) and isinstance(centre, bool) and isinstance(detail, bool)):
        raise LabError("model must be text; centre and detail must be true or false.")
    drawing = strokes.Drawing(asked.get("strokes"))
    if not (folder := paths.find_run_folder(name)):
        raise Refusal(404, "model is neither a shipped model's name nor a run's id.")
    network = model.load(folder / paths.MODEL_FILE)
    result = reading.read(drawing, network, centre)
    return view.describe(result, network, drawing) if detail else result.summary()


def routes() -> list[Route]:
    limiter = FixedWindowRateLimiter(MemoryStorage())

    def charge(request: Request, cost: int) -> None:
        # A class shares one address, so that is used only for a caller with no cookie.
        caller = request.cookies.get(visitors.COOKIE) or (request.client.host if request.client else "")
        if not limiter.test(IN_ALL, cost=cost):
            raise Refusal(429, f"The server is over its limit of {IN_ALL.amount:,} requests in {WINDOW_SECONDS} s.")
        if not limiter.hit(PER_VISITOR, visitors.name_of(caller), cost=cost):
            raise Refusal(429, f"You are over the limit of {PER_VISITOR.amount:,} requests in {WINDOW_SECONDS} s.")
        limiter.hit(IN_ALL, cost=cost)

    async def read(request: Request) -> Response:
        try:
            body = await _body(request)
            charge(request, 1 + len(body) // BYTES_PER_HIT)
            return JSONResponse(await run_in_threadpool(_answer, body))
        except ClientDisconnect:
            return Response(status_code=400)
        except LabError as error:
            status = error.status if isinstance(error, Refusal) else 400
            headers = {"Retry-After": str(WINDOW_SECONDS)} if status == 429 else None
            return JSONResponse(reading.failure(error), status, headers)

    return [Route("/api/read", read, methods=["POST"])]
