import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import anyio
import pytest
from starlette.requests import Request

from core.server import visitors
from core.server.throttle import Caller, Refusal, Throttle
from tests.handwriting import strokes_of


def post(server, body, visitor="ann"):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request("POST", "/api/read", content, {"Cookie": f"digitlab_visitor={visitor}"})
    response = connection.getresponse()
    return response.status, json.load(response)


def test_the_route_reads_strokes(server):
    status, answer = post(server, {"strokes": strokes_of("42")})
    assert status == 200 and answer == {"status": "ok", "text": "42", "confidence": pytest.approx(1, abs=0.03)}
    _, answer = post(server, {"strokes": strokes_of("3"), "model": "small", "detail": True})
    assert sum(answer["digits"][0]["probs"]) == pytest.approx(1)
    assert [maps["shape"] for maps in answer["digits"][0]["maps"]] == [[8, 26, 26], [16, 8, 8]]
    assert post(server, {"strokes": []})[1]["status"] == "blank"


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"{", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "not valid JSON"),
        ({"strokes": [[1]]}, 400, "Stroke 1"),
        ({"strokes": [], "model": 5}, 400, "model must be text"),
        ({"strokes": [], "model": "../models/small"}, 404, "model is neither"),
        (b" " * 1_000_001, 413, "at most 1,000,000 bytes"),
    ],
    ids=range(7),
)
def test_a_bad_request_names_its_fault(server, body, status, message):
    got, answer = post(server, body)
    assert (got, answer["status"]) == (status, "error") and message in answer["message"]


def test_one_visitor_over_the_limit_does_not_stop_another_at_the_same_address(server):
    heavy = b'{"strokes": []}' + b" " * 900_000
    assert [post(server, heavy, "greedy")[0] for _ in range(7)] == [200] * 5 + [429] * 2
    assert post(server, {"strokes": []}, "bob")[0] == 200


def request_from(address, forwarded=None, cookie=None):
    headers = {b"x-forwarded-for": forwarded, b"cookie": cookie and f"digitlab_visitor={cookie}"}
    lines = [(name, value.encode()) for name, value in headers.items() if value]
    return Caller.of(Request({"type": "http", "client": (address, 1), "headers": lines}))


def test_a_forwarded_address_counts_only_behind_a_spaces_proxy(monkeypatch):
    assert request_from("203.0.113.1", "203.0.113.1") == request_from("203.0.113.2", "203.0.113.2")
    monkeypatch.setenv("SPACE_HOST", "ada-lab.hf.space")
    ann = request_from("10.0.0.1", "203.0.113.1")
    assert ann != request_from("10.0.0.1", "203.0.113.2")
    assert ann == request_from("10.0.0.1", "198.51.100.9, 203.0.113.1, 10.0.0.7")


def test_junk_under_fresh_cookies_leaves_an_open_page_its_share(monkeypatch):
    monkeypatch.setitem(visitors.open_pages, visitors.name_of("honest"), 1)

    async def flood():
        throttle = Throttle()
        with pytest.raises(Refusal, match="The server is over"):
            for number in range(100):
                await throttle.run(request_from("127.0.0.1", cookie=f"junk{number}"), bytes(900_000), int)
        return await throttle.run(request_from("127.0.0.1", cookie="honest"), bytes(900_000), lambda: "read")

    with ThreadPoolExecutor(1) as elsewhere:  # Playwright may have an event loop in this thread
        assert elsewhere.submit(anyio.run, flood).result() == "read"


def test_a_digit_does_not_wait_behind_heavy_drawings():
    heavy, release, started = json.dumps({"strokes": [[[0, 0]]] * 1000}).encode(), threading.Event(), []

    async def crowd():
        throttle = Throttle()
        async with anyio.create_task_group() as tasks:
            for number in range(8):
                caller = request_from("127.0.0.1", cookie=f"greedy{number % 4}")
                tasks.start_soon(throttle.run, caller, heavy, lambda: started.append(1) or release.wait(30))
            await anyio.sleep(0.1)
            running = await throttle.run(request_from("127.0.0.1"), b"{}", lambda: len(started))
            release.set()
        return running

    with ThreadPoolExecutor(1) as elsewhere:
        assert elsewhere.submit(anyio.run, crowd).result() == 1
