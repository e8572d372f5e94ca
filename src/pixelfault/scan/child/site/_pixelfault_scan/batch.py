"""Load one batch, and log a line for each item. Importing this module imports the loader.

The log's first line says that the loader is ready. So when the process dies, the number of lines
tells the driver which item it was at.
"""

from __future__ import annotations

import contextlib
import json
import os
import stat
import sys
import threading
import time
import warnings
from typing import Any

from .builtin import LOADERS, Load
from .needs import unmet

_SETTINGS = json.loads(os.environ["PIXELFAULT_SCAN"])
_BY_EXCEPTION = {"SkipTest": "skip", "ImportError": "broken", "AssertionError": "wrong"}
# These speak of the code, and would be the same for every file.
_NOT_ABOUT_THE_FILE = (
    DeprecationWarning,
    PendingDeprecationWarning,
    FutureWarning,
    ImportWarning,
    ResourceWarning,
)
_TEXT_BYTES = 4096
_MEMORY_LOOK_SECONDS = 0.1


def _open_loader() -> tuple[Load, int | None]:
    if _SETTINGS["file"] is None:
        return LOADERS[_SETTINGS["name"]](bool(_SETTINGS["channels"])), None
    from . import custom

    os.chdir(_SETTINGS["cwd"])
    function = custom.function_in(_SETTINGS["file"], _SETTINGS["name"])
    if _SETTINGS["dataset"]:
        return custom.dataset_of(function, _SETTINGS["argument"])
    return custom.loader_of(function), None


def _file_offsets() -> dict[int, int]:
    """Forks share them, so one batch would move the next one's place in an open archive."""
    offsets = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and stat.S_ISREG(os.fstat(descriptor).st_mode):
                offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
    return offsets


def _survives_fork() -> bool:
    """A fork has none of the loader's threads, and cannot use CUDA once that has started."""
    threads = [one for one in threading.enumerate() if type(one).__name__ != "TMonitor"]  # tqdm's
    cuda = sys.modules.get("torch.cuda")
    return len(threads) == 1 and not (cuda and cuda.is_initialized())


_failure: BaseException | None = None
try:
    _load, _length = _open_loader()
    _offsets, _forkable = _file_offsets(), _survives_fork()
except BaseException as error:
    _failure = error  # raised in the job, where the driver learns all about it


def main(folder: str) -> None:
    if isinstance(_failure, SystemExit):
        raise RuntimeError(f"it called sys.exit({_failure.code!r})")
    if _failure:
        raise _failure
    with open(os.path.join(folder, "items.json")) as file:
        items = json.load(file)
    for descriptor, offset in _offsets.items():
        with contextlib.suppress(OSError):
            os.lseek(descriptor, offset, os.SEEK_SET)
    log = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_APPEND)
    stderr = os.open(os.path.join(folder, "stderr"), os.O_RDWR | os.O_APPEND)
    os.dup2(stderr, 2)
    warnings.simplefilter("always", append=True)  # last, so that the user's own filters hold
    os.write(log, _line({} if items else _description()))
    for item in items:
        os.write(log, _line(_judge(item, stderr)))


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields).encode() + b"\n" if fields else b"{}\n"


def _description() -> dict[str, Any]:
    from . import custom

    time.sleep(_MEMORY_LOOK_SECONDS)  # a limit that the imports alone pass must show here
    sources = custom.sources(_SETTINGS["file"]) if _SETTINGS["file"] else []
    return {"length": _length, "sources": sources, "forkable": _forkable}


def _judge(item: str | int, stderr: int) -> dict[str, Any]:
    """Nothing for an item that is ok."""
    with warnings.catch_warnings(record=True) as caught:
        fields = _attempt(item)
    complaints = [
        f"{one.category.__name__}: {one.message}"
        for one in caught
        if not issubclass(one.category, _NOT_ABOUT_THE_FILE)
    ]
    if os.lseek(stderr, 0, os.SEEK_END):
        complaints += os.pread(stderr, _TEXT_BYTES, 0).decode(errors="replace").splitlines()
        os.ftruncate(stderr, 0)
    complaint = next((line.strip() for line in complaints if line.strip()), None)
    if complaint:
        return {"outcome": "warning", **fields, "complaint": complaint[:_TEXT_BYTES]}
    return fields


def _attempt(item: str | int) -> dict[str, Any]:
    """The image is freed before this returns, which is when malloc notices an overflow."""
    try:
        problem = unmet(_load(item), _SETTINGS["channels"], _SETTINGS["min_size"])
    except MemoryError:
        raise  # ends the process, so that it is confirmed alone
    except BaseException as error:
        kinds = [kind.__name__ for kind in type(error).__mro__]
        outcomes = (_BY_EXCEPTION[kind] for kind in kinds if kind in _BY_EXCEPTION)
        return {
            "outcome": next(outcomes, "error"),
            "message": f"{kinds[0]}: {_text_of(error)}".rstrip(": ")[:_TEXT_BYTES],
            "system": isinstance(error, OSError) and error.errno is not None,
        }
    return {"outcome": "wrong", "cause": problem[0], "message": problem[1]} if problem else {}


def _text_of(error: BaseException) -> str:
    try:
        return str(error).strip()
    except Exception:
        return ""
