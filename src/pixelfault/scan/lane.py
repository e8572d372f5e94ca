"""One probe with the loader imported, and the running of a batch in a fork of it."""

import json
import os
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pixelfault.cases.outcome import Outcome
from pixelfault.errors import SetupError
from pixelfault.runner.job import Job, Result
from pixelfault.runner.runner import Runner
from pixelfault.runner.supervise import IMPORT_SECONDS
from pixelfault.scan.plan import CHILD, Item, Plan
from pixelfault.stacks.environment import Environment
from pixelfault.units import MIB, format_size

_PRELOAD = ("_pixelfault_scan.batch",)
_KEPT_STDERR = 256 * 1024
Fields = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    """One process's go at some items."""

    ready: Fields
    logged: list[Fields]
    """A line for each item that the loader came back from."""
    death: Result | None
    """None if the process got through them all and ended cleanly."""


@dataclass(frozen=True, eq=False)
class _WithVariables(Environment):
    added: Mapping[str, str] = field(default_factory=dict)

    def variables(self) -> dict[str, str]:
        return {**super().variables(), **self.added}


class Lane:
    def __init__(self, environment: Environment, plan: Plan) -> None:
        self.plan = plan
        self.proven = False
        """Whether an item has passed under malloc's checks."""
        self._name = environment.name
        inherited = environment.variables()
        self._unchecked = {"MALLOC_CHECK_": "0", "LD_PRELOAD": inherited.get("LD_PRELOAD", "")}
        added = _variables(inherited, plan)
        self._environment = _WithVariables(**vars(environment), added=added)
        self._runner = Runner()

    def attempt(self, items: Sequence[Item], plain: bool = False) -> Attempt:
        """`plain` takes a new interpreter with an ordinary malloc, not a fork of the probe."""
        with tempfile.TemporaryDirectory(prefix="pixelfault-scan-") as name:
            log, stderr = Path(name, "log"), Path(name, "stderr")
            Path(name, "items.json").write_text(json.dumps(items))
            log.touch()
            stderr.touch()
            job = Job(
                CHILD / "run_batch.py",
                (name,),
                preload=None if plain or self.plan.cold else _PRELOAD,
                timeout=self.plan.timeout if items else IMPORT_SECONDS,
                memory=self.plan.memory,
                cwd=Path(self.plan.cwd),
                variables=self._unchecked if plain else {},
                made_progress=_Progress(log, stderr),
            )
            result = self._runner.run(self._environment, job)
            lines = log.read_bytes().split(b"\n")[:-1]
            if not lines:
                raise SetupError(self._why_not_ready(result))
            ready, *logged = json.loads(b"[" + b",".join(lines[: len(items) + 1]) + b"]")
            self.proven |= not plain and {} in logged
            if result.outcome is Outcome.OK and len(logged) == len(items):
                return Attempt(ready, logged, None)
            if result.outcome is Outcome.OK:
                result = replace(result, outcome=Outcome.ERROR, detail="exited with status 0")
            with stderr.open("rb") as file:
                said = file.read(_KEPT_STDERR).decode(errors="replace")
            return Attempt(ready, logged, replace(result, stderr=said))

    def describe(self) -> Fields:
        """Check that the loader imports, and ask for its sources and the dataset's length."""
        attempt = self.attempt([])
        if attempt.death:
            raise SetupError(self._why_not_ready(attempt.death))
        return attempt.ready

    def _why_not_ready(self, result: Result) -> str:
        loader = self.plan.loader
        if result.outcome is Outcome.MEMORY:
            limit = format_size(self.plan.memory)
            return f"{loader} takes over {limit} before it reads a file. Give --memory more."
        reason = result.detail.rstrip(".") or "it exited"
        what = "dataset" if loader.dataset else "loader"
        step = "Correct it" if loader.file else f"Install {loader}"
        return (
            f"The {what} {loader} does not load in {self._name}: {reason}. "
            f"{step}, or choose another environment with --python, --stack or --with."
        )

    def interrupt(self) -> None:
        self._runner.interrupt()

    def close(self) -> None:
        self._runner.close()


class _Progress:
    """Each item has the whole deadline, and importing the loader is outside it."""

    def __init__(self, log: Path, stderr: Path) -> None:
        self._log, self._stderr = log, stderr
        self._size = 0
        self._import_ends = time.monotonic() + IMPORT_SECONDS

    def __call__(self) -> bool:
        if self._stderr.stat().st_size > _KEPT_STDERR:  # a loop that complains would fill the disk
            os.truncate(self._stderr, _KEPT_STDERR)
        before, self._size = self._size, self._log.stat().st_size
        return self._size > before if self._size else time.monotonic() < self._import_ends


def _variables(inherited: Mapping[str, str], plan: Plan) -> dict[str, str]:
    def extended(name: str, value: str) -> str:
        return os.pathsep.join(filter(None, [inherited.get(name), value]))

    settings = {**asdict(plan.loader), "channels": plan.channels, "min_size": plan.min_size}
    return {
        "PIXELFAULT_SCAN": json.dumps({**settings, "cwd": plan.cwd}),
        "PYTHONPATH": extended("PYTHONPATH", str(CHILD / "site")),
        # As in a DataLoader worker. An OpenMP pool from before the fork would hang the child.
        "OMP_NUM_THREADS": "1",
        # A small overflow often kills a later file, or none. With a guard byte after each block,
        # glibc aborts as soon as the guilty file's image is freed.
        "MALLOC_CHECK_": inherited.get("MALLOC_CHECK_", "3"),
        "LD_PRELOAD": extended("LD_PRELOAD", _malloc_checker()),
        # Checking turns off glibc's own tuning, and every image would get new pages.
        "MALLOC_MMAP_THRESHOLD_": str(32 * MIB),
        "MALLOC_TRIM_THRESHOLD_": str(64 * MIB),
    }


def _malloc_checker() -> str:
    """Since glibc 2.34, MALLOC_CHECK_ is in a library of its own, which lies beside libc."""
    mapped = (line.split()[-1] for line in Path("/proc/self/maps").read_bytes().splitlines())
    for libc in (Path(os.fsdecode(path)) for path in mapped if path.endswith(b"/libc.so.6")):
        if (checker := libc.with_name("libc_malloc_debug.so.0")).exists():
            return str(checker)
    return ""
