"""`cli.py read` from start to exit: `python -m benchmarks.read DATA`, with DATA as for benchmarks.handwriting."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from core import paths


def timed(name: str, *files: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, str(paths.ROOT / "cli.py"), "read", "--json", *map(str, files)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    assert process.stdout
    count = sum(1 for _ in process.stdout)
    megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / 1000
    seconds = time.perf_counter() - start
    print(f"| {name} | {count:,} | {seconds:.2f} | {count / seconds:,.0f} | {megabytes:.0f} |", flush=True)


def main(data: Path) -> None:
    pen = (data / "strokes/pendigits.jsonl").read_text()
    print("| input | results | seconds | a second | MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pen.jsonl")
        for name, text, copies in (
            ("one drawing", pen.partition("\n")[0], 1),
            ("the pen file", pen, 1),
            ("ten times that", pen, 10),
        ):
            with file.open("w") as out:
                out.writelines([text] * copies)
            timed(name, file)
    timed("a 12-megapixel photo", data / "pictures/photos/26.jpg")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
