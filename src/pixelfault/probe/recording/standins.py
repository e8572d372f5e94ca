"""Stand-ins for the native functions that open files or can die without leaving a Python frame.

Python functions need none, since their frames tell of them. They are left as they are, so that
`torch.jit.script` and `torch.compile` see the source that they expect.
"""

from __future__ import annotations

import builtins
import io
import os
import sys

from . import record
from .record import IN_CALL, numbers

TYPE_CHECKING = False  # importing typing would slow the start of every watched process
if TYPE_CHECKING:
    from typing import Any, Callable

_CODE_ENDINGS = (".py", ".pyc", ".so")
_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/null", "/dev/urandom", "/etc/", "/usr/share/zoneinfo/")
_OPENCV_READERS = ("imread", "imcount")
_OPENCV_WAITS = ("waitKey", "selectROI")  # these wait for a person, which is no hang
_TORCHVISION_OPERATORS = (
    "read_file",
    *(f"decode_{kind}" for kind in ("image", "png", "jpeg", "gif", "webp")),
    *(f"encode_{kind}" for kind in ("png", "jpeg")),
)

kept_calls: Any = None
"""With `--capture`, a bounded deque of the latest calls and their arguments."""
last_failure = (0, "")
"""The id of the last error that a call has raised, and the call."""


def leave_traceback(error: BaseException) -> None:
    """Drop the caller's own frame. A bare `raise` then leaves it out, from Python 3.11 on."""
    if error.__traceback__:
        error.__traceback__ = error.__traceback__.tb_next


class StandIn:
    """It passes for a built-in function, which unlike a Python one does not bind as a method."""

    def __init__(self, function: Callable[..., Any], module: str, name: str) -> None:
        self.__wrapped__ = function
        self.__module__ = module
        self.__doc__ = function.__doc__
        self._attribute = name
        self._native_name = f"{module}.{name}"
        self._call = self._native_name.encode()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return self._attribute


class Open(StandIn):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            if "r" in (arguments[1] if len(arguments) > 1 else options.get("mode", "r")):
                _note_file(arguments[0] if arguments else options["file"])
        except Exception:  # a descriptor, or arguments that open() will refuse in its own words
            pass
        try:
            return self.__wrapped__(*arguments, **options)
        except Exception as error:
            leave_traceback(error)
            raise


class Call(StandIn):
    _reads_a_file = False
    """Its first argument is the name of a file, which it opens in native code."""
    # Held here, since a `__del__` at exit may call it when this module has been emptied.
    _in_call = numbers[IN_CALL : IN_CALL + 1]
    _answering_none = ("imread", "imdecode")

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        global last_failure
        try:
            record.calling(self._call)
            if kept_calls is not None:
                kept_calls.append((self._native_name, arguments, options))
            if self._reads_a_file:
                _note_file(arguments[0] if arguments else options["filename"])
        except Exception:  # arguments that the function will refuse in its own words
            pass
        try:
            result = self.__wrapped__(*arguments, **options)
        except Exception as error:
            last_failure = id(error), self._call.decode()
            leave_traceback(error)
            raise
        finally:
            self._in_call[0] = 0
        if result is None and self._attribute in self._answering_none:
            record.no_picture[:] = [record.opened[-1] if record.opened else None]
        return result


class _Reader(Call):
    _reads_a_file = True


class _PoolResizer(Call):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        record.note(resized_opencv_pool=True)  # for good, since the hang may come many calls later
        return super().__call__(*arguments, **options)


def _note_file(file: Any) -> None:
    path = os.fsdecode(file)
    is_data = not path.endswith(_CODE_ENDINGS) and not path.startswith(_SYSTEM_FOLDERS)
    if is_data and path[-1:] != "/" and "-packages/" not in path and "/lib/python3" not in path:
        record.opening(path)


def stand_in_for_open() -> None:
    """An audit hook would see opens too, but not on 3.7, and it slows every `id` and `deepcopy`."""
    builtins.open = io.open = Open(io.open, "io", "open")


def stand_in_for_opencv() -> None:
    """One function is in several modules, and each must hold the same object for pickle."""
    made: dict[int, Call] = {}
    for name in sorted(name for name in list(sys.modules) if name.partition(".")[0] == "cv2"):
        members = vars(sys.modules[name])
        for attribute, value in list(members.items()):
            if type(value) is type(len) and not attribute.startswith(("_", *_OPENCV_WAITS)):
                kind = _Reader if attribute.startswith(_OPENCV_READERS) else Call
                kind = _PoolResizer if attribute == "setNumThreads" else kind
                members[attribute] = made.setdefault(id(value), kind(value, name, attribute))


def stand_in_for_torchvision() -> None:
    torch = sys.modules["torch"]
    for name in _TORCHVISION_OPERATORS:
        try:
            operator = getattr(torch.ops.image, name)
        except (AttributeError, RuntimeError):  # this release or build does not have it
            continue
        # From torch 1.11 on, an operator is an object that keeps the native function in `_op`.
        holder, slot = (operator, "_op") if hasattr(operator, "_op") else (torch.ops.image, name)
        kind = _Reader if name == "read_file" else Call
        stand_in = kind(getattr(holder, slot), "torchvision.io", name)
        stand_in._native_name = f"torch.ops.image.{name}"
        torch.jit._builtins._register_builtin(stand_in, f"image::{name}")
        setattr(holder, slot, stand_in)


def stand_in_for_torchcodec() -> None:
    """Its image decoders open their files in Python, but its video decoder does not."""
    operator = sys.modules["torch"].ops.torchcodec_ns.create_from_file.default
    operator._op = _Reader(operator._op, "torchcodec.decoders", "VideoDecoder")
    operator._op._native_name = "torch.ops.torchcodec_ns.create_from_file"
