"""The search for a smaller example that still fails. It knows nothing of what an example is."""

import functools
import itertools
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any, Generic, TypeVar

Example = TypeVar("Example", bound=Hashable)
Offer = Callable[[], Example | None]
"""It makes one candidate, if it can. Most offers are skipped, and so cost nothing."""
Pass = Callable[[Example], Iterable[Offer[Example]]]
"""One kind of step, offered at each place in an example where it can be taken."""


class OutOfTime(BaseException):
    """It is no Exception, which Hypothesis would take for a failing example."""


class Shrinker(Generic[Example]):
    def __init__(
        self,
        first: Example,
        still_fails: Callable[[Example], bool],
        deadline: float,
        weigh: Callable[[Example], Any] | None = None,
        pool: Executor | None = None,
        workers: int = 1,
    ) -> None:
        """Only a candidate that weighs less than the best is tried, and none is tried twice.

        With a pool, `workers` candidates are tried at once, and the result is the same as without.
        """
        self.steps = [first]
        """Each example that was the best in its turn."""
        self._still_fails, self._deadline, self._weigh = still_fails, deadline, weigh
        self._pool, self._workers = pool, workers
        self._verdicts = {hash(first): True}

    @property
    def best(self) -> Example:
        return self.steps[-1]

    def consider(self, candidate: Example) -> bool:
        """Say whether the candidate still fails. If it is new and does, it becomes the best."""
        new = hash(candidate) not in self._verdicts
        if (fails := self._verdict(candidate)) and new:
            self.steps.append(candidate)
        return fails

    def settle(self, passes: Sequence[Pass[Example]]) -> None:
        """Run the passes in turn, again and again, until none of them gets any further."""
        while sum(map(self.run, passes)):
            pass

    def run(self, offers_for: Pass[Example]) -> bool:
        """Go through a pass once, and say whether that helped.

        After a success it goes on from the same place, since what came before has just failed.
        """
        before, place = len(self.steps), 0
        while found := self._first_that_fails(self._candidates(offers_for, place)):
            place, candidate = found
            self.steps.append(candidate)
        return len(self.steps) > before

    def _candidates(self, offers_for: Pass[Example], start: int) -> Iterator[tuple[int, Example]]:
        taken = set(map(hash, self.steps))
        limit = self._weigh and self._weigh(self.best)
        for place, offer in itertools.islice(enumerate(offers_for(self.best)), start, None):
            self._check_time()
            candidate = offer()
            if candidate is None or not self._verdicts.get(key := hash(candidate), True):
                continue
            if key not in taken and not (self._weigh and self._weigh(candidate) >= limit):
                taken.add(key)
                yield place, candidate

    def _first_that_fails(
        self, candidates: Iterator[tuple[int, Example]]
    ) -> tuple[int, Example] | None:
        started = ((one, self._start(one[1])) for one in candidates)
        waiting = deque(itertools.islice(started, self._workers))
        while waiting:
            found, verdict = waiting.popleft()
            if verdict():
                return found
            waiting.extend(itertools.islice(started, 1))
        return None

    def _start(self, candidate: Example) -> Callable[[], bool]:
        work = functools.partial(self._verdict, candidate)
        return self._pool.submit(work).result if self._pool else work

    def _verdict(self, candidate: Example) -> bool:
        # Hashes are kept, since the examples themselves may be megabytes each.
        if hash(candidate) not in self._verdicts:
            self._check_time()
            self._verdicts[hash(candidate)] = self._still_fails(candidate)
        return self._verdicts[hash(candidate)]

    def _check_time(self) -> None:
        if time.monotonic() >= self._deadline:
            raise OutOfTime


def offering(candidates: Callable[[Example], Iterable[Example]]) -> Pass[Example]:
    """Make a pass of a function that gives ready-made candidates."""
    return lambda example: (functools.partial(_itself, one) for one in candidates(example))


def _itself(example: Example) -> Example:
    return example


def stretches(length: int, smallest: int = 1, most: int | None = None) -> Iterator[slice]:
    """Yield the whole, its halves, its quarters and so on, each from the end.

    It stops before a stretch is under `smallest`, or before there are more than `most` of a size.
    """
    size = length
    while size >= max(smallest, 1) and (most is None or length <= most * size):
        yield from (slice(max(end - size, 0), end) for end in range(length, 0, -size))
        size = (size + 1) // 2 if size > 1 else 0
