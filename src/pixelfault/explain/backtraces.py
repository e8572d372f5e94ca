"""Native backtraces, from gdb and lldb."""

import re
from collections.abc import Iterator

from pixelfault.cases.outcome import Outcome
from pixelfault.explain.failure import MAX_FRAMES, Failure, Line

_STOP = re.compile(r"(?:received signal|terminated with signal|stop reason = signal) (SIG[A-Z]+)")
_CULPRIT = re.compile(r'Thread (\d+) (?:"[^"]*" )?received signal|\[Current thread is (\d+)')
_GDB_THREAD = re.compile(r"Thread (\d+) \((?:Thread|LWP|process) [^:]*\):$")
_LLDB_THREAD = re.compile(r"(\* )?thread #\d+")
_FRAMES = (
    re.compile(r"frame #(\d+): 0x\w+ (?:([^`\s]+)`)?(.*)"),
    re.compile(r"#(\d+) +0x\w+ in ()(.*)"),
    re.compile(r"#(\d+) +()(<signal handler called>|\S.*\) (?:at|from) \S+)$"),
)
_BINARY = re.compile(r" from (?:\S*/)?([^/\s]+)$")
_SYSTEM_BINARY = re.compile(r"lib(?:c|pthread|stdc\+\+|gcc_s)[.-]|libsystem_")
# These are on top of the stack whoever is at fault.
_SYSTEM_FUNCTION = re.compile(
    r"__(?!pyx)|_int_|_mid_|malloc|unlink_chunk|munmap_chunk|sysmalloc|tcache_|pthread_kill"
    r"|(?:raise|gsignal|abort|c?free|[cr]e?alloc|mem(?:cpy|move|set|align)|std::terminate)$"
)
_INTERRUPTIONS = ("SIGINT", "SIGSTOP", "SIGTSTP", "SIGTRAP")
_PATIENCE = 500  # `bt full` lists every variable


class BacktraceReader:
    def __init__(self) -> None:
        self.reading = False
        self._strays = 0
        self._signal: str | None = None
        self._culprit = "1"
        self._in_failing_thread = True
        self._lines: list[Line] = []
        self._names: list[str] = []
        self._depth = -1

    def feed(self, line: Line) -> Iterator[Failure]:
        text = line.text
        if "#" in text and (frame := next(filter(None, (f.search(text) for f in _FRAMES)), None)):
            depth = int(frame[1][:9])
            if depth <= self._depth:
                yield from self.finish()
            self._depth = depth
            if self._lines or depth == 0:  # without its top, a stack does not show the fault
                self._add(line, frame[2], frame[3])
        elif thread := _GDB_THREAD.search(text):
            yield from self.finish()
            self._in_failing_thread = thread[1] == self._culprit
        elif thread := _LLDB_THREAD.search(text):
            yield from self.finish()
            self._in_failing_thread = bool(thread[1]) or "stop reason" in text
            if stop := _STOP.search(text):
                self._signal = stop[1]
            elif "EXC_BAD_ACCESS" in text:
                self._signal = "SIGSEGV"
        elif (stop := _STOP.search(text)) or _CULPRIT.search(text):
            yield from self.finish()
            self._in_failing_thread = True
            self._signal = stop[1] if stop else self._signal
            if culprit := _CULPRIT.search(text):
                self._culprit = culprit[1] or culprit[2]
        else:
            self._strays += 1
            if self._strays > _PATIENCE:
                yield from self.finish()
                self.reading, self._signal, self._in_failing_thread = False, None, True
            return
        self.reading, self._strays = True, 0

    def finish(self) -> Iterator[Failure]:
        if self._lines and self._in_failing_thread:
            interrupted = self._signal in _INTERRUPTIONS
            yield Failure(
                *(Outcome.HANG if interrupted else Outcome.CRASH, self._lines[0], self._lines[-1]),
                native=tuple(self._names),
                signal=None if interrupted else self._signal,
                unsure=self._signal is None,
            )
        self._lines, self._names, self._depth = [], [], -1

    def _add(self, line: Line, binary: str | None, symbol: str) -> None:
        self._lines[1:] = [line]
        if symbol.startswith("<signal handler called>"):  # the frames so far were the handler's
            self._names, self._in_failing_thread = [], True
            return
        if not binary and (named := _BINARY.search(symbol)):
            binary = named[1]
        name = function_name(symbol)
        system = _SYSTEM_BINARY.match(binary or "") or _SYSTEM_FUNCTION.match(name)
        if name == "??" or "lldb_unnamed" in name:
            name, system = f"?? in {binary or 'unknown code'}", _SYSTEM_BINARY.match(binary or "")
        if (self._names or not system) and len(self._names) < MAX_FRAMES:
            self._names.append(name)


def function_name(symbol: str) -> str:
    """Without a return type, template arguments, parameters, or the offset and source line."""
    start = re.split(r"[(<]| \+ \d| at | \[", symbol.replace("(anonymous namespace)::", ""))[0]
    return (start.split() or ["??"])[-1]
