"""Where releases are tested: one at a time, while the next ones are built and started.

Two runs never overlap, since a user's script may write to a fixed path.
"""

import contextlib
import os
import re
import signal
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self

from pixelfault.bisect.budget import Budget
from pixelfault.bisect.journal import Journal
from pixelfault.bisect.plan import Step
from pixelfault.bisect.request import Request
from pixelfault.bisect.stacks import Stacks, environment_of
from pixelfault.bisect.trial import Trial, not_run, run_trial
from pixelfault.cases.outcome import Outcome
from pixelfault.errors import BuildError
from pixelfault.probe import tree
from pixelfault.runner.judge import job_for
from pixelfault.runner.probe import ProbeError
from pixelfault.runner.runner import Runner
from pixelfault.stacks.build import ensure_built
from pixelfault.stacks.cache import Slot
from pixelfault.stacks.environment import Environment
from pixelfault.stacks.stack import Stack
from pixelfault.terminal import Progress

AHEAD = 3
"""How many light environments are in hand at once. Heavy ones: the current one and the next."""


class _StoppedError(Exception):
    """Unwinds a builder. It is no BuildError, so nothing falls back on another attempt."""


@dataclass(frozen=True)
class _Ready:
    stacks: Stacks
    stack: Stack
    environment: Environment
    runner: Runner
    release_claim: Callable[[], None]

    def close(self) -> None:
        self.runner.close()
        self.release_claim()


class Pipeline:
    def __init__(self, request: Request, progress: Progress) -> None:
        self._request = request
        self._progress = progress
        self._stopping = threading.Event()
        self.stacks = Stacks(request, self._check_stopping)
        self._budget = Budget(request.disk_budget)
        self._journal = Journal(request)
        self._builders = ThreadPoolExecutor(AHEAD)
        self._cleaner = ThreadPoolExecutor(1)
        self._started: dict[Future[_Ready | Trial], Step] = {}
        self._used_disk = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self._stopping.set()
        while self._started:
            done, building = wait(self._started, timeout=0.05)
            for future in done:
                del self._started[future]
                if not future.exception() and isinstance(ready := future.result(), _Ready):
                    ready.close()
            if building:  # a builder stops only when the installer that it waits for does
                tree.send(tree.descendants(os.getpid()), signal.SIGKILL)
        self._builders.shutdown()
        self._cleaner.shutdown()
        if error is None:
            self._journal.discard()
            if self._used_disk:
                self._budget.finish(self._progress)

    @property
    def in_hand(self) -> list[Step]:
        return list(self._started.values())

    def start(self, step: Step, again: bool, stacks: Stacks | None = None) -> None:
        future = self._builders.submit(self._prepare, stacks or self.stacks, step, again)
        self._started[future] = step

    def next_ready(self) -> Step:
        """Any that is ready: the first in line may be waiting for the disk that another holds."""
        done, _ = wait(self._started, return_when=FIRST_COMPLETED)
        return next(step for future, step in self._started.items() if future in done)

    def test(self, step: Step, passed: int, runs: int) -> Trial | None:
        """None if the release did not import, and is being built another way."""
        future = next(future for future, one in self._started.items() if one is step)
        ready = future.result()
        if isinstance(ready, Trial):
            del self._started[future]
            return ready
        trial = run_trial(
            self._request, step.version, ready.runner, ready.environment, passed, runs
        )
        trial.record["companions"] = self.stacks.watched(ready.stack.versions)
        del self._started[future]
        self._cleaner.submit(ready.close)
        if trial.outcome is Outcome.BROKEN and (
            repaired := ready.stacks.repaired(step, ready.stack, trial.record["detail"])
        ):
            self.start(step, bool(passed), repaired)
            return None
        if ready.stack.heavy:
            self._journal.note(ready.stack, trial)
        return trial

    def _prepare(self, stacks: Stacks, step: Step, again: bool) -> _Ready | Trial:
        """Return the answer itself if there is nothing to run."""
        failures: dict[str, BuildError] = {}
        try:
            for stack in stacks.candidates(step):
                recalled = None if again else self._journal.recall(stack)
                if recalled and not Slot.of(stack).holds(stack):
                    self._say(f"{stack.name}: answered by the run that was interrupted")
                    return recalled
                if stack.heavy and len(failures) == 2:
                    break
                try:
                    if stack.fingerprint not in failures:
                        return self._open(stacks, stack)
                except BuildError as error:
                    failures[stack.fingerprint] = error
        except BuildError as error:
            failures["resolving"] = error
        first = next(iter(failures.values()))
        return not_run(self._request, step.version, Outcome.BROKEN, str(first))

    def _open(self, stacks: Stacks, stack: Stack) -> _Ready:
        self._check_stopping()
        self._used_disk |= stack.heavy
        with contextlib.ExitStack() as undo:
            release_claim = self._budget.claim(stack, self._progress)
            undo.callback(release_claim)
            self._check_stopping()
            ensure_built(stack, self._say if stack.heavy else self._say_slow_steps)
            environment, runner = environment_of(stack), undo.enter_context(Runner())
            with contextlib.suppress(ProbeError):  # running the script will say so
                runner.prepare(environment, job_for(self._request.case, self._request.settings))
            undo.pop_all()
        return _Ready(stacks, stack, environment, runner, release_claim)

    def _check_stopping(self, _: str = "") -> None:
        if self._stopping.is_set():
            raise _StoppedError

    def _say(self, message: str) -> None:
        self._check_stopping()
        self._progress(message)

    def _say_slow_steps(self, message: str) -> None:
        """A light environment takes seconds: only interpreters and heartbeats are worth a line."""
        self._check_stopping()
        if re.match(r"python-[\d.]+:", message) or message.endswith(" s)"):
            self._progress(message)
