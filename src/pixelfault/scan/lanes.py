"""Running batches side by side on this machine: a thread and a probe for each."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from pixelfault.errors import SetupError
from pixelfault.scan.blame import Judged, judge_batch
from pixelfault.scan.lane import Lane
from pixelfault.scan.plan import Item, Plan
from pixelfault.stacks.environment import Environment


class Workers(Protocol):
    def slots(self) -> int:
        """How many batches can run at once."""

    def submit(self, items: Sequence[Item], known_good: Sequence[Item] = ()) -> Future[Judged]: ...

    def result(self, done: Future[Judged]) -> Judged: ...

    def close(self) -> None: ...


class Lanes:
    """Lends a lane to each thread that asks. One is started only when none is idle."""

    def __init__(self, environment: Environment, plan: Plan, started: Lane | None = None) -> None:
        self._environment, self._plan = environment, plan
        self._idle = [started] if started else []
        self._busy: set[Lane] = set()
        self._closed = False
        self._change = threading.Condition()

    def judge(self, items: Sequence[Item], known_good: Sequence[Item] = ()) -> Judged:
        with self._change:
            if self._closed:
                raise SetupError("The scan was stopped.")
            lane = self._idle.pop() if self._idle else Lane(self._environment, self._plan)
            self._busy.add(lane)
        try:
            return judge_batch(lane, items, known_good)
        finally:
            with self._change:
                self._busy.remove(lane)
                self._idle.append(lane)
                self._change.notify_all()

    def close_idle(self) -> None:
        with self._change:
            for lane in self._idle:
                lane.interrupt()
            while self._idle:
                self._idle.pop().close()

    def close(self) -> None:
        with self._change:
            self._closed = True
            while self._busy:  # again and again, since a probe may be just starting
                for lane in self._busy:
                    lane.interrupt()
                self._change.wait(0.1)
            self.close_idle()


class Threads:
    def __init__(self, lanes: Lanes, count: int) -> None:
        self._lanes, self._count = lanes, count
        self._threads = ThreadPoolExecutor(count)

    def slots(self) -> int:
        return self._count

    def submit(self, items: Sequence[Item], known_good: Sequence[Item] = ()) -> Future[Judged]:
        return self._threads.submit(self._lanes.judge, items, known_good)

    def result(self, done: Future[Judged]) -> Judged:
        return done.result()

    def close(self) -> None:
        self._lanes.close()
        self._threads.shutdown(cancel_futures=True)
