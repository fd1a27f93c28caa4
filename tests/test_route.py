import json
from http.client import HTTPConnection

import pytest

from tests.handwriting import strokes_of


def post(server, body, visitor="ann"):
    connection = HTTPConnection("127.0.0.1", server.port, timeout=30)
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    connection.request("POST", "/api/read", content, {"Cookie": f"digitlab_visitor={visitor}"})
    response = connection.getresponse()
    return response.status, json.load(response)


def test_the_route_reads_strokes(server):
    status, answer = post(server, {"strokes": strokes_of("42")})
    assert status == 200 and answer == {"status": "ok", "text": "42", "confidence": pytest.approx(0.9, abs=0.1)}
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
