"""What the pages' JavaScript asks for without a rerun: the reading of strokes, and a run's progress and moments."""

import json
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from core import paths
from core.errors import LabError
from core.ink import reading, strokes, view
from core.models import catalogue, model
from core.runs import moments, store
from core.runs.run import STEPS, Run
from core.server import progress, visitors
from core.server.scheduler import scheduler
from core.server.throttle import WINDOW_SECONDS, Caller, Refusal, Throttle

# Seconds that a moving pen leaves between requests. While runs are waiting, they need the cores more.
PAUSE, CROWDED_PAUSE, PAUSE_PER_VISITOR = 0.04, 0.25, 0.005
MOMENTS_PAUSE = 0.15
PAUSE_PER_CPU_SECOND = 4  # which keeps a long number within its caller's limit
Handler = Callable[[Request], Awaitable[Response]]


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
    in_a_crowd = max(CROWDED_PAUSE, PAUSE_PER_VISITOR * len(visitors.open_pages))
    pause = max(in_a_crowd if scheduler.crowded else PAUSE, PAUSE_PER_CPU_SECOND * (time.thread_time() - start))
    return described | {"pause": pause}


def _news(run: Run, asked: Mapping[str, str]) -> dict[str, Any]:
    """A run's moments and losses, beyond those that the page has already."""
    try:
        known_lines, known_losses = (max(int(asked.get(name, "0")), 0) for name in ("lines", "losses"))
        all_lines, steps = moments.lines(run.folder), run.rows(STEPS)
        new_lines = [json.loads(line) for line in all_lines[known_lines:]]
    except (ValueError, OSError):
        raise LabError("lines and losses must be whole numbers, and the run's moments whole.") from None
    return {
        "restarted": known_lines > len(all_lines) or known_losses > len(steps),
        "lines": new_lines,
        "losses": [(row["step"], row["loss"]) for row in steps[known_losses:]],
        "pause": progress.pause(run, MOMENTS_PAUSE),
    }


def _refusing(handler: Handler) -> Handler:
    async def answer(request: Request) -> Response:
        try:
            return await handler(request)
        except ClientDisconnect:
            return Response(status_code=400)
        except LabError as error:
            status = error.status if isinstance(error, Refusal) else 400
            headers = {"Retry-After": str(WINDOW_SECONDS)} if status == 429 else None
            return JSONResponse(reading.failure(error), status, headers)

    return answer


def routes(base_path: str = "") -> list[Route]:
    reading_throttle, watching_throttle = Throttle(), Throttle()  # so that a pen never waits for a timeline

    async def read(request: Request) -> Response:
        body = await _body(request)
        return await reading_throttle.run(Caller.of(request), body, lambda: JSONResponse(_answer(body)))

    def about_a_run(describe: Callable[[Run, Mapping[str, str]], dict[str, Any]]) -> Handler:
        def answer(request: Request) -> Response:
            if not (run := store.find(request.path_params["run"])):
                raise Refusal(404, "There is no such run.")
            return JSONResponse(describe(run, request.query_params))

        return _refusing(lambda request: watching_throttle.run(Caller.of(request), b"", lambda: answer(request)))

    return [
        Route(f"{base_path}/api/read", _refusing(read), methods=["POST"]),
        Route(f"{base_path}/api/runs/{{run}}/moments", about_a_run(_news)),
        Route(f"{base_path}/api/runs/{{run}}/progress", about_a_run(lambda run, _: progress.describe(run))),
    ]
