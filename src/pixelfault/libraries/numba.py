"""Numba, which is not under test: ffcv compiles its pipelines with it."""

from .library import Library

LIBRARY = Library(
    "numba", ("numba",), module="numba", megabytes=150, pulls_in=("numpy",), under_test=False
)
