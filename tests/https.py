"""Stand-ins for a tunnel or a Space: an HTTPS proxy on loopback, a browser that knows only it, and a cloudflared."""

import asyncio
import os
import ssl
import sys
import threading
from contextlib import contextmanager, suppress

import trustme

from tests.driving import CHROMIUM

PUBLIC = "https://four-made-up-words.trycloudflare.com"
CLOUDFLARED = f"""
import os, pathlib, sys, time
pathlib.Path(sys.argv[0]).with_name("started").write_text(" ".join([str(os.getpid()), *sys.argv[1:]]))
log = lambda text: print("2027-01-04T10:00:00Z", text, file=sys.stderr, flush=True)
log("INF Subject to the terms (https://www.cloudflare.com/website-terms/). Requesting a Tunnel on trycloudflare.com...")
if os.environ.get("OFFLINE"):
    sys.exit('failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host')
log("INF |  {PUBLIC}  |")
for _ in range(2000):  # more than a pipe holds
    log("INF " + "registered " * 10)
pathlib.Path(sys.argv[0]).with_name("serving").touch()
time.sleep(300)
"""


def stand_in_cloudflared(folder):
    """Returns the variables that put it on the PATH."""
    (program := folder / "cloudflared").write_text(f"#!{sys.executable}{CLOUDFLARED}")
    program.chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


async def _copy(source, target):
    with suppress(OSError):
        while chunk := await source.read(1 << 20):
            target.write(chunk)
            await target.drain()
    target.close()


@contextmanager
def proxy(port):
    """Yields its own port. It keeps the Host header, and says who asked and how. Each request has a connection."""

    async def relay(reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            head = (await reader.readuntil(b"\r\n\r\n"))[:-2].replace(b"Connection: keep-alive", b"Connection: close")
            answers, behind = await asyncio.open_connection("127.0.0.1", port)
            behind.write(head + b"X-Forwarded-Proto: https\r\nX-Forwarded-For: 203.0.113.7\r\n\r\n")
            await asyncio.gather(_copy(reader, behind), _copy(answers, writer))

    trustme.CA().issue_cert("stand-in.test").configure_cert(tls := ssl.create_default_context(ssl.Purpose.CLIENT_AUTH))
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(relay, "127.0.0.1", 0, ssl=tls), loop).result()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(server.close)


@contextmanager
def behind_a_proxy(browser, port):
    """Yields a browser context in which every host name but this machine's leads to the proxy on loopback."""
    with proxy(port) as front:
        rules = f"--host-resolver-rules=MAP * 127.0.0.1:{front}, EXCLUDE localhost, EXCLUDE 127.0.0.1"
        options = ["--disable-gpu", "--no-proxy-server", "--ignore-certificate-errors", rules]
        with browser.browser_type.launch(executable_path=CHROMIUM, args=options) as own:
            yield own.new_context(viewport={"width": 1366, "height": 768})
