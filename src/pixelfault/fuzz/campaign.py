"""Share the time among the targets, and pass what fails to triage."""

import contextlib
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from hypothesis.configuration import set_hypothesis_home_dir

from pixelfault.errors import SetupError
from pixelfault.fuzz.coverage import Corpus, CoverageSearch
from pixelfault.fuzz.known import KnownCases
from pixelfault.fuzz.lab import BASE_MEMORY, Lab, TimeIsUp
from pixelfault.fuzz.sanitizer import instrumented, with_runtime
from pixelfault.fuzz.search import PropertySearch
from pixelfault.fuzz.tally import Tally, progress_line, summary_table
from pixelfault.fuzz.targets import CoverageTarget, Target
from pixelfault.fuzz.triage import Triage
from pixelfault.paths import cache_dir
from pixelfault.runner.records import Record
from pixelfault.runner.runner import Runner
from pixelfault.stacks.environment import Environment, has_cuda
from pixelfault.terminal import say
from pixelfault.units import GIB, format_size

CORPUS_FORMAT = 1
_DEFAULT_MEMORY = 8 * GIB
_PROGRESS_SECONDS = 5
# The search stops a little early, so that a late failure can still be confirmed.
_RESERVED_SHARE, _MOST_RESERVED_SECONDS = 0.1, 30

Search = CoverageSearch | PropertySearch


@dataclass(frozen=True)
class Plan:
    targets: Sequence[Target]
    seconds: float
    artifacts: Path
    seed: int | None = None
    """With a seed, the kept corpus is not read: the run could not be repeated otherwise."""
    memory: int | None = None


class Campaign:
    def __init__(self, plan: Plan, report: Callable[[Record], None]) -> None:
        self._plan = plan
        self._report = report
        self._seed = secrets.randbelow(10**9) if plan.seed is None else plan.seed
        self._tallies = [Tally(target.name) for target in plan.targets]
        self._doing = "importing the libraries"

    def run(self, environment: Environment) -> None:
        started = time.monotonic()
        memory = self._memory_budget()
        self._check_artifacts()
        environment = with_runtime(environment)
        self._introduce(environment, memory)
        with (
            tempfile.TemporaryDirectory(prefix="pixelfault-fuzz-") as folder,
            Runner() as runner,
        ):
            set_hypothesis_home_dir(Path(folder, "hypothesis"))  # not in the user's project
            lab = Lab(runner, environment, Path(folder), memory, started + self._plan.seconds)
            triage = Triage(lab, KnownCases(lab), self._plan.artifacts, self._seed)
            try:
                with self._clock(lab), contextlib.suppress(TimeIsUp):
                    self._share_time(lab, triage)
            finally:
                say(summary_table(self._tallies))
                for path in triage.unconfirmed:
                    say(f"Failed once, but was not confirmed in a fresh process: {path}")
        if not any(tally.executions for tally in self._tallies):
            raise SetupError(
                f"Nothing ran in {self._plan.seconds:g} s. Mend any problem that is named above, "
                "or give more --seconds: importing the libraries counts too."
            )

    def _share_time(self, lab: Lab, triage: Triage) -> None:
        reserved = min(_MOST_RESERVED_SECONDS, self._plan.seconds * _RESERVED_SHARE)
        searches = [
            self._search(lab, triage, target, tally)
            for target, tally in zip(self._plan.targets, self._tallies, strict=True)
        ]
        while searches and (left := lab.seconds_left - reserved) > 0:
            search = min(searches, key=lambda one: one.tally.seconds)
            tally, began = search.tally, time.monotonic() - lab.importing
            self._doing = f"fuzzing {tally.target}"
            # A step gets a target's share at most, but always long enough to tell a hang.
            share = self._plan.seconds / len(searches)
            try:
                suspects = search.step(min(left, max(share, 10)))
            finally:
                tally.seconds += time.monotonic() - lab.importing - began
            if tally.stopped:
                say(f"{tally.target} stops: {tally.stopped}")
                searches.remove(search)
            for suspect in suspects:
                if not triage.is_new(suspect.trial):
                    continue
                trial = suspect.trial
                self._doing = f"triage of {trial.example.function}: {trial.result.outcome}"
                if record := triage.examine(tally.target, suspect):
                    tally.findings += 1
                    self._report(record)

    def _search(self, lab: Lab, triage: Triage, target: Target, tally: Tally) -> Search:
        if isinstance(target, CoverageTarget):
            kept = Corpus(cache_dir() / "fuzz" / f"corpus-{CORPUS_FORMAT}" / target.name)
            resume = self._plan.seed is None
            return CoverageSearch(lab, tally, target, self._seed, kept, resume, triage.to_avoid)
        libraries = [name for name in target.libraries if name in lab.environment.versions]
        examples = target.examples(libraries, has_cuda())
        return PropertySearch(lab, tally, examples, self._seed, triage.to_avoid)

    @contextlib.contextmanager
    def _clock(self, lab: Lab) -> Iterator[None]:
        """Show progress, and at the deadline end whatever is running."""
        over, total = threading.Event(), self._plan.seconds

        def tick() -> None:
            while not over.wait(min(_PROGRESS_SECONDS, max(lab.seconds_left, 0.05))):
                if lab.seconds_left <= 0:
                    lab.runner.interrupt()
                else:
                    say(progress_line(self._tallies, total - lab.seconds_left, total, self._doing))

        thread = threading.Thread(target=tick)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def _memory_budget(self) -> int:
        least = BASE_MEMORY + GIB // 2
        if self._plan.memory and self._plan.memory < least:
            raise SetupError(f"The libraries alone need more. Give --memory {format_size(least)}.")
        return self._plan.memory or max(
            least, min(_DEFAULT_MEMORY, psutil.virtual_memory().available // 2)
        )

    def _check_artifacts(self) -> None:
        """Now, and not when the first finding is about to be lost."""
        folder = self._plan.artifacts
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise SetupError(
                f"Cannot write artifacts in {folder}: {error.strerror}. "
                "Give --artifacts another folder."
            ) from None

    def _introduce(self, environment: Environment, memory: int) -> None:
        say(
            f"Fuzzing {environment.name} for {self._plan.seconds:g} s with --seed {self._seed} "
            f"and --memory {format_size(memory)}: {', '.join(one.target for one in self._tallies)}"
        )
        guided = {one.libraries[0] for one in self._plan.targets if one.engine == "atheris"}
        if native := guided & instrumented(environment):
            say(f"Coverage is of native and Python code in {', '.join(sorted(native))}.")
        if stock := guided - native:
            say(
                f"Coverage is of Python only in {', '.join(sorted(stock))}: stock wheels are not "
                "instrumented. `--stack sanitizer` has native coverage of Pillow."
            )
