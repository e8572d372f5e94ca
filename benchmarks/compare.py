"""`pixelfault compare` against the two scans that decode the same files, and the driver's memory.

Arguments choose the parts: `speed`, `memory`. The default is both.
Every time is that of a whole command, start-up included.
"""

import os
import resource
import statistics
import sys
import tempfile
from pathlib import Path

from scan import JOBS, MAKE_JPEGS, peak_megabytes, report, scratch_python, seconds

FILES = int(os.environ.get("BENCH_FILES", 3000))
ROUNDS = 3
MAKE_DOT = "import sys; from PIL import Image; Image.new('RGB', (8, 8)).save(sys.argv[1])"


def command(*words: object) -> list[str]:
    return [sys.executable, "-m", "pixelfault", *map(str, (*words, "--jobs", JOBS, "--json"))]


def wall_and_cpu(*commands: list[str]) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = cpu()
    return sum(seconds(*one) for one in commands), cpu() - before


def speed(work: Path, name: str, first: tuple[str, object], second: tuple[str, object]) -> None:
    jpegs, artifacts = work / "jpegs", work / "artifacts"
    scans = [
        command("scan", jpegs, "--loader", loader, "--python", python, "--no-cache")
        for loader, python in (first, second)
    ]
    sides = "--loader", first[0], "--python", first[1], "--to-loader", second[0]
    both = command("compare", jpegs, *sides, "--to-python", second[1], "--artifacts", artifacts)
    rounds = [(wall_and_cpu(*scans), wall_and_cpu(both)) for _ in range(ROUNDS)]
    report(f"{name}, against its two scans", [ours[0] / its[0] for its, ours in rounds], "1.2")
    cpu = statistics.median(ours[1] / its[1] for its, ours in rounds)
    print(f"    in CPU time: {cpu:.2f}", flush=True)


def memory(work: Path, python: Path) -> None:
    folder, peaks = work / "links", []
    folder.mkdir()
    seconds(python, "-c", MAKE_DOT, work / "dot.bmp")
    for start, count in ((0, 6000), (6000, 60_000)):
        for number in range(start, count):
            os.link(work / "dot.bmp", folder / f"{number:07}.bmp")
        sides = "--python", python, "--to-loader", "opencv"
        peaks.append(peak_megabytes(command("compare", folder, *sides)))
        print(f"driver's peak RSS with {count:,} files: {peaks[-1]:.1f} MB", flush=True)
    print(f"memory with ten times the files: {peaks[1] / peaks[0]:.2f} (the goal is flat)")


def main() -> None:
    parts = sys.argv[1:] or ["speed", "memory"]
    with tempfile.TemporaryDirectory(prefix="pixelfault-bench-") as name:
        work = Path(name)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        python = scratch_python(work, "pillow", "numpy", "opencv-python-headless")
        if "speed" in parts:
            (work / "jpegs").mkdir()
            seconds(python, "-c", MAKE_JPEGS, work / "jpegs", FILES)
            print(f"{FILES:,} JPEGs, {JOBS} jobs", flush=True)
            speed(work, "Pillow to OpenCV", ("pillow", python), ("opencv", python))
        if "memory" in parts:
            memory(work, python)


if __name__ == "__main__":
    main()
