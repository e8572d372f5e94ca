"""Sizes as people type them: 500M, 4G."""

import contextlib
import math
import re

from pixelfault.errors import SetupError

MIB = 2**20
GIB = 2**30
_FACTORS = {"K": 2**10, "M": MIB, "G": GIB, "T": 2**40}


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([KMGT])(?:I?B)?", text.strip().upper())
    size = int(float(match[1]) * _FACTORS[match[2]]) if match else 0
    if size == 0:
        raise SetupError(f"{text!r} is not a size. Write a number and a unit, such as 500M or 4G.")
    return size


def format_size(size: int) -> str:
    unit = next((unit for unit in "TGM" if size >= _FACTORS[unit]), "K")
    return f"{size / _FACTORS[unit]:.1f}".removesuffix(".0") + unit


def parse_seconds(given: str | float) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(given)) < math.inf:
            return seconds
    raise SetupError(f"{given!r} is not a time. Give a number of seconds above 0, such as 30.")
