"""What a scan asks of each file: the loader, the pipeline's needs and the limits."""

import os
import re
from dataclasses import dataclass

from pixelfault.errors import SetupError
from pixelfault.libraries import LOADERS
from pixelfault.paths import PACKAGE
from pixelfault.units import GIB

LOADING_CODE = PACKAGE / "probe" / "scan"
BUILT_IN = tuple(LOADERS)
DEFAULT_TIMEOUT = 30.0
DEFAULT_MEMORY = 4 * GIB
Item = str | int
"""An item is a file's absolute path, or a dataset's index."""


@dataclass(frozen=True)
class Loader:
    name: str
    """It names a library's loader, or a function in `file`."""
    file: str | None = None
    dataset: bool = False
    argument: str | None = None
    """A dataset's factory is given this path."""

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.file else self.name

    @property
    def built_in(self) -> str | None:
        return None if self.file else self.name

    def label(self, item: Item) -> str:
        return item if isinstance(item, str) else f"{self}[{item}]"


@dataclass(frozen=True)
class LoadSettings:
    """These settings decide each item's verdict, so they are part of the cache's name."""

    loader: Loader
    channels: tuple[int, ...] = ()
    min_size: tuple[int, int] | None = None
    timeout: float = DEFAULT_TIMEOUT
    memory: int = DEFAULT_MEMORY
    cold: bool = False
    cwd: str = "/"
    """The user's code runs here, so that its relative paths hold."""


def choose_loader(loader: str | None, dataset: str | None, path: str | None) -> Loader:
    if loader and dataset:
        raise SetupError("Give only one of --loader and --dataset.")
    if not isinstance(loader or dataset or "", str):
        raise SetupError("A loader runs in another process, so name it: 'FILE.py:FUNCTION'.")
    return parse_dataset(dataset, path) if dataset else parse_loader(loader or "pillow")


def parse_loader(text: str) -> Loader:
    if text.lower() in BUILT_IN:
        return Loader(text.lower())
    hint = f"Give --loader one of {', '.join(BUILT_IN)}, or FILE.py:FUNCTION."
    return Loader(*_function_and_file(text, hint))


def parse_dataset(text: str, path: str | None) -> Loader:
    name, file = _function_and_file(text, "Give --dataset FILE.py:FACTORY.")
    return Loader(name, file, dataset=True, argument=path)


def _function_and_file(text: str, hint: str) -> tuple[str, str]:
    file, _, name = text.rpartition(":")
    if not file or not name.isidentifier():
        raise SetupError(f"{text!r} names no function in a file. {hint}")
    if not os.path.isfile(os.path.expanduser(file)):
        raise SetupError(f"There is no file {file}. {hint}")
    return name, os.path.abspath(os.path.expanduser(file))


def parse_channels(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"[1-9]\d{0,4}(, ?[1-9]\d{0,4})*", text):
        raise SetupError(f"{text!r} is not a number of channels. Give --channels 3, or 1,3.")
    return tuple(sorted(set(map(int, text.split(",")))))


def parse_min_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9]\d{0,8})(?:[xX]([1-9]\d{0,8}))?", text)
    if not match:
        raise SetupError(f"{text!r} is not a size. Give --min-size 224, or 640x480 (width first).")
    return int(match[1]), int(match[2] or match[1])
