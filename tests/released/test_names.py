"""Each public name of release 8e2e674 imports from its old path, and takes the calls that it took.

A line of `names.txt` is `module:name(parameters)`, where `=` marks a parameter with a default.
"""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()


def problems_with(line):
    name, listed = re.fullmatch(r"([\w.:]+)(?:\((.*)\))?", line).groups()
    found = pkgutil.resolve_name(name)
    if listed is None:
        return
    words = list(filter(None, listed.split(", ")))
    by_position = re.split(r"\*", listed)[0].replace("=", "").replace(",", " ").split()
    named = [word for word in words if not word.startswith("*")]
    signature = inspect.signature(found)
    if list(signature.parameters)[: len(by_position)] != by_position:
        yield f"{line} is now {signature}"
    for call in (named, [word for word in named if not word.endswith("=")]):
        try:
            signature.bind(**dict.fromkeys(word.rstrip("=") for word in call))
        except TypeError as error:
            yield f"{line}: {error}"


@pytest.mark.parametrize("package", sorted({re.match(r"\w+(\.\w+)?", line)[0] for line in LINES}))
def test_released_names_take_the_same_calls(package):
    lines = [line for line in LINES if line.startswith((f"{package}.", f"{package}:"))]
    assert [problem for line in lines for problem in problems_with(line)] == []
