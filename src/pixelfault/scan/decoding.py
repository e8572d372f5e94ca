"""Handing out the pending items in batches, and saving the dump of each death."""

import itertools
import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path

from pixelfault.runner.job import Result
from pixelfault.runner.records import result_fields, save_artifacts
from pixelfault.scan.blame import Judged
from pixelfault.scan.lanes import Workers
from pixelfault.scan.plan import Item, Plan
from pixelfault.stacks.environment import Environment
from pixelfault.units import format_size

_SMALLEST, _LARGEST = 16, 2048
_GROWTH = 4
_WARM_SECONDS = 1.5  # long enough to hide the fork, and short enough to do again after a death
_COLD_SECONDS = 60.0
_TICK_SECONDS = 0.5


def in_batches(
    workers: Workers,
    items: Iterator[Item],
    count: int,
    cold: bool,
    tick: Callable[[], None],
    known_good: Sequence[Item] = (),
) -> Iterator[Judged]:
    """Two batches a slot are under way at most, whatever the number of items."""
    size = _SMALLEST
    running: set[Future[Judged]] = set()
    while count or running:
        slots = workers.slots()
        while count and len(running) < 2 * slots:
            # Smaller towards the end, so that the slots finish together.
            batch = list(itertools.islice(items, min(size, max(_SMALLEST, count // (2 * slots)))))
            count -= len(batch)
            running.add(workers.submit(batch, known_good))
        done, running = wait(running, _TICK_SECONDS, FIRST_COMPLETED)
        for judged in map(workers.result, done):
            wanted = _COLD_SECONDS if cold else _WARM_SECONDS
            fitting = int(len(judged.findings) * wanted / judged.seconds)
            size = max(_SMALLEST, min(fitting, size * _GROWTH, _LARGEST))
            known_good = judged.known_good or known_good
            yield judged
        tick()


def save_death(
    folder: Path, item: Item, death: Result, plan: Plan, environment: Environment, alone: bool
) -> str:
    """Return the artifact folder. `alone` says that the item causes the death by itself."""
    name = os.path.basename(item) if isinstance(item, str) else f"index-{item}"
    record = {
        "case": f"scan/{name}" if alone else "scan/unexplained",
        "environment": environment.name,
        **result_fields(death),
        "path": plan.loader.label(item),
        "loader": str(plan.loader),
        "command": _command(item, plan, environment) if alone else None,
    }
    saved = save_artifacts(folder, str(record["case"]), record, death, environment)
    return str(saved["artifacts"])


def _command(item: Item, plan: Plan, environment: Environment) -> str | None:
    if isinstance(item, int):
        return None
    words = ["pixelfault", "scan", item, *environment.selector, "--loader", str(plan.loader)]
    words += ["--timeout", f"{plan.timeout:g}", "--memory", format_size(plan.memory), "--no-cache"]
    words += ["--channels", ",".join(map(str, plan.channels))] if plan.channels else []
    return shlex.join(words)
