"""The process that trains for the web server: a line of JSON in for each run, an empty line out at its end."""

import json
import os
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil

from core.errors import LabError
from core.runs import Run


def _listen(jobs: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        jobs.put(line)
    os._exit(0)  # the server has gone, however it went


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process
    # Drawing must stay quick during a run, so the server gets the CPU first.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))
    replies, sys.stdout = sys.stdout, sys.stderr
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(jobs,), daemon=True).start()

    import torch

    from training import machine
    from training.execute import execute

    machine.prepare()
    threads = torch.get_num_threads()
    print(file=replies, flush=True)
    while True:
        folder, sharers = json.loads(jobs.get())
        torch.set_num_threads(max(threads // sharers, 1))
        with suppress(LabError, OSError):  # its folder is gone, or cannot be written to; the server sees to that
            execute(Run.open(Path(folder)))
        print(file=replies, flush=True)


if __name__ == "__main__":
    main()
