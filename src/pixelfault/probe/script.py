"""Run one job's script as `__main__`, and record the exception that ends it."""

from __future__ import annotations

import atexit
import builtins
import contextlib
import ctypes
import gc
import json
import mmap
import os
import sys
import threading
import traceback
import types
from importlib.machinery import SourceFileLoader
from typing import Any, NoReturn

from . import dumping
from .importhooks import around_import

# Files in a job's scratch folder.
JOB = "job.json"
ENDING = "ending.json"
IMPORTING = "importing"
DUMPS = "dumps"

_ENDING_BYTES = 2**20
_TEXT_LIMIT = 20_000
_FRAME_LIMIT = 200
_replaced_main = sys.modules["__main__"]  # kept, since Python would clear its globals


def read_job(scratch: str) -> dict[str, Any]:
    with open(os.path.join(scratch, JOB), encoding="utf-8") as file:
        job: dict[str, Any] = json.load(file)
    return job


def main(scratch: str) -> NoReturn:
    """A cold start: the interpreter is new, and shuts down as usual."""
    sys.exit(_run(read_job(scratch), scratch))


def run_in_place(job: dict[str, Any], scratch: str) -> None:
    """A cold start in an interpreter that was started ahead. It shuts down as usual."""
    ctypes.pythonapi.Py_Exit(_run(job, scratch))


def run_forked(job: dict[str, Any], scratch: str) -> NoReturn:
    """A warm start: behave as a new interpreter would, but skip its slow teardown."""
    _forget_parent()
    status = _run(job, scratch)
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    # Dropping the module first lets finalisers run while the script's globals are intact.
    sys.modules.pop("__main__", None)
    gc.collect()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    ctypes.CDLL(None).fflush(None)
    os._exit(status)


def _forget_parent() -> None:
    """Undo what the preloaded libraries fixed at import: the temp folder and random seeds."""
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = None
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    if generator is not None:
        generator.seed()


def _flag_imports(libraries: list[str], flag: str) -> None:
    """Keep a file in place while a library loads, so that no deadline counts that time."""
    depth = 0

    def change(step: int) -> None:
        nonlocal depth
        depth += step
        with contextlib.suppress(OSError):
            if depth:
                open(flag, "w").close()
            else:
                os.unlink(flag)

    for library in libraries:
        around_import(library, lambda: change(1), lambda: change(-1))


def _run(job: dict[str, Any], scratch: str) -> int:
    path, pid = job["script"], os.getpid()
    dumps = os.path.join(scratch, DUMPS)
    dumping.install(dumps)
    os.environ.update(dumping.variables_for_children(dumps))
    _flag_imports(job["libraries"], os.path.join(scratch, IMPORTING))
    # A mapping still works when the script has closed its descriptors, or used them all up.
    with open(os.path.join(scratch, ENDING), "w+b") as file:
        file.truncate(_ENDING_BYTES)
        ending = mmap.mmap(file.fileno(), _ENDING_BYTES)

    module = types.ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(module).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins)
    sys.modules["__main__"] = module
    sys.argv = [path, *job["arguments"]]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(module))
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        with contextlib.suppress(Exception):
            print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        if os.getpid() == pid:  # the script's own forks unwind through here too
            ending.write(json.dumps(_describe(error)).encode()[:_ENDING_BYTES])
        with contextlib.suppress(Exception):
            sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def _describe(error: BaseException) -> dict[str, Any]:
    try:
        message = str(error)
    except Exception:
        message = "<unprintable>"
    if len(message) > _TEXT_LIMIT:
        message = message[: _TEXT_LIMIT // 2] + "\n...\n" + message[-_TEXT_LIMIT // 2 :]
    frames = [
        (frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    return {
        "types": [kind.__name__ for kind in type(error).__mro__],
        "message": message,
        "frames": frames[::-1][:_FRAME_LIMIT],
    }
