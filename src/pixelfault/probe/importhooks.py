"""Run code before and after a module's first import, without importing it."""

from __future__ import annotations

import sys

TYPE_CHECKING = False  # importing typing would slow the start of every watched process
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable


class _Finder:
    def __init__(self, name: str, before: Callable[[], None], after: Callable[[], None]) -> None:
        self.name, self.before, self.after = name, before, after
        self.searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != self.name or self.searching:
            return None
        # Not through `importlib.util`, which may be the half-made module that imports this one.
        finders = [one for one in sys.meta_path if hasattr(one, "find_spec")]
        self.searching = True
        try:
            spec = next(filter(None, (one.find_spec(name, path, target) for one in finders)), None)
        finally:
            self.searching = False
        loader: Any = spec and spec.loader
        if not hasattr(loader, "exec_module") or not hasattr(loader, "path"):
            return spec  # only a file's loader serves one module alone, and is safe to wrap
        execute = loader.exec_module

        def hooked(module: ModuleType) -> None:
            vars(loader).pop("exec_module", None)
            self.before()
            try:
                execute(module)
            finally:
                self.after()

        loader.exec_module = hooked
        return spec


def around_import(name: str, before: Callable[[], None], after: Callable[[], None]) -> None:
    sys.meta_path.insert(0, _Finder(name, before, after))
