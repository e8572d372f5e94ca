"""The user's code that a loader runs, for which no installed package's version stands."""

from __future__ import annotations

import contextlib
import os
import sys

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# Pixelfault's own code lies elsewhere on each machine, and torch generates the last on import.
_NOT_THE_USERS = (
    "-packages/",
    "/_pixelfault_scan/",
    "/pixelfault/probe/",
    "/scan/child/",
    "/_remote_module_non_scriptable",
)


def users_file(module: object) -> str | None:
    try:  # a lazy module's own attribute lookup could start an import
        path = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return None
    return path if isinstance(path, str) and _is_users(path) else None


def _is_users(path: str) -> bool:
    if path.startswith(_STANDARD_LIBRARY) or any(part in path for part in _NOT_THE_USERS):
        return False
    return os.path.isabs(path) and os.path.isfile(path)


def sources(file: str) -> list[str]:
    """Return the file, the user's modules that are loaded, and those that any of them names."""
    found = [file, *filter(None, map(users_file, list(sys.modules.values())))]
    for path in found:  # grows, as imports inside functions have not happened yet
        found += sorted(set(_imported_by(path)) - set(found))
    return sorted(set(found))


def _imported_by(path: str) -> list[str]:
    import ast

    names: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError), open(path, "rb") as file:
        for node in ast.walk(ast.parse(file.read())) if path.endswith(".py") else ():
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                package = node.module or ""
                names += [package, *(f"{package}.{alias.name}" for alias in node.names)]
    candidates = (
        os.path.normpath(os.path.join(folder, *name.split(".")) + ending)
        for folder in (*sys.path, os.path.dirname(path))
        for name in names
        for ending in (".py", "/__init__.py")
    )
    return list(filter(_is_users, candidates))
