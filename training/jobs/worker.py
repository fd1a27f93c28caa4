"""The process that trains for the web server: a line of JSON in for each run, and a line out at its end."""

import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from core.errors import LabError
from core.runs.run import Run

GIVING_WAY = 19  # a niceness


def _exit_with(server_pid: int) -> None:
    """Exit when the server does. This polls, since on Windows a thread that waits on stdin hangs the others."""
    with suppress(psutil.Error):
        server = psutil.Process(server_pid)
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process
    replies, sys.stdout = sys.stdout, sys.stderr
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]),), daemon=True).start()

    import torch

    from training.jobs import machine
    from training.jobs.budget import Budget
    from training.jobs.execute import execute

    machine.prepare()
    threads = torch.get_num_threads()
    print(json.dumps([machine.devices(), None]), file=replies, flush=True)

    def train(folder: str, sharers: int, seconds: float, gives_way: bool) -> float | None:
        if gives_way and sys.platform == "linux":  # where a priority belongs to the thread, and ends with it
            os.nice(GIVING_WAY)
        torch.set_num_threads(max(threads // sharers, 1))
        budget = Budget(seconds, share_of_cores=torch.get_num_threads() / threads)
        with suppress(LabError, OSError):  # its folder is gone, or cannot be written to; the server sees to that
            execute(Run.open(Path(folder)), after_step=budget.check)
        return budget.overrun

    for job in sys.stdin.buffer:
        with ThreadPoolExecutor(1) as own_thread:
            overrun = own_thread.submit(train, *json.loads(job)).result()
        print(json.dumps([machine.devices(), overrun]), file=replies, flush=True)


if __name__ == "__main__":
    main()
