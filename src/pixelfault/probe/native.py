"""Write a dying process's native frames, with no core file and no debugger.

The handler lies beneath faulthandler's, which writes the Python frames first and then passes the
signal on. It needs the GIL, so it never starts if the GIL's holder waits for the faulting thread:
whoever reads the dumps must end such a process, with `runner.native.end_stalled`.
"""

from __future__ import annotations

import ctypes
import gc
import mmap
import os
import sys

TYPE_CHECKING = False  # importing typing or signal would slow the start of every watched process
if TYPE_CHECKING:
    from typing import Any, Callable

HEADING = "\n== native fault: "
_SIGILL, _SIGABRT, _SIGBUS, _SIGFPE, _SIGSEGV, _SIGALRM = 4, 6, 7, 8, 11, 14
_FATAL = (_SIGILL, _SIGABRT, _SIGBUS, _SIGFPE, _SIGSEGV)
_SA_SIGINFO, _SA_ONSTACK = 4, 0x08000000
# Words in an x86-64 ucontext_t. The kernel repeats both when faulthandler raises the signal again.
_ERROR_CODE, _FAULT_ADDRESS = 24, 27
_WRITE_ACCESS, _NULL_PAGES = 2, 2**16
_FRAMES_SECONDS, _CALLBACK_SECONDS = 3, 30  # either may need a lock that the faulting code holds
_DEPTH = 64
_STACK_BYTES = 2**20  # faulthandler's own signal stack is too small to run Python on

_libc = ctypes.PyDLL(None)  # keeps the GIL, so that other threads stay where they were
_frames = (ctypes.c_size_t * _DEPTH)()
_stack = mmap.mmap(-1, _STACK_BYTES, mmap.MAP_PRIVATE)
_callbacks: list[Callable[[], None]] = []
_descriptor = 2
_reporting = False


class _Action(ctypes.Structure):
    _fields_ = (
        ("handler", ctypes.c_void_p),
        ("mask", ctypes.c_uint64 * 16),
        ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )


_earlier: dict[int, _Action] = {}


def install() -> None:
    """Take the fatal signals, on x86-64 with glibc. Enable faulthandler afterwards."""
    if _earlier or os.uname().machine != "x86_64" or not hasattr(_libc, "backtrace"):
        return
    _libc.backtrace(_frames, 1)  # the first call loads the unwinder
    ours = _Action(handler=_HANDLER.value, flags=_SA_SIGINFO | _SA_ONSTACK)
    ours.mask[0] = sum(1 << number - 1 for number in _FATAL)  # a fault in the handler then kills
    for number in _FATAL:
        _earlier[number] = _Action()
        _libc.sigaction(number, ctypes.byref(ours), ctypes.byref(_earlier[number]))


def uninstall() -> None:
    """Give back the signals that are still ours. Disable faulthandler first."""
    while _earlier:
        number, action = _earlier.popitem()
        if _action(number).handler == _HANDLER.value:
            _libc.sigaction(number, ctypes.byref(action), None)


def write_to(descriptor: int) -> None:
    """Call it after enabling faulthandler, which sets a signal stack of its own."""
    global _descriptor
    _descriptor = descriptor
    start = ctypes.addressof(ctypes.c_char.from_buffer(_stack))
    _libc.sigaltstack((ctypes.c_size_t * 3)(start, 0, _STACK_BYTES), None)


def report_to(descriptor: int) -> None:
    """Write native frames there, in a process that has no faulthandler."""
    install()
    write_to(descriptor)


def main(script: str) -> None:
    """Run a script, and print its native frames on stderr if it dies."""
    import runpy

    report_to(2)
    sys.argv = [script]
    runpy.run_path(script, run_name="__main__")


def at_fault(callback: Callable[[], None]) -> None:
    """Run it in the faulting thread of a dying process, once the frames are written."""
    _callbacks.append(callback)


def segfault_handler() -> int | None:
    address: int | None = _action(_SIGSEGV).handler
    return address


def _action(number: int) -> _Action:
    action = _Action()
    _libc.sigaction(number, None, ctypes.byref(action))
    return action


def _report(number: int, _: int, context: Any) -> None:
    global _reporting
    try:
        if not _reporting:  # a damaged heap may abort the handler itself
            _reporting = True
            _libc.signal(_SIGALRM, _libc.abort)
            _libc.alarm(_FRAMES_SECONDS)
            gc.disable()
            sys.setswitchinterval(_CALLBACK_SECONDS)
            _write_frames(number, context)
            _libc.alarm(_CALLBACK_SECONDS if _callbacks else _FRAMES_SECONDS)
            for callback in _callbacks:
                callback()
    finally:
        uninstall()
        _libc.sigrelse(number)
        _libc["raise"](number)


def _write_frames(number: int, context: Any) -> None:
    writes = context[_ERROR_CODE] & _WRITE_ACCESS and context[_FAULT_ADDRESS] >= _NULL_PAGES
    access = "write" if writes and number in (_SIGSEGV, _SIGBUS) else "other"
    heading = f"{HEADING}{access}\n".encode()
    _libc.write(_descriptor, heading, len(heading))
    found = _frames[: _libc.backtrace(_frames, _DEPTH)]
    # Each signal handler returns to the restorer, so the fault lies just past the last of those.
    restorer = _action(number).restorer
    first = max((at + 1 for at, address in enumerate(found) if address == restorer), default=0)
    _libc.backtrace_symbols_fd(ctypes.byref(_frames, 8 * first), len(found) - first, _descriptor)


_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_size_t))
_HANDLER = ctypes.cast(_Handler(_report), ctypes.c_void_p)
# The kernel points at both until the process is gone, which is after Python has cleared modules.
ctypes.pythonapi.Py_IncRef(ctypes.py_object((_HANDLER, _stack)))
