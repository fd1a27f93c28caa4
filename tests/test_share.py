"""The tunnel and the app's addresses, without a server."""

import socket
from types import SimpleNamespace

import psutil
import pytest
from starlette.requests import Request

from core.errors import LabError
from core.server import reach, throttle, tunnel
from tests import https
from tests.conftest import eventually


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", https.stand_in_cloudflared(tmp_path)["PATH"])
    return tunnel.find_program()


def test_without_the_program_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LabError, match="brew install cloudflared"):
        tunnel.find_program()


def test_closing_ends_the_program(program, tmp_path):
    (ours := tunnel.Tunnel()).open(program, "http://localhost:1", lambda: None)
    assert eventually(lambda: ours.origin) == https.PUBLIC
    ours.close()
    assert not psutil.pid_exists(int((tmp_path / "started").read_text().split()[0]))


def test_a_tunnel_that_fails_gives_its_cause_and_no_address(program, monkeypatch, capsys):
    monkeypatch.setenv("OFFLINE", "1")
    printed = []
    (ours := tunnel.Tunnel()).open(program, "http://localhost:1", lambda: printed.append("announced"))
    eventually(lambda: printed.append(capsys.readouterr().out) or "no such host" in "".join(printed))
    ours.close()
    assert "gave no address" in "".join(printed) and "announced" not in printed


def test_behind_the_tunnel_callers_are_told_apart_by_what_it_has_added(monkeypatch):
    def caller(forwarded):
        return throttle.Caller.of(Request({"type": "http", "headers": [(b"x-forwarded-for", forwarded)]}))

    monkeypatch.setattr(tunnel.tunnel, "origin", https.PUBLIC)
    assert caller(b"198.51.100.1, 203.0.113.7") == caller(b"203.0.113.7") != caller(b"203.0.113.8")


@pytest.mark.parametrize(
    ("host", "hosts"),
    [("localhost", []), ("127.0.0.1", []), ("0.0.0.0", ["192.168.1.5"]), ("fd00::1", ["[fd00::1]"])],
)
def test_only_addresses_that_others_can_use_are_offered(monkeypatch, host, hosts):
    card = [SimpleNamespace(family=socket.AF_INET, address=one) for one in ("127.0.0.1", "169.254.1.1", "192.168.1.5")]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"all": card})
    assert reach.Listener(host, 8501, "/lab").for_others() == [f"http://{one}:8501/lab" for one in hosts]
