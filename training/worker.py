"""The process that trains for the web server: a run folder per line in, an empty line out when it has ended."""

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


def _listen(folders: queue.SimpleQueue[Path]) -> None:
    for line in sys.stdin.buffer:
        folders.put(Path(os.fsdecode(line.rstrip(b"\n"))))
    os._exit(0)  # the server has gone, however it went


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which then ends this process
    # Drawing must stay quick during a run, so the server gets the CPU first.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))
    replies, sys.stdout = sys.stdout, sys.stderr
    folders: queue.SimpleQueue[Path] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(folders,), daemon=True).start()

    from training import machine
    from training.execute import execute

    machine.prepare()
    print(file=replies, flush=True)
    while True:
        with suppress(LabError, OSError):  # its folder is gone, or cannot be written to; the server sees to that
            execute(Run.open(folders.get()))
        print(file=replies, flush=True)


if __name__ == "__main__":
    main()
