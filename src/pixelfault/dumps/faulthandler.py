"""Parse the text that Python's faulthandler writes."""

import re
from dataclasses import dataclass

from pixelfault.dumps.frames import Frame, frames_of

SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
    "Illegal instruction": "SIGILL",
}
_FATAL = re.compile(r"Fatal Python error: (.*)")
_THREAD = re.compile(r"(Current thread|Thread|Stack) (?:0x\w+ .{0,80})?\(most recent call first\)")
_FRAME = re.compile(r'File "(.*)", line (?:-?\d+|\?\?\?) in (.*\S)')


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


def parse_dump(text: str) -> Dump:
    """Read one process's dump. A death that follows it is left out: a dump can cause one."""
    signal = None
    threads: list[tuple[bool, list[tuple[str, str]]]] = []
    for line in text.splitlines():
        if fatal := _FATAL.search(line):
            if threads:
                break
            signal = SIGNALS.get(fatal[1].strip(), "SIGABRT")  # Py_FatalError() aborts
        elif heading := _THREAD.search(line):
            threads.append((heading[1] != "Thread", []))
        elif threads and (frame := _FRAME.match(line.lstrip())):
            threads[-1][1].append((frame[1], frame[2]))
    return Dump(signal, tuple(Thread(current, frames_of(places)) for current, places in threads))
