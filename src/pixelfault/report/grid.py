"""Arrange runs as one grid per library: cases down, releases across, surprises first."""

from collections import defaultdict
from dataclasses import dataclass

from packaging.version import InvalidVersion, Version

from pixelfault.cases.outcome import Outcome
from pixelfault.runner.records import Record

_SCRIPTS = "scripts"
_SEVERITY = {outcome.value: rank for rank, outcome in enumerate(Outcome)}


@dataclass(frozen=True)
class Row:
    case: str
    cells: list[list[Record]]
    """Per release, its runs, the most telling first. Empty where the case did not run."""

    @property
    def surprising(self) -> bool:
        return any(cell and is_surprise(cell[0]) for cell in self.cells)

    @property
    def outcomes(self) -> list[str]:
        return sorted({record["outcome"] for cell in self.cells for record in cell})


@dataclass(frozen=True)
class Grid:
    library: str
    releases: list[str]
    rows: list[Row]


def is_surprise(record: Record) -> bool:
    return record["as_expected"] is False


def grids(runs: list[Record]) -> list[Grid]:
    by_library = defaultdict(list)
    for record in runs:
        by_library[record["library"] or _SCRIPTS].append(record)
    made = [_grid(library, records) for library, records in by_library.items()]
    return sorted(made, key=lambda grid: (not grid.rows[0].surprising, grid.library))


def _grid(library: str, records: list[Record]) -> Grid:
    table: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(
        records, key=lambda one: (not is_surprise(one), _SEVERITY[one["outcome"]])
    ):
        release = record["versions"].get(library) or f"on {record['environment']}"
        case = record["case"] + (" --workaround" if record.get("with_workaround") else "")
        table[case][release].append(record)
    releases = sorted({release for cells in table.values() for release in cells}, key=_by_version)
    rows = [Row(case, [cells[release] for release in releases]) for case, cells in table.items()]
    return Grid(library, releases, sorted(rows, key=lambda row: (not row.surprising, row.case)))


def _by_version(release: str) -> tuple[bool, Version, str]:
    try:
        return False, Version(release), release
    except InvalidVersion:
        return True, Version("0"), release
