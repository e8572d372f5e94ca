"""faulthandler dumps, among other output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pixelfault.cases.outcome import Outcome
from pixelfault.dumps.faulthandler import SIGNALS
from pixelfault.dumps.frames import Origin
from pixelfault.explain.failure import MAX_FRAMES, Failure, Line, Place

_FATAL = re.compile(r"Fatal Python error: (.*)|Windows fatal exception: (access violation)")
_ASKED_FOR = re.compile(r"Timeout \([\d:.]+\)!|==== pid (\d+), still running")
_NEXT_PROCESS = re.compile(r"==== (?:\w+, )?pid \d+")
_THREAD = re.compile(r"(Current thread|Thread|Stack) (?:0x\w+ .{0,80})?\(most recent call first\)")
_FRAME = re.compile(r'File "([^"]*)", line (-?\d+|\?\?\?) in ([\w<>]+)')
_WAITING = re.compile(r"wait|select|poll|join|get$|acquire|recv|sleep|accept|_shutdown|_launch")
_PATIENCE = 30
"""Lines of other output that may come in the middle of a dump."""


@dataclass
class _Dump:
    first: Line
    last: Line
    signal: str | None = None
    message: str = ""
    asked_for: bool = False
    pid: str | None = None
    current: list[Place] | None = None
    headless: list[Place] = field(default_factory=list)
    """Frames before any thread's heading."""
    latest: list[Place] | None = None
    """In the end the main thread's, since that comes last."""

    def failure(self) -> Failure | None:
        # One line alone is a quotation, not a stack.
        headless = self.headless if len(self.headless) > 1 else []
        places = headless if self.current is None else self.current
        if self.signal or (places and not self.asked_for and not _is_waiting(places[0])):
            return Failure(
                *(Outcome.CRASH, self.first, self.last, tuple(places)),
                signal=self.signal,
                message=self.message,
                unsure=not self.signal,
                dumped=True,
            )
        main = headless if self.latest is None else self.latest
        if not main:
            return None
        return Failure(Outcome.HANG, self.first, self.last, tuple(main), dumped=True, pid=self.pid)


class DumpReader:
    def __init__(self) -> None:
        self._dump: _Dump | None = None
        self._strays = 0

    @property
    def reading(self) -> bool:
        return self._dump is not None

    def feed(self, line: Line) -> Iterator[Failure]:
        if frame := _FRAME.search(line.text):
            dump = self._continued(line)
            places = dump.headless if dump.latest is None else dump.latest
            if len(places) < MAX_FRAMES:
                places.append(Place(*frame.groups()))
        elif heading := _THREAD.search(line.text):
            current = heading[1] != "Thread"
            if current and self._dump and self._dump.current is not None:
                yield from self.finish()
            dump = self._continued(line)
            dump.latest = []
            if current:
                dump.current = dump.latest
        elif fatal := _FATAL.search(line.text):
            yield from self.finish()
            dump = self._continued(line)
            dump.signal = _signal_of(fatal)
            dump.message = fatal[1] if fatal[1] and fatal[1] not in SIGNALS else ""
        elif asked := _ASKED_FOR.search(line.text):
            yield from self.finish()
            dump = self._continued(line)
            dump.asked_for, dump.pid = True, asked[1]
        else:
            self._strays += 1
            if self._strays > _PATIENCE or _NEXT_PROCESS.search(line.text):
                yield from self.finish()

    def finish(self) -> Iterator[Failure]:
        if self._dump and (failure := self._dump.failure()):
            yield failure
        self._dump = None

    def _continued(self, line: Line) -> _Dump:
        self._dump = self._dump or _Dump(line, line)
        self._dump.last = line
        self._strays = 0
        return self._dump


def _signal_of(fatal: re.Match[str]) -> str:
    if fatal[2]:
        return "SIGSEGV"
    # Py_FatalError() names its reason, and aborts.
    return next((name for text, name in SIGNALS.items() if text in fatal[1]), "SIGABRT")


def _is_waiting(place: Place) -> bool:
    """A dump that a signal asked for has a current thread too, but no first line."""
    return bool(_WAITING.search(place.function)) and any(
        frame.origin is Origin.STANDARD for frame in place.frames
    )
