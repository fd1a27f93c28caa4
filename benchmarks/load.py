"""A class on one server: each visitor presses Train, leaves that tab open, and draws in another."""

import asyncio
import json
import os
import random
import re
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.session import Tab, open_tab
from core.runs import store
from core.server import visitors
from tests.driving import SEVEN, Server

STROKE_SECONDS, POINTS = 0.8, 48
BETWEEN_DIGITS = (2, 4)
SINGLES, MAX_SECONDS = 3, 900
LEAST_WAIT = 10  # seconds; under that, one run more or less is a large factor
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@dataclass
class Tally:
    latencies: list[float] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    memory: float = 0
    foretold: dict[str, tuple[float, float]] = field(default_factory=dict)  # by run: when, and the first wait shown
    waits: list[tuple[float, float]] = field(default_factory=list)  # foretold, and real


async def ask(streams: Streams, cookie: str, request: str, body: bytes = b"") -> bytes:
    """By hand, since an HTTP client would cost as much CPU as the route does."""
    reader, writer = streams
    head = f"{request} HTTP/1.1\r\nHost: localhost\r\nCookie: {cookie}\r\nContent-Length: {len(body)}\r\n\r\n"
    writer.write(head.encode() + body)
    headers = await reader.readuntil(b"\r\n\r\n")
    return await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))


async def keep_drawing(server: Server, cookie: str, tab: Tab, chance: random.Random, tally: Tally) -> None:
    corners = np.array(SEVEN[0]) * chance.uniform(0.5, 1)
    stroke = np.stack([np.interp(np.linspace(0, 4, POINTS), range(5), axis) for axis in corners.T], 1).round(1).tolist()
    await asyncio.sleep(chance.uniform(0, BETWEEN_DIGITS[1]))
    while True:
        streams = await asyncio.open_connection("127.0.0.1", server.port)
        down, drawn = time.perf_counter(), 0.0
        while drawn < 1:
            asked = time.perf_counter()
            drawn = (asked - down) / STROKE_SECONDS
            body = json.dumps({"strokes": [stroke[: 2 + int(drawn * POINTS)]], "detail": True}).encode()
            answer = json.loads(await ask(streams, cookie, "POST /api/read", body))
            tally.latencies.append((now := time.perf_counter()) - asked)
            if answer["status"] == "error" or (drawn >= 1 and answer["text"] != "7"):
                tally.faults.append(str(answer)[:200])
            pause = answer.get("pause", 0)  # obeyed as pen.js does
            await asyncio.sleep(min(asked + pause, down + STROKE_SECONDS) - now)  # lifting the pen asks at once
        streams[1].close()
        await tab.draw(stroke)
        tally.memory = max(tally.memory, server.process.memory_info().rss / 1e6)
        await asyncio.sleep(chance.uniform(*BETWEEN_DIGITS))


async def about(server: Server, cookie: str, path: str, tally: Tally) -> dict[str, Any]:
    streams = await asyncio.open_connection("127.0.0.1", server.port)
    news = json.loads(await ask(streams, cookie, f"GET /api/runs/{path}"))
    streams[1].close()
    if "pause" not in news:
        tally.faults.append(str(news)[:200])
    return news


async def follow_moments(server: Server, cookie: str, run_id: str, tally: Tally) -> None:
    """As learning.js does."""
    lines = losses = 0
    while (news := await about(server, cookie, f"{run_id}/moments?{lines=}&{losses=}", tally)).get("pause"):
        lines, losses = lines + len(news["lines"]), losses + len(news["losses"])
        await asyncio.sleep(news["pause"])


async def follow_progress(server: Server, cookie: str, run_id: str, tally: Tally) -> None:
    """As progress.js does."""
    while (news := await about(server, cookie, f"{run_id}/progress", tally)).get("pause"):
        if told := re.search(r"starts in about (\d+)\s(s|min)", news["text"]):
            tally.foretold.setdefault(run_id, (time.time(), int(told[1]) * (60 if told[2] == "min" else 1)))
        await asyncio.sleep(news["pause"])


async def train_once(server: Server, cookie: str, tab: Tab, tally: Tally) -> None:
    await tab.press("Train")
    run_id = tab.address["run"][0]
    await asyncio.gather(*(follow(server, cookie, run_id, tally) for follow in (follow_moments, follow_progress)))
    await tab.rerun()


async def a_class(server: Server, preset: str, size: int, drawing: bool, tally: Tally) -> float:
    """The seconds from the first press of Train to the end of the last run."""
    cookies = [f"{visitors.COOKIE}={visitors.new_secret()}" for _ in range(size)]
    async with AsyncExitStack() as stack, asyncio.timeout(MAX_SECONDS), asyncio.TaskGroup() as tasks:
        trains = [await stack.enter_async_context(open_tab(server.port, "train", cookie)) for cookie in cookies]
        draws = [await stack.enter_async_context(open_tab(server.port, "", cookie)) for cookie in cookies]
        for tab in trains:
            await tab.choose("Preset", preset)
        server.wait_for_warm_worker()
        pens = [
            tasks.create_task(keep_drawing(server, cookie, tab, random.Random(number), tally))
            for number, (cookie, tab) in enumerate(zip(cookies, draws, strict=True))
            if drawing
        ]
        start = time.time()
        await asyncio.gather(*(train_once(server, *visitor, tally) for visitor in zip(cookies, trains, strict=True)))
        for pen in pens:
            pen.cancel()
    tally.faults += [fault for tab in (*trains, *draws) for fault in tab.faults]
    made = [run for cookie in cookies for run in store.stored(visitors.name_of(cookie.partition("=")[2]))]
    if [run.record.status for run in made] != ["finished"] * size:
        tally.faults.append(f"Runs were lost: {[run.record.status for run in made]}")
    for run in made:
        when, seconds = tally.foretold.get(run.id, (0, 0))
        if when and (real := (run.record.started or 0) - when) > LEAST_WAIT:
            tally.waits.append((seconds, real))
    return max(run.record.ended or 0 for run in made) - start


def main(size: int = typer.Option(120, min=1, max=200), preset: str = "starter") -> None:
    tally = Tally()
    with tempfile.TemporaryDirectory() as home, Server(Path(home)) as server:
        os.environ["DIGITLAB_HOME"] = home
        single = statistics.median(asyncio.run(a_class(server, preset, 1, False, tally)) for _ in range(SINGLES))
        before = server.process.cpu_times()
        seconds = asyncio.run(a_class(server, preset, size, True, tally))
        busy = sum(server.process.cpu_times()[:2]) - sum(before[:2])
        if "Traceback" in (log := server.log.read_text()):
            tally.faults.append(log)
    median, p95 = np.percentile(tally.latencies, [50, 95]) * 1000
    print(f"{size} visitors, {len(tally.faults)} faults", *tally.faults[:3], sep="\n")
    print(f"The route: {len(tally.latencies):,} requests, median {median:.0f} ms, 95th percentile {p95:.0f} ms")
    print(
        f"The last run ended after {seconds:.1f} s: {seconds / size / single:.2f} times {size} runs of {single:.2f} s"
    )
    if tally.waits:
        least, middle, most = np.percentile([foretold / real for foretold, real in tally.waits], [0, 50, 100])
        print(f"The wait first foretold, over the real one: median {middle:.2f}, from {least:.2f} to {most:.2f}")
    print(f"The server: at most {tally.memory:.0f} MB, and {busy:.0f} s of CPU time")


if __name__ == "__main__":
    typer.run(main)
