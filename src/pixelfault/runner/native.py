"""Native frames from a core file, where the system's settings allow one and pystack is installed.

`core_pattern` belongs to the administrator, and is never changed.
"""

import functools
import importlib.util
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from pixelfault.runner.job import Result
from pixelfault.units import GIB

_CORE_LIMIT = 2 * GIB
_PYSTACK_SECONDS = 60
_MAX_FRAMES = 12
_CORE_NAME = re.compile(r"core(\.\d+)?")
_NATIVE_FRAME = re.compile(r'\(C\) File ".*", line \d+, in (.*) \((.*)\)$', re.MULTILINE)
_SIGNAL_DELIVERY = re.compile(r"raise|gsignal|pthread_kill|faulthandler|restore_rt|handler_SIG")


@functools.cache
def _cores_are_readable() -> bool:
    pattern = Path("/proc/sys/kernel/core_pattern")
    plain = pattern.exists() and pattern.read_text().strip() in ("core", "core.%p")
    return plain and importlib.util.find_spec("pystack") is not None


def core_limit(cwd: Path) -> int:
    """A core lands in the working folder, so there is none if it could overwrite a file there."""
    usable = _cores_are_readable() and not _named_like_cores(cwd)
    return _CORE_LIMIT if usable and shutil.disk_usage(cwd).free > 2 * _CORE_LIMIT else 0


def cores_in(cwd: Path) -> list[Path]:
    return [path for path in _named_like_cores(cwd) if _is_core(path)]


def _named_like_cores(cwd: Path) -> list[Path]:
    return sorted(path for path in cwd.glob("core*") if _CORE_NAME.fullmatch(path.name))


def _is_core(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(18)
    return header.startswith(b"\x7fELF") and header[16:] == b"\x04\x00"


def with_native_frames(result: Result, core: Path, python: Path) -> Result:
    command = [sys.executable, "-m", "pystack", "--no-color", "core", "--native-all"]
    try:
        text = subprocess.run(
            [*command, core, python.resolve()],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PYSTACK_SECONDS,
        ).stdout
    except subprocess.TimeoutExpired:
        return result
    if "(C) File" not in text:
        return result
    return replace(
        result, native_dump=text, evidence=replace(result.evidence, native=_faulting(text))
    )


def _faulting(text: str) -> tuple[str, ...]:
    """The frames under the signal handler, innermost first, in the thread that ran it."""
    for thread in text.split("Traceback for thread")[1:]:
        frames = _NATIVE_FRAME.findall(thread)[::-1]
        delivery = [at for at, (name, _) in enumerate(frames[:10]) if _SIGNAL_DELIVERY.search(name)]
        if delivery:
            return tuple(_bare(name) for name, _ in frames[delivery[-1] + 1 :][:_MAX_FRAMES])
    return ()


def _bare(symbol: str) -> str:
    """A C++ function's name, without its return type, template arguments and parameters."""
    symbol = symbol.replace("(anonymous namespace)::", "")
    return (re.split(r"[(<]", symbol)[0].split() or [symbol])[-1]
