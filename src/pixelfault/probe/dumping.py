"""Give this process, and each one forked from it, a faulthandler dump file: `<pid>.txt`."""

from __future__ import annotations

import faulthandler
import fcntl
import os
import sys

from .importhooks import around_import

FOLDER_VARIABLE = "PIXELFAULT_DUMPS"
SITE_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "site")
# A real-time signal (SIGRTMIN+8 with glibc): schedulers and frameworks have taken SIGUSR1 and 2.
DUMP_SIGNAL = 42
_TORCH_SIGNALS = "torch.utils.data._utils.signal_handling"
_LOWEST_DESCRIPTOR = 100  # clear of the numbers that a script reuses after closing its own

_folder: str | None = None
_descriptor: int | None = None


def variables_for_children(folder: str) -> dict[str, str]:
    """What a new interpreter needs in its environment to call `install(folder)` as it starts."""
    inherited = os.environ.get("PYTHONPATH")
    path = SITE_FOLDER + os.pathsep + inherited if inherited else SITE_FOLDER
    return {FOLDER_VARIABLE: folder, "PYTHONPATH": path}


def install(folder: str) -> None:
    global _folder
    first = _folder is None
    _folder = folder
    _open_dump()
    if first:
        os.register_at_fork(after_in_child=_open_dump)
        if _TORCH_SIGNALS in sys.modules:
            _outlast_torch_handlers()
        else:
            around_import(_TORCH_SIGNALS, lambda: None, _outlast_torch_handlers)


def _open_dump() -> None:
    global _descriptor
    try:
        opened = os.open(
            f"{_folder}/{os.getpid()}.txt", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600
        )
        try:
            _descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
        finally:
            os.close(opened)
    except OSError:
        _descriptor = 2  # out of descriptors or disk: the program must run on all the same
    _arm()


def _arm() -> None:
    assert _descriptor is not None
    faulthandler.disable()  # or else enable() would not take the signals back
    faulthandler.enable(_descriptor, all_threads=True)
    faulthandler.register(DUMP_SIGNAL, _descriptor, all_threads=True)


def _outlast_torch_handlers() -> None:
    """A DataLoader worker installs handlers that displace ours, which would empty its dump."""
    namespace = vars(sys.modules[_TORCH_SIGNALS])
    set_handlers = namespace.get("_set_worker_signal_handlers")
    if set_handlers is None:
        return

    def set_handlers_then_ours() -> None:
        # Disabled first, so that ours chain to torch's and its message is still printed.
        faulthandler.disable()
        set_handlers()
        _arm()

    namespace["_set_worker_signal_handlers"] = set_handlers_then_ours
