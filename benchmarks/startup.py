"""What a warm probe saves, and how quickly the command line starts. See docs/architecture.md."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pixelfault.cases.outcome import Outcome
from pixelfault.runner.job import Job
from pixelfault.runner.runner import Runner
from pixelfault.stacks.choice import Choice


def medians(rounds: int, *actions: Callable[[], object]) -> list[float]:
    """Taken in turn, after one unmeasured round, so that a busy machine slows all alike."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds + 1):
        for action, times in zip(actions, samples, strict=True):
            started = time.perf_counter()
            action()
            times.append(time.perf_counter() - started)
    return [statistics.median(times[1:]) for times in samples]


def warm_against_cold(stack: str, script: Path) -> None:
    environment = Choice(stack=stack).open()
    with Runner() as runner:

        def run(preload: tuple[str, ...] | None) -> None:
            result = runner.run(environment, Job(script, preload=preload))
            if result.outcome is not Outcome.OK or result.warm != bool(preload):
                sys.exit(f"The benchmark's script did not run as meant: {result}")

        warm, cold = medians(5, lambda: run(("torchvision",)), lambda: run(None))
    times = f"warm {warm:.3f} s, cold {cold:.2f} s"
    print(f"import torchvision on {stack}: {times}, ratio {warm / cold:.3f} (at most 0.1)")


def python(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "imports.py")
        script.write_text("import torchvision\n")
        for stack in ("2021", "latest"):
            warm_against_cold(stack, script)
    listing, typer = medians(20, python("-m", "pixelfault", "list"), python("-c", "import typer"))
    print(
        f"pixelfault list {listing:.3f} s, import typer {typer:.3f} s, ratio {listing / typer:.2f}"
    )


if __name__ == "__main__":
    main()
