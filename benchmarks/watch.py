"""What `watch` costs: each piece of work is timed inside the command, with and without it."""

import statistics
import subprocess
import sys
import time

ROUNDS = 7
WATCH = [sys.executable, "-m", "pixelfault", "watch", "--"]
TIMED = """
import io, multiprocessing, os, resource, subprocess, sys, time
from PIL import Image
encoded = io.BytesIO()
Image.effect_noise((500, 375), 40).convert("RGB").save(encoded, "JPEG")
def sample(_):
    return Image.open(io.BytesIO(encoded.getvalue())).resize((224, 224)).tobytes()[0]
def epochs():
    for _ in range(3):
        with multiprocessing.get_context("fork").Pool(2) as workers:
            workers.map(sample, range(100))
def forks():
    for _ in range(100):
        os.waitpid(os.fork() or os._exit(0), 0)
def interpreters():
    for _ in range(10):
        subprocess.run([sys.executable, "-c", "pass"])
def clocks():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return time.perf_counter(), sum(one.ru_utime + one.ru_stime for one in used)
before = clocks()
globals()[sys.argv[1]]()
print(*(end - start for start, end in zip(before, clocks())))
"""
WORK = {
    "epochs": ("decoding JPEGs in forked workers", None),
    "forks": ("bare forks", 100),
    "interpreters": ("bare interpreter starts", 10),
}


def inside(prefix: list[str], work: str) -> list[float]:
    """Seconds on the clock, and of CPU time."""
    output = subprocess.check_output([*prefix, sys.executable, "-c", TIMED, work])
    return [float(seconds) for seconds in output.split()]


def outside(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - started


def main() -> None:
    for work, (title, count) in WORK.items():
        rounds = [(inside([], work), inside(WATCH, work)) for _ in range(ROUNDS)]
        for at, clock in enumerate(("clock", "CPU")):
            pairs = [(plain[at], watched[at]) for plain, watched in rounds]
            ratios = sorted(watched / plain for plain, watched in pairs)
            extra = statistics.median(watched - plain for plain, watched in pairs)
            each = f", {1000 * extra / count:+.1f} ms each" if count else ""
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"{title}, {clock}: {statistics.median(ratios):.2f}x ({spread}){each}")
    once = min(outside([*WATCH, "true"]) for _ in range(ROUNDS))
    bare = min(outside([sys.executable, "-c", "pass"]) for _ in range(ROUNDS))
    print(f"its own start and end: {once:.2f} s, {once / bare:.0f}x a bare interpreter's")


if __name__ == "__main__":
    main()
