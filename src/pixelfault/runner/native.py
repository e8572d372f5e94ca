"""The driver's part in getting native frames, which `probe.native` writes as a process dies."""

import contextlib
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pixelfault.dumps.native import HEADING, native_frames, with_symbols
from pixelfault.probe import tree
from pixelfault.runner.job import Result

_MAX_FRAMES = 12
_STALLED_SECONDS = 5
_PYSTACK_SECONDS = 60
_CORE_NAME = re.compile(r"core(\.\d+)?")


def end_stalled(dumps: Path, pids: Iterable[int]) -> None:
    """Kill each process that has faulted, and whose native handler still waits for the GIL."""
    for pid in pids:
        with contextlib.suppress(OSError):
            path = dumps / f"{pid}.txt"
            if time.time() - path.stat().st_mtime > _STALLED_SECONDS:
                text = path.read_text(errors="replace")
                if "Fatal Python error" in text and HEADING not in text:
                    tree.send([pid], signal.SIGKILL)


def with_native_stack(result: Result, text: str) -> Result:
    """Add the native stack that `text` holds, if it holds one."""
    text = with_symbols(text)
    names = tuple(map(str, native_frames(text)[:_MAX_FRAMES]))
    if not names:
        return result
    return replace(result, native_dump=text, evidence=replace(result.evidence, native=names))


def with_native_frames(result: Result, core: Path, python: Path) -> Result:
    """Add the native stack of a core file. It needs pystack, which is the `native` extra."""
    command = [sys.executable, "-m", "pystack", "--no-color", "core", "--native-all"]
    try:
        answer = subprocess.run(
            [*command, core, python.resolve()], capture_output=True, timeout=_PYSTACK_SECONDS
        )
    except subprocess.TimeoutExpired:
        return result
    return with_native_stack(result, answer.stdout.decode(errors="replace"))


def core_limit(cwd: Path) -> int:
    """No job may write a core: it would land in whatever folder the script had moved to."""
    return 0


def cores_in(cwd: Path) -> list[Path]:
    named = (path for path in cwd.glob("core*") if _CORE_NAME.fullmatch(path.name))
    return sorted(path for path in named if path.is_file() and _is_core(path))


def _is_core(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(18)
    return header.startswith(b"\x7fELF") and header[16:] == b"\x04\x00"
