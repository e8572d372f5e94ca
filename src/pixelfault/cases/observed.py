"""What the matrix saw: each case's outcome in each cell, kept in `repro/observed.json`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from packaging.version import InvalidVersion, Version

from pixelfault.cases.case import Case
from pixelfault.cases.outcome import Outcome
from pixelfault.files import write_text
from pixelfault.paths import data_dir

FORMAT = 1
_LETTERS = {outcome: outcome[0] for outcome in Outcome} | {Outcome.OK: "."}
_OUTCOMES = {letter: outcome for outcome, letter in _LETTERS.items()}
_NOT_RUN = "-"


@dataclass
class Observed:
    cells: dict[str, dict[str, str]] = field(default_factory=dict)
    """Each cell's versions by library."""
    outcomes: dict[str, dict[str, Outcome]] = field(default_factory=dict)
    """By case, then by cell."""

    @classmethod
    def load(cls, path: Path | None = None) -> "Observed":
        stored = json.loads((path or data_dir("repro") / "observed.json").read_bytes())
        outcomes = {
            case: {
                cell: _OUTCOMES[letter]
                for cell, letter in zip(stored["cells"], letters, strict=True)
                if letter != _NOT_RUN
            }
            for case, letters in stored["cases"].items()
        }
        return cls(stored["cells"], outcomes)

    def save(self, path: Path | None = None) -> None:
        """One line per cell, and one per case with a letter per cell, for readable diffs."""
        rows = {
            case: "".join(_LETTERS[seen[cell]] if cell in seen else _NOT_RUN for cell in self.cells)
            for case, seen in sorted(self.outcomes.items())
        }
        cells, cases = (
            ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in part.items())
            for part in (self.cells, rows)
        )
        text = f'{{"format": {FORMAT},\n"cells": {{\n{cells}\n}},\n"cases": {{\n{cases}\n}}}}\n'
        write_text(path or data_dir("repro") / "observed.json", text)

    def by_release(self, case: Case) -> Iterator[tuple[Version, Outcome]]:
        """The outcomes on releases of the case's own library, oldest first."""
        seen = self.outcomes.get(case.name, {}).items()
        library = case.library or ""
        return iter(sorted({(Version(self.cells[cell][library]), one) for cell, one in seen}))

    def nearest_release_without(self, case: Case, installed: str) -> str | None:
        """The first later release on which the case passed, or else the last earlier one."""
        try:
            current = Version(installed)
        except InvalidVersion:
            return None
        results = list(self.by_release(case))
        failing = {release for release, outcome in results if outcome.failed}
        good = [one for one, outcome in results if outcome is Outcome.OK and one not in failing]
        nearest = [one for one in good if one > current] + [o for o in good[::-1] if o < current]
        return str(nearest[0]) if nearest else None
