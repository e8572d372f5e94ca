"""The cells of matrix.toml. Standard library only, since nox and the workflow read it bare.

Run as a program, it prints the workflow's job lists.
"""

import fnmatch
import json
import os
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

MATRIX = Path(__file__).parents[1] / "matrix.toml"
_HOME = re.compile(r'^# home = "(.+==.+)"', re.MULTILINE)


@dataclass(frozen=True)
class Cell:
    name: str
    place: str
    """A stack's name, or one release: `pillow==9.0.0`."""
    cuda: bool = False

    @property
    def stack_name(self) -> str:
        return self.place.replace("==", "-")

    @property
    def pytest_arguments(self) -> list[str]:
        option = "--with" if "==" in self.place else "--stack"
        return [f"{option}={self.place}", "--heavy", *["--cuda"] * self.cuda]


def load_cells() -> list[Cell]:
    matrix = tomllib.loads(MATRIX.read_text("utf-8-sig"))
    listed = [f"{name}=={one}" for name, versions in matrix["releases"].items() for one in versions]
    # A case's home is always a cell, so that even a library's first case gets on record.
    cases = sorted(MATRIX.parent.glob("repro/*/*.py"))
    homes = [home for case in cases for home in _HOME.findall(case.read_text("utf-8"))]
    cells = [Cell(re.sub("(-.*)?==", "-", pin), pin) for pin in dict.fromkeys(listed + homes)]
    cells += [Cell(name, name) for name in matrix["cpu"]]
    return cells + [Cell(f"cuda-{name}", name, cuda=True) for name in matrix["cuda"]]


def main() -> None:
    pattern = os.environ.get("CELLS") or "*"
    cells = [cell for cell in load_cells() if fnmatch.fnmatch(cell.name, pattern)]
    if not cells:
        sys.exit(f"No cell matches {pattern!r}. `nox -l` lists them.")
    for key, cuda in (("cpu", False), ("cuda", True)):
        print(f"{key}={json.dumps([cell.name for cell in cells if cell.cuda is cuda])}")


if __name__ == "__main__":
    main()
