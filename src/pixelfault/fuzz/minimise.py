"""Make a failing example as plain as it can be while it fails in the same way."""

import contextlib
import time
from collections.abc import Callable

from pixelfault.fuzz.example import Example
from pixelfault.fuzz.lab import Lab, Trial

Shrinker = Callable[[Callable[[Example], bool]], None]
"""Offers smaller and smaller examples to a function that says whether each still fails."""


class _Enough(BaseException):
    pass


def same_failure(first: Trial, other: Trial) -> bool:
    if not other.failed or other.example.library != first.example.library:
        return False
    if (other.result.outcome, other.claim) != (first.result.outcome, first.claim):
        return False
    # Heap damage dies anywhere, so any crash will do for it.
    return first.fault.heap or other.fault.heap or other.fault.site == first.fault.site


def minimise(lab: Lab, first: Trial, shrinker: Shrinker | None, seconds: float) -> list[Trial]:
    """The steps that were taken, from `first` to the smallest that was reached in time."""
    deadline = time.monotonic() + seconds
    steps = [first]
    verdicts = {first.example: True}

    def still_fails(example: Example) -> bool:
        if example not in verdicts:
            left = deadline - time.monotonic()
            if left <= 0:
                raise _Enough
            # Not worth a run: a failure there would be another bug.
            if example.library != first.example.library:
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
