"""The text that Python's faulthandler writes, alone or among other output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from pixelfault.cases.outcome import Outcome
from pixelfault.dumps.failure import MAX_FRAMES, Failure, Line, Place
from pixelfault.dumps.frames import Frame, Origin, frames_of

SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
    "Illegal instruction": "SIGILL",
}
FATAL = "Fatal Python error: "
_FATAL = re.compile(rf"{FATAL}(.*)|Windows fatal exception: (access violation)")
# Under faulthandler's timeout or our own heading, a dump with no fatal error is of a live process.
_WHOLE = re.compile(r"Timeout \([\d:.]+\)!|==== (?:\w+, )?pid (\d+)")
_THREAD = re.compile(r"(Current thread|Thread|Stack) (?:0x\w+ .{0,80})?\(most recent call first\)")
_FRAME = re.compile(r'File "([^"]*)", line (-?\d+|\?\?\?) in (<[\w ]+>|[\w<>]+(?:\\[xuU]\w+)*)')
_WAITING = re.compile(r"wait|select|poll|join|get$|acquire|recv|sleep|accept|_shutdown|_launch")
_PATIENCE = 30
"""Lines of other output that may come in the middle of a dump."""


@dataclass(frozen=True)
class Thread:
    current: bool
    frames: tuple[Frame, ...]
    """Innermost first."""


@dataclass(frozen=True)
class Dump:
    signal: str | None
    """None for a dump that was asked for, of a living process."""
    threads: tuple[Thread, ...]

    @property
    def failing_frames(self) -> tuple[Frame, ...]:
        """The faulting thread's, or for a living process the main thread's, which comes last.

        Empty if a native thread faulted, or the dump was cut off before it reached that thread.
        """
        if self.signal is None:
            return self.threads[-1].frames if self.threads else ()
        return next((thread.frames for thread in self.threads if thread.current), ())


@dataclass
class _Section:
    """The lines of one dump, as far as they have been read."""

    first: Line
    last: Line
    signal: str | None = None
    message: str = ""
    whole: bool = False
    """Its start is there, so it would say if the process had died."""
    pid: str | None = None
    headless: list[Place] = field(default_factory=list)
    """Frames before any thread's heading."""
    threads: list[tuple[bool, list[Place]]] = field(default_factory=list)
    """Whether each is the current one, and its frames. The main thread comes last."""
    current: list[Place] | None = None

    def failures(self) -> Iterator[Failure]:
        # One line alone is a quotation, not a stack.
        headless = self.headless if len(self.headless) > 1 else []
        places = headless if self.current is None else self.current
        if self.signal or (places and not self.whole and not _is_waiting(places[0])):
            yield Failure(
                *(Outcome.CRASH, self.first, self.last, tuple(places)),
                signal=self.signal,
                message=self.message,
                unsure=not self.signal,
                dumped=True,
            )
        elif main := tuple(self.threads[-1][1] if self.threads else headless):
            yield Failure(Outcome.HANG, self.first, self.last, main, dumped=True, pid=self.pid)


class DumpReader:
    def __init__(self, patience: int = _PATIENCE) -> None:
        self._section: _Section | None = None
        self._patience = patience
        self._strays = 0

    @property
    def reading(self) -> bool:
        return self._section is not None

    def feed(self, line: Line) -> Iterator[Failure]:
        if ended := self._read(line):
            yield from ended.failures()

    def finish(self) -> Iterator[Failure]:
        if ended := self._end():
            yield from ended.failures()

    def _read(self, line: Line) -> _Section | None:
        """Take in a line, and return the dump that it has ended."""
        ended = None
        if frame := _FRAME.search(line.text):
            section = self._continued(line)
            places = section.threads[-1][1] if section.threads else section.headless
            if len(places) < MAX_FRAMES:
                places.append(Place(*frame.groups()))
        elif heading := _THREAD.search(line.text):
            current = heading[1] != "Thread"
            if current and self._section and self._section.current is not None:
                ended = self._end()
            section = self._continued(line)
            section.threads.append((current, []))
            if ended and not ended.signal:  # the same process was asked again
                section.whole, section.pid = ended.whole, ended.pid
            if current:
                section.current = section.threads[-1][1]
        elif fatal := _FATAL.search(line.text):
            ended, section = self._end(), self._continued(line)
            reason = (fatal[1] or "Segmentation fault").strip()
            # Py_FatalError() names its reason, and aborts.
            section.signal = next((SIGNALS[one] for one in SIGNALS if one in reason), "SIGABRT")
            section.message = "" if reason in SIGNALS else reason
        elif whole := _WHOLE.search(line.text):
            ended, section = self._end(), self._continued(line)
            section.whole, section.pid = True, whole[1]
        else:
            self._strays += 1
            if self._strays > self._patience:
                ended = self._end()
        return ended

    def _end(self) -> _Section | None:
        ended, self._section = self._section, None
        return ended

    def _continued(self, line: Line) -> _Section:
        self._section = self._section or _Section(line, line)
        self._section.last = line
        self._strays = 0
        return self._section


def parse_dump(text: str) -> Dump:
    """Read one process's dump. A death that follows it is left out: a dump can cause one."""
    reader = DumpReader(patience=len(text))
    sections = [reader._read(Line(0, 0, line)) for line in text.splitlines()]
    signal = None
    threads: list[Thread] = []
    for section in filter(None, [*sections, reader._end()]):
        if section.signal and threads:
            break
        signal = signal or section.signal
        for current, places in section.threads:
            threads.append(Thread(current, frames_of((one.path, one.function) for one in places)))
    return Dump(signal, tuple(threads))


def _is_waiting(place: Place) -> bool:
    """A dump that a signal asked for has a current thread too, but no first line."""
    return bool(_WAITING.search(place.function)) and any(
        frame.origin is Origin.STANDARD for frame in place.frames
    )
