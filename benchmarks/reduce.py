"""`pixelfault reduce` on 20 of the corpus's crashes, buried as users meet them.

    python benchmarks/reduce.py [NAME ...] [--shrinkray SECONDS] [--keep DIR]

A name is any part of one that it prints, such as `file/` or `roi_align`. On the files, shrinkray
then gets the same input and loader, with a test that asks only for death by a signal.
"""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import uv
from _reduce_inputs import BURIALS, Burial

from pixelfault.cases.corpus import find_case
from pixelfault.cases.placement import home_of
from pixelfault.machine import usable_cpus
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.environment import Environment

MOST_LINES, MOST_BYTES, MOST_SECONDS = 25, 6000, 120
SHRINKRAY = "shrinkray==26.7.6.1"
PIXELFAULT = [sys.executable, "-m", "pixelfault"]


def environment_for(burial: Burial) -> Environment:
    choice = Choice(stack=burial.stack) if burial.stack else home_of(find_case(burial.case))
    return choice.open(["numpy"])


def reduce(burial: Burial, environment: Environment, folder: Path) -> tuple[bool, bool]:
    """Say whether it met the target with its header counted, and without."""
    target = burial.write(folder)
    if burial.kind == "watch":
        watch = [*PIXELFAULT, "watch", "--capture", "--", environment.python, *target]
        subprocess.run(watch, cwd=folder, capture_output=True, timeout=MOST_SECONDS)
        target = [str(next(folder.glob("artifacts/watch-*"), "nothing-was-captured"))]
    command = [*PIXELFAULT, "reduce", *target, *environment.selector, "--json"]
    command += ["--seconds", str(MOST_SECONDS - 10)]
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    (folder / "reduce.log").write_text(done.stderr)
    result = json.loads(done.stdout or "{}")
    if not result.get("verified"):
        print(f"{burial.name:44} FAILED in {seconds:.0f} s: {done.stderr[-400:]}", flush=True)
        return False, False
    text = Path(result["reproducer"]).read_text()
    lines, code = len(text.splitlines()), len(text.partition("# ///\n")[2].splitlines())
    sound = len(text.encode()) < MOST_BYTES and seconds <= MOST_SECONDS
    known = "its own case" if result["known"] == burial.case else result["known"]
    print(
        f"{burial.name:44} {lines} lines ({code} below the header), {len(text.encode())} B, "
        f"{result['original_bytes']} B of the original, {seconds:.0f} s, known: {known}",
        flush=True,
    )
    return sound and lines <= MOST_LINES, sound and code <= MOST_LINES


def install_shrinkray(folder: Path) -> Path:
    python = Choice(stack="latest").open().python  # it needs Python 3.12
    subprocess.run([uv.find_uv_bin(), "venv", "-q", "--python", python, folder], check=True)
    install = ["pip", "install", "-q", "--only-binary", ":all:", "--python", folder, SHRINKRAY]
    subprocess.run([uv.find_uv_bin(), *install], check=True)
    return folder / "bin" / "shrinkray"


def shrinkray(tool: Path, burial: Burial, python: Path, folder: Path, limit: float) -> None:
    file = folder / burial.write(folder)[0]
    before = file.stat().st_size
    load = shlex.join([str(python), "-c", f"{burial.load}\nimport sys\nload(sys.argv[1])"])
    test = folder / "dies.sh"
    test.write_text(f'#!/bin/sh\nulimit -c 0\n{load} "$1"\n[ $? -gt 128 ]\n')
    test.chmod(0o755)
    options = ["--ui", "basic", "--volume", "quiet", "--no-history", "--input-type", "arg"]
    options += ["--formatter", "none", "--memory-limit", "0", "--timeout", "30"]
    command = [tool, *options, "--parallelism", str(usable_cpus()), test, file]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            ending = f"ended with status {process.wait(limit)}"
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGINT)
            ending = "stopped"
    seconds = time.perf_counter() - started
    after = file.stat().st_size
    print(f"{'  shrinkray':44} {before} B to {after} B, {ending} at {seconds:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument(
        "--shrinkray", type=float, default=30, help="for each file; 0 leaves it out"
    )
    parser.add_argument("--keep", type=Path, help="a new folder for the inputs and results")
    options = parser.parse_args()
    # A background job ignores SIGINT, as shrinkray then would, and it could not be stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    chosen = [one for one in BURIALS if any(name in one.name for name in options.names)]
    with tempfile.TemporaryDirectory() as temporary:
        top, tool, met = options.keep or Path(temporary), None, []
        for burial in chosen:
            environment = environment_for(burial)
            (folder := top.absolute() / burial.name).mkdir(parents=True)
            met.append(reduce(burial, environment, folder))
            if burial.kind == "file" and options.shrinkray:
                tool = tool or install_shrinkray(Path(temporary, "shrinkray"))
                (folder / "shrinkray").mkdir()
                shrinkray(tool, burial, environment.python, folder / "shrinkray", options.shrinkray)
    whole, below = (sum(one[at] for one in met) for at in (0, 1))
    print(
        f"{whole} of {len(met)} have at most {MOST_LINES} lines with the header ({below} without), "
        f"under {MOST_BYTES} B, within {MOST_SECONDS} s (target: 17 of 20)"
    )


if __name__ == "__main__":
    main()
