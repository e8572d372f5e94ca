"""The Hypothesis engine. It runs in the driver, so a crash is shrunk like any other failure.

Examples are drawn a batch ahead and run one at a time. What is drawn then depends on the seed
alone, and not on what failed or on how the targets happened to share the time.
"""

import contextlib
import functools
import itertools
import warnings
from collections.abc import Callable, Iterator

import hypothesis
from hypothesis import HealthCheck, Phase
from hypothesis.errors import HypothesisException
from hypothesis.strategies import SearchStrategy

from pixelfault.cases.outcome import Outcome
from pixelfault.fuzz.example import Example
from pixelfault.fuzz.tally import TargetTally
from pixelfault.fuzz.triage import Suspect, ToAvoid
from pixelfault.fuzz.trials import TrialRunner

_BATCH = 60
_MOST_STALE_BATCHES = 20
_MOST_REMEMBERED = 10**6
# Most overflows show at once, and a huge image that is accepted takes minutes: few may finish.
_SLOW_SECONDS, _GLANCE_SECONDS, _FINISH_ONE_IN = 100, 4, 20


class _StillFailsError(Exception):
    pass


def _explore(
    strategy: SearchStrategy[Example], seed: str, fails: Callable[[Example], bool]
) -> None:
    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=_BATCH,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(strategy)
    def holds(example: Example) -> None:
        if fails(example):
            raise _StillFailsError

    # A failure that comes and goes makes Hypothesis give up. The smallest so far then stands.
    with contextlib.suppress(_StillFailsError, HypothesisException), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        holds()


def draw_batch(strategy: SearchStrategy[Example], seed: str) -> list[Example]:
    drawn: list[Example] = []

    def note(example: Example) -> bool:
        drawn.append(example)
        return False

    _explore(strategy, seed, note)
    return drawn


def shrink(
    strategy: SearchStrategy[Example], seed: str, start: Example, fails: Callable[[Example], bool]
) -> None:
    """Draw the batch again as far as `start`, and let Hypothesis offer `fails` smaller examples."""
    reached = False

    def fails_from_start(example: Example) -> bool:
        nonlocal reached
        reached = reached or example == start
        return reached and fails(example)

    _explore(strategy, seed, fails_from_start)


class PropertySearch:
    def __init__(
        self,
        lab: TrialRunner,
        tally: TargetTally,
        strategy: SearchStrategy[Example],
        seed: int,
        to_avoid: ToAvoid,
    ) -> None:
        self.tally = tally
        self._trials = lab
        self._strategy = strategy
        self._to_avoid = to_avoid
        self._slow_ones = itertools.count(1)
        self._examples = self._new_examples(f"{seed} {tally.target}")

    def step(self, most_seconds: float) -> list[Suspect]:
        batch, example = next(self._examples, ("", None))
        if example is None:
            self.tally.stopped = "it has tried every example that it can draw"
            return []
        if any(trigger <= example.traits for trigger in self._to_avoid(example.library)):
            return []
        if example.seconds > _SLOW_SECONDS and next(self._slow_ones) % _FINISH_ONE_IN:
            most_seconds = min(most_seconds, _GLANCE_SECONDS)
        trial = self._trials.attempt(example, most_seconds)
        if trial.result.outcome in (Outcome.BROKEN, Outcome.ERROR):
            self._trials.note(f"{example.function} could not be tried: {trial.result.detail}")
        elif trial.result.seconds:  # it needs no library that is absent
            self.tally.executions += 1
            self.tally.decoded += trial.accepted
            self.tally.failures += trial.failed
        shrinker = functools.partial(shrink, self._strategy, batch, example)
        return [Suspect(trial, shrinker)] if trial.failed else []

    def _new_examples(self, seed: str) -> Iterator[tuple[str, Example]]:
        seen: set[int] = set()
        stale = 0
        for number in itertools.count():
            stale += 1
            if stale > _MOST_STALE_BATCHES:
                return
            if len(seen) > _MOST_REMEMBERED:
                seen.clear()
            for example in draw_batch(self._strategy, f"{seed} {number}"):
                if hash(example) not in seen:
                    seen.add(hash(example))
                    stale = 0
                    yield f"{seed} {number}", example
