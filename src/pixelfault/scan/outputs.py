"""A scan's results as JSON Lines, CSV and a list of good files."""

import csv
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pixelfault.errors import SetupError
from pixelfault.files import replacing
from pixelfault.scan.finding import OK, Finding
from pixelfault.scan.plan import Item, Loader
from pixelfault.scan.scanning import Scan
from pixelfault.terminal import printable

FORMAT = 1
_LINES_PER_WRITE = 256
_FORMULA_STARTS = ("=", "+", "-", "@")


def print_json_lines(loader: Loader, verdicts: Iterable[tuple[Item, Finding]], known: bool) -> None:
    lines = _json_lines(loader, verdicts, known)
    while some := "".join(itertools.islice(lines, _LINES_PER_WRITE)):
        print(some, end="", flush=True)


def _json_lines(
    loader: Loader, verdicts: Iterable[tuple[Item, Finding]], known: bool
) -> Iterator[str]:
    healthy = _json_fields(Finding(), known)  # nearly every line ends alike
    for item, finding in verdicts:
        index = f'"index": {item}, ' if isinstance(item, int) else ""
        fields = healthy if finding.outcome == OK else _json_fields(finding, known)
        yield f'{{"path": {json.dumps(loader.label(item))}, {index}{fields}\n'


def _json_fields(finding: Finding, known: bool) -> str:
    fields = {
        "outcome": finding.outcome,
        "detail": finding.detail,
        "cause": finding.cause,
        "signal": finding.signal,
        "frames": finding.frames.splitlines(),
        "artifacts": finding.artifacts,
        "decoded": not known,
        "format": FORMAT,
    }
    return json.dumps(fields).removeprefix("{")


def write_csv(scan: Scan, path: Path) -> None:
    # With a BOM, without which Excel takes the names for the local code page.
    with _writing(path, "utf-8-sig") as file:
        # All quoted, or a spreadsheet that splits at semicolons would start a cell inside a name.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(["path", "outcome", "cause", "detail", "artifacts"])
        for item, one in scan.ledger.verdicts():
            cells = [scan.plan.loader.label(item), one.outcome, one.cause, one.detail]
            writer.writerow(map(_as_text, [*cells, one.artifacts or ""]))


def _as_text(cell: str) -> str:
    return "'" * cell.lstrip().startswith(_FORMULA_STARTS) + printable(cell)


def write_good(scan: Scan, path: Path) -> None:
    """For a list, its own lines with their labels, so that the result can take its place."""
    if scan.listing and scan.listing.is_list:
        lines = scan.ledger.good_lines()
    else:
        names = (str(item) for item, _ in scan.ledger.verdicts(OK))
        lines = (json.dumps(name) if "\n" in name or "\r" in name else name for name in names)
    with _writing(path, "utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


@contextmanager
def _writing(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with (
            replacing(path.resolve()) as draft,
            draft.open("w", encoding=encoding, errors="surrogateescape", newline="") as file,
        ):
            yield file
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Give another path.") from None
