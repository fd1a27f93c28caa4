"""Run a command for as long as the parent keeps stdin open, which the system closes however the parent dies."""

import os
import signal
import subprocess
import sys

if __name__ == "__main__":
    kept = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: sys.exit())
    for output in (1, 2):  # so that the parent's pipe ends when the command does
        os.close(output)
    try:
        sys.stdin.read()
    finally:
        kept.kill()
        kept.wait()
