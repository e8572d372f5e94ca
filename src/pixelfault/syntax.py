"""Parsing Python source, from any thread."""

import ast
import threading

# Some releases of Python 3.11 count a tree's depth in state that all threads share, and raise
# SystemError if two parse at once: https://github.com/python/cpython/issues/106905
_ONE_AT_A_TIME = threading.Lock()


def parse_module(
    source: str | bytes, filename: str = "<unknown>", feature_version: tuple[int, int] | None = None
) -> ast.Module:
    with _ONE_AT_A_TIME:
        return ast.parse(source, filename, feature_version=feature_version)


def parse_expression(source: str, filename: str = "<unknown>") -> ast.expr:
    with _ONE_AT_A_TIME:
        return ast.parse(source, filename, "eval").body
