"""Turns dumps on in each new Python process that has this folder on its PYTHONPATH."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys
import types


def _turn_dumps_on(here: str) -> None:
    folder = os.environ.get("PIXELFAULT_DUMPS")
    if folder and sys.version_info[:2] >= (3, 7):  # noqa: UP036, RUF100
        package = types.ModuleType("_pixelfault_probe")
        package.__path__ = [os.path.dirname(here)]
        sys.modules.setdefault(package.__name__, package)
        importlib.import_module("_pixelfault_probe.dumping").install(folder)


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    _turn_dumps_on(here)
    # This file hides the environment's own sitecustomize, which must still run.
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


_start()
