"""Native stacks: ours, and those of pystack, gdb, lldb, AddressSanitizer and Python 3.14."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pixelfault.dumps.symbols import function_name, functions_at

HEADING = "== native fault: "
"""Our own handler writes this, `write` or `other`, and then glibc's line for each frame."""
_GLIBC = re.compile(
    r"^(?P<path>[^(\n]*)\((?P<symbol>[^+()\n]*)(?:\+(?P<offset>0x\w+))?\) ?\[(?P<address>0x\w+)\]",
    re.MULTILINE,
)
_DELIVERY = re.compile(
    r"(?:__GI_|__)?(?:raise|gsignal|_*pthread_kill\w*|restore_rt)$|faulthandler|handler_SIG"
)
_DELIVERY_WITHIN = 10


@dataclass(frozen=True)
class NativeFrame:
    library: str
    """The name of its file. Empty if the stack does not say."""
    symbol: str = ""
    """The function's bare name. Empty where the library is stripped."""
    offset: int | None = None
    """From the start of the library, where there is no symbol."""

    def __str__(self) -> str:
        if self.symbol or self.offset is None:
            return self.symbol or self.library or "unknown code"
        return f"{self.library}+{self.offset:#x}" if self.library else f"{self.offset:#x}"


def native_frames(text: str) -> tuple[NativeFrame, ...]:
    """Return the faulting thread's frames, innermost first, without the signal's delivery."""
    frames = [
        NativeFrame(os.path.basename(found["path"]), function_name(found["symbol"]))
        if found["symbol"]
        else NativeFrame(
            os.path.basename(found["path"]), offset=int(found["offset"] or found["address"], 16)
        )
        for found in _GLIBC.finditer(text.partition(HEADING)[2].partition(HEADING)[0])
    ]
    return _without_delivery(frames)


def _without_delivery(frames: Sequence[NativeFrame]) -> tuple[NativeFrame, ...]:
    top = frames[:_DELIVERY_WITHIN]
    last = max((at for at, frame in enumerate(top) if _DELIVERY.match(frame.symbol)), default=-1)
    # A handler in the interpreter may have no name, and the C library's return from it has none.
    for at in range(last + 1, min(last + 4, len(frames))):
        if not frames[at].symbol and frames[at].library.startswith(("libc.", "libc-", "libpthr")):
            if last >= 0:
                last = at
            break
        if "python" not in frames[at].library.partition(".")[0]:
            break
    return tuple(frames[last + 1 :])


def with_symbols(text: str) -> str:
    """Name the functions in our handler's lines, so that the text can be read on any machine."""
    wanted = defaultdict(set)
    for found in _GLIBC.finditer(text):
        if not found["symbol"]:
            wanted[found["path"]].add(_instruction(found))
    functions = {path: functions_at(path, offsets) for path, offsets in wanted.items()}

    def named(found: re.Match[str]) -> str:
        symbol, start = found["symbol"], 0
        if not symbol:
            symbol, start = functions[found["path"]].get(_instruction(found), ("", 0))
        if not symbol:
            return found[0]
        place = f"{function_name(symbol)}+{_offset(found) - start:#x}"
        return f"{found['path']}({place})[{found['address']}]"

    return _GLIBC.sub(named, text)


def _offset(found: re.Match[str]) -> int:
    return int(found["offset"] or found["address"], 16)


def _instruction(found: re.Match[str]) -> int:
    """A caller's offset is that of the instruction after its call, which may be past its end."""
    innermost = found.string.endswith(("write\n", "other\n"), 0, found.start())
    return _offset(found) if innermost else _offset(found) - 1
