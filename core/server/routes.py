"""POST /api/read: strokes in, a reading out. The Draw page calls it while the pen is down. Nothing is kept."""

import time
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core import paths
from core.errors import LabError
from core.ink import reading, strokes, view
from core.models import catalogue, model
from core.server.scheduler import scheduler
from core.server.throttle import WINDOW_SECONDS, Caller, Refusal, Throttle

# Seconds that a moving pen leaves between requests. While runs are waiting, they need the cores more.
PAUSE, CROWDED_PAUSE = 0.04, 0.25
PAUSE_PER_CPU_SECOND = 4  # which keeps a long number within its caller's limit


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > strokes.MAX_DRAWING_BYTES:
            raise Refusal(413, f"A request can be at most {strokes.MAX_DRAWING_BYTES:,} bytes.")
    return bytes(body)


def _answer(body: bytes) -> dict[str, Any]:
    start, asked = time.thread_time(), strokes.parse_json(body)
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
    described = view.describe(result, network, drawing)
    pause = max(CROWDED_PAUSE if scheduler.crowded else PAUSE, PAUSE_PER_CPU_SECOND * (time.thread_time() - start))
    return described | {"pause": pause}


def routes(base_path: str = "") -> list[Route]:
    throttle = Throttle()

    async def read(request: Request) -> Response:
        try:
            body = await _body(request)
            return await throttle.run(Caller.of(request), body, lambda: JSONResponse(_answer(body)))
        except ClientDisconnect:
            return Response(status_code=400)
        except LabError as error:
            status = error.status if isinstance(error, Refusal) else 400
            headers = {"Retry-After": str(WINDOW_SECONDS)} if status == 429 else None
            return JSONResponse(reading.failure(error), status, headers)

    return [Route(f"{base_path}/api/read", read, methods=["POST"])]
