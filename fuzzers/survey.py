"""Print which libraries are compiled with a sanitizer, and the runtime that they need."""

from __future__ import annotations

import importlib.util
import json
from pathlib import Path

_SYMBOL_TABLE_BYTES = 2**20


def main(*modules: str) -> None:
    instrumented = [module for module in modules if any(map(_has_asan, _extensions(module)))]
    runtime = [
        path
        for folder in _folders("atheris")
        # The order matters. Without the second, libFuzzer silently ignores a custom mutator.
        for path in [*folder.parent.glob("asan_with_fuzzer.so"), *folder.glob("custom_mutator*.so")]
    ]
    print("\n" + json.dumps({"instrumented": instrumented, "runtime": list(map(str, runtime))}))


def _folders(module: str) -> list[Path]:
    spec = importlib.util.find_spec(module)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


def _extensions(module: str) -> list[Path]:
    """OpenCV built from source is a lone extension, or has it a folder further down."""
    spec = importlib.util.find_spec(module)
    lone = [Path(spec.origin)] if spec and spec.origin and spec.origin.endswith(".so") else []
    patterns = ("*.so", "python-3*/*.so")
    return lone + [path for one in _folders(module) for name in patterns for path in one.glob(name)]


def _has_asan(path: Path) -> bool:
    with path.open("rb") as file:
        return b"__asan_init" in file.read(_SYMBOL_TABLE_BYTES)
