"""From a batch to a verdict on each of its items, also when the process dies.

Only a process that ended cleanly is believed about several items, and only one that had a single
item is believed about a death. The item at which a process dies may be innocent: an earlier one
can damage the heap and return.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from pixelfault.cases.outcome import Outcome
from pixelfault.runner.job import Result
from pixelfault.scan import causes
from pixelfault.scan.finding import Finding
from pixelfault.scan.lane import Attempt, Lane
from pixelfault.scan.plan import Item

_TRIES_FOR_A_RARE_CRASH = 3


@dataclass
class Judged:
    findings: dict[Item, Finding] = field(default_factory=dict)
    deaths: dict[Item, Result] = field(default_factory=dict)
    unexplained: list[tuple[Item, Result]] = field(default_factory=list)
    """Deaths that no item causes alone, each with the item that the process had reached."""
    seconds: float = 0.0


def judge_batch(lane: Lane, items: Sequence[Item]) -> Judged:
    started = time.monotonic()
    inquiry = _Inquiry(lane)
    waiting = [items]
    while waiting:
        waiting += filter(None, inquiry.settle(waiting.pop()))
    inquiry.judged.seconds = time.monotonic() - started
    return inquiry.judged


def _ended_in(attempt: Attempt, outcome: Outcome) -> bool:
    return attempt.death is not None and attempt.death.outcome is outcome


class _Inquiry:
    def __init__(self, lane: Lane) -> None:
        self._lane = lane
        self.judged = Judged()

    def settle(self, items: Sequence[Item]) -> list[Sequence[Item]]:
        """Judge what one process allows, and return the batches that are still to be run."""
        if len(items) == 1:
            self._dies_alone(items[0])
            return []
        attempt = self._lane.attempt(items)
        if attempt.death is None:
            for item, fields in zip(items, attempt.logged, strict=True):
                if fields.get("system"):  # descriptors may have run out through the others' leaks
                    self._dies_alone(item)
                else:
                    self.judged.findings[item] = causes.of_logged(item, fields)
            return []
        at = min(len(attempt.logged), len(items) - 1)
        earlier, suspect, rest = items[:at], items[at], items[at + 1 :]
        if self._dies_alone(suspect, plain=_ended_in(attempt, Outcome.HANG)):
            return [rest, earlier]
        # A list, not a generator: there may be several culprits.
        culprits = [item for item in earlier if self._dies_alone(item)]
        if not culprits and not self._find_hidden_culprit(earlier, suspect, attempt.death):
            self.judged.unexplained.append((suspect, attempt.death))
        return [rest]

    def _dies_alone(self, item: Item, plain: bool = False) -> bool:
        attempt = self._lane.attempt([item], plain)
        # A fork can hang where a new process would not, and so can malloc's checks on a damaged
        # heap. They also kill a loader that mixes allocators, whatever the file.
        doubtful = _ended_in(attempt, Outcome.CRASH) and not self._lane.proven
        if not plain and (doubtful or _ended_in(attempt, Outcome.HANG)):
            return self._dies_alone(item, plain=True)
        if attempt.death:
            self._blame(item, attempt.death, " after the loader returned" * len(attempt.logged))
        else:
            self.judged.findings[item] = causes.of_logged(item, attempt.logged[0])
        return attempt.death is not None

    def _find_hidden_culprit(self, earlier: Sequence[Item], victim: Item, death: Result) -> bool:
        """All have passed alone. Look for a rare crash, then for damage that needs a victim."""
        if death.outcome is not Outcome.CRASH:
            return False
        if any(self._dies_alone(victim) for _ in range(_TRIES_FOR_A_RARE_CRASH)):
            return True
        if self._lane.attempt([victim, victim]).death:
            return False  # it would die after any item
        deaths = {
            item: one for item in earlier if (one := self._lane.attempt([item, victim]).death)
        }
        if len(deaths) > max(1, len(earlier) // 2):
            return False
        for item, one in deaths.items():
            self._blame(item, one, " at the next file, which is healthy alone")
        return bool(deaths)

    def _blame(self, item: Item, death: Result, when: str) -> None:
        self.judged.findings[item] = causes.of_death(item, death, when)
        self.judged.deaths[item] = death
