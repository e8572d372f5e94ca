"""Print native frames at a fatal signal, in a millisecond and with no core file.

Two bugs in one decoder have the same Python frames, and a campaign meets thousands of crashes.
This only groups them: a finding is confirmed without it.
"""

from __future__ import annotations

import ctypes
import os
import re
import runpy
import signal
import sys
from typing import NamedTuple

_SIGNALS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)
_SA_SIGINFO, _SA_NODEFER = 4, 0x40000000
_RIP, _ERROR_CODE, _FAULT_ADDRESS = 21, 24, 27  # words in an x86-64 ucontext_t
_WRITE_ACCESS, _NULL_PAGES = 2, 2**16
_HANDLER_SECONDS = 5  # it may need a lock that the faulting code holds
_DEPTH = 48
_SITE_DEPTH = 2

_HEADING = "\n== native fault: "
_FRAME = re.compile(r"^(?:\S*/)?([^/\s(]*)\(([^+)]*)\+?(\w*)\) ?\[0x\w+\]$", re.MULTILINE)
_SANITIZER_FRAME = re.compile(r"^ +#\d+ 0x\w+ (?:in (\S+)| \((?:\S*/)?(\S+)\))", re.MULTILINE)
_SYSTEM = re.compile(
    r"(libc|libpthread|libstdc\+\+|libgcc_s|ld-linux|libffi)\b|(lib)?python|_ctypes"
)
_ALLOCATOR = re.compile(r"(__libc_|c|posix_)?(malloc|calloc|realloc|free|memalign)$")
_HEAP_CHECK = re.compile(
    r"(malloc|free|realloc|munmap_chunk|malloc_consolidate)\(\): |double free|corrupted (size|doub)"
    r"|malloc\.c:\d+|stack smashing|buffer overflow detected"
)

_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_size_t))
_alive: list[_Action] = []  # the kernel holds only a pointer to the handler


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler),
        ("mask", ctypes.c_byte * 128),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


class Fault(NamedTuple):
    site: tuple[str, ...] = ()
    """The innermost native frames outside the system's libraries. Empty if they mean nothing."""
    heap: bool = False
    """The allocator met damage that was done earlier, somewhere else."""
    writes: bool = False
    """There are signs of a write out of bounds."""


def install(descriptor: int) -> None:
    if os.uname().machine != "x86_64":
        return
    libc = ctypes.PyDLL(None)
    frames = (ctypes.c_size_t * _DEPTH)()
    unwind, print_frames, send = libc.backtrace, libc.backtrace_symbols_fd, libc["raise"]
    unwind(frames, 1)  # the first call loads the unwinder
    earlier = {number: _Action() for number in _SIGNALS}

    def report(number: int, _: int, context: ctypes._Pointer[ctypes.c_size_t]) -> None:
        for other, action in earlier.items():
            libc.sigaction(other, ctypes.byref(action), None)
        signal.alarm(_HANDLER_SECONDS)
        writes = context[_ERROR_CODE] & _WRITE_ACCESS and context[_FAULT_ADDRESS] >= _NULL_PAGES
        access = "write" if writes and number in _SIGNALS[:2] else "other"
        os.write(descriptor, f"{_HEADING}{access}\n".encode())
        # Printed first, since unwinding a damaged stack may fault again.
        print_frames(ctypes.byref(ctypes.c_size_t(context[_RIP])), 1, descriptor)
        found = frames[: unwind(frames, _DEPTH)]
        if context[_RIP] in found:
            first = found.index(context[_RIP]) + 1
            print_frames(ctypes.byref(frames, 8 * first), len(found) - first, descriptor)
        send(number)

    ours = _Action(handler=_Handler(report), flags=_SA_SIGINFO | _SA_NODEFER)
    _alive.append(ours)
    for number, action in earlier.items():
        libc.sigaction(number, ctypes.byref(ours), ctypes.byref(action))


def read(text: str) -> Fault:
    """From what a process printed as it died: these frames, glibc's checks, or a sanitizer."""
    report = text.partition("ERROR: AddressSanitizer")[2]
    if report:
        names = [name or place for name, place in _SANITIZER_FRAME.findall(report)]
        own = [name for name in names if not name.startswith(("__", "asan_"))]
        return Fault(tuple(own[:_SITE_DEPTH]), writes=bool(re.search("WRITE|-free ", report)))
    trace = text.partition(_HEADING)[2]
    site: list[str] = []
    for library, symbol, offset in _FRAME.findall(trace):
        if not site and _ALLOCATOR.match(symbol):
            return Fault(heap=True, writes=True)
        if not _SYSTEM.match(library):
            site.append(f"{library}:{symbol or offset}")
        elif "python" in library:
            break  # what lies beyond is the interpreter's caller, not the fault's
    if _HEAP_CHECK.search(text):
        return Fault(heap=True, writes=True)
    return Fault(tuple(site[:_SITE_DEPTH]), writes=trace.startswith("write"))


def main(script: str) -> None:
    install(2)
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")
