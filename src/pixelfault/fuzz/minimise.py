"""Make a failing example as plain as it can be while it fails in the same way."""

import contextlib
import time
from collections.abc import Callable

from pixelfault.fuzz.example import Example
from pixelfault.fuzz.trials import Trial, TrialRunner

Shrinker = Callable[[Callable[[Example], bool]], None]
"""Offers smaller and smaller examples to a function that says whether each still fails."""


class _Enough(BaseException):
    pass


def same_failure(first: Trial, other: Trial) -> bool:
    if not other.failed or other.ending != first.ending:
        return False
    if first.fault.heap and not other.fault.heap:
        return False  # it would slide into any shallower crash
    # A crash may be the first sign of heap damage, which dies anywhere.
    return other.fault.heap or other.fault.site == first.fault.site


def minimise(
    lab: TrialRunner, first: Trial, shrinker: Shrinker | None, seconds: float
) -> list[Trial]:
    """The steps that were taken, from `first` to the smallest that was reached in time."""
    deadline = time.monotonic() + seconds
    steps = [first]
    verdicts = {first.example: True}

    def still_fails(example: Example) -> bool:
        if example not in verdicts:
            left = deadline - time.monotonic()
            if left <= 0:
                raise _Enough
            # Hypothesis also offers examples that are simpler only in how they were drawn.
            best = steps[-1].example
            if example.library != best.library or len(example.traits) > len(best.traits):
                return False
            trial = lab.attempt(example, left)
            verdicts[example] = same_failure(first, trial)
            steps.extend([trial] * verdicts[example])
        return verdicts[example]

    with contextlib.suppress(_Enough):
        # A file's own structure shrinks it better than the draws that led to it do.
        if shrinker and first.example.simpler is tuple:
            shrinker(still_fails)
        while any(one not in verdicts and still_fails(one) for one in steps[-1].example.simpler()):
            pass
    return steps
