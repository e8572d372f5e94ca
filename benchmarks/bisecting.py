"""`pixelfault bisect` with cached environments, against a shell loop over the same interpreters.

The first run builds one small environment for each Pillow release since 7.0.0.
"""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pixelfault.cases.corpus import find_case
from pixelfault.stacks.adhoc import resolve
from pixelfault.stacks.cache import Slot

CASES = ("pillow/tiff_iptc_resave_crash", "pillow/array_dtype_error")
ROUNDS = 3
TARGET = 1.3


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - started, done.stdout


def interpreter(record: dict[str, str]) -> str:
    words = shlex.split(record["command"])
    requirements = [words[at + 1] for at, word in enumerate(words) if word == "--with"]
    return str(Slot.of(resolve(requirements)).python)


def compare(label: str, source: str, folder: Path) -> None:
    (folder / "bug.py").write_text(source)
    bisect = [sys.executable, "-m", "pixelfault", "bisect", "bug.py", "--package", "pillow"]
    bisect += ["--from", "7.0.0", "--json"]
    pythons = [interpreter(json.loads(line)) for line in timed(bisect, folder)[1].splitlines()]
    loop = ["sh", "-c", 'ulimit -c 0; for python; do "$python" bug.py; done; true', "sh", *pythons]
    rounds = [(timed(bisect, folder)[0], timed(loop, folder)[0]) for _ in range(ROUNDS)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{label}: {len(pythons)} releases, bisect {ours:.1f} s, shell loop {bare:.1f} s, "
        f"ratio {ours / bare:.2f} (target {TARGET})",
        flush=True,
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in CASES:
            source = find_case(name).path.read_text()
            compare(f"{name}, with its header", source, Path(folder))
            compare(f"{name}, with no header", source.partition("# ///\n")[2], Path(folder))


if __name__ == "__main__":
    main()
