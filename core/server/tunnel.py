"""A public address for the app, through Cloudflare's `cloudflared`."""

import os
import re
import shutil
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from pathlib import Path

from core.errors import LabError

PROGRAM_VARIABLE = "DIGITLAB_CLOUDFLARED"  # how `cli.py app --share` tells the server
ADDRESS = re.compile(r"https://(?!api\.)[a-z0-9-]+\.trycloudflare\.com")  # api. is named when it cannot be reached
PATIENCE_SECONDS = 45
HOW_TO_GET_IT = """--share needs Cloudflare's free program cloudflared, which is not on the PATH. It needs no account.
  macOS:    brew install cloudflared
  Windows:  winget install --id Cloudflare.cloudflared
  Linux:    take the package for your system from https://github.com/cloudflare/cloudflared/releases"""


def find_program() -> str:
    if not (program := shutil.which("cloudflared")):
        raise LabError(HOW_TO_GET_IT)
    return str(Path(program).absolute())


class Tunnel:
    def __init__(self) -> None:
        self.origin = ""  # such as https://some-words.trycloudflare.com, while it is open
        self._process: subprocess.Popen[bytes] | None = None
        self._is_closed = False

    def open(self, program: str, local_origin: str, announce: Callable[[], None]) -> None:
        """Returns at once. `announce` is called when the address is known."""
        # Through the keeper: a tunnel that outlived the app would publish whatever took its port next.
        self._process = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("keeper.py"), program, "tunnel", "--url", local_origin],
            env=os.environ | {"NO_AUTOUPDATE": "true"},  # an update would start a process that the keeper does not know
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        threading.Thread(target=self._listen, args=(self._process, announce), daemon=True).start()

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _stop(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            self._process.wait()

    def _listen(self, process: subprocess.Popen[bytes], announce: Callable[[], None]) -> None:
        give_up = threading.Timer(PATIENCE_SECONDS, self._stop)
        give_up.daemon = True
        give_up.start()
        latest: deque[str] = deque(maxlen=3)
        for line in process.stdout or ():  # to the very end, or a full pipe would stall the tunnel
            latest.append(line.decode(errors="replace").strip())
            if not self.origin and (found := ADDRESS.search(latest[-1])):
                give_up.cancel()
                self.origin = found[0]
                announce()
        what = "has ended" if self.origin else "gave no address"
        self.origin = ""
        if not self._is_closed:
            summary = f"\n  cloudflared {what}, so the app is not shared. It goes on at its local address."
            print(summary, *latest, sep="\n    ", flush=True)


tunnel = Tunnel()
