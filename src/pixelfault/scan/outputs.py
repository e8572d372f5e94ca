"""A scan's results as JSON Lines, CSV and a list of good files.

Only an earlier result is ever replaced. A CSV is known by its header. A list has no room for a
mark, so a digest of each one that we write is kept in the cache folder.
"""

import csv
import filecmp
import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from pixelfault.errors import SetupError
from pixelfault.files import replacing, write_text
from pixelfault.paths import cache_dir
from pixelfault.scan.finding import OK, Finding
from pixelfault.scan.plan import Item, Loader
from pixelfault.scan.scanning import Scan
from pixelfault.terminal import printable

FORMAT = 1
_LINES_PER_WRITE = 256
_COLUMNS = ("path", "outcome", "cause", "detail", "artifacts")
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


def print_unexplained(summary: Mapping[str, Any]) -> None:
    """Each line has a file's fields too, so that a reader of those needs no change."""
    for kind in summary["unexplained"]:
        path = f"(no single file) {summary['loader']} {kind['outcome']}: {kind['cause']}"
        line = {"path": path, "kind": "unexplained", **kind, "decoded": True, "format": FORMAT}
        print(json.dumps(line), flush=True)


def check_replaceable(scan: Scan) -> None:
    """Refuse before decoding, which may take hours."""
    for flag, path in (("--csv", scan.request.csv), ("--good", scan.request.good)):
        if path is None or not os.path.exists(path):
            continue
        listed = os.path.abspath(path) in scan.ledger or os.path.realpath(path) in scan.ledger
        # A list may yet turn out to be the very one that this scan writes.
        if listed or not (
            _is_ours(path, flag) or (flag == "--good" and _starts_as_good(scan, path))
        ):
            raise _not_ours(flag, path)


def _not_ours(flag: str, path: Path) -> SetupError:
    return SetupError(
        f"{flag} would overwrite {path}, which is not an earlier scan's result. "
        "Give another path, or delete that file."
    )


def _first_line(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            return file.readline(2**16)
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Give another path.") from None


def _is_ours(path: Path, flag: str) -> bool:
    if not (line := _first_line(path)):
        return True  # nothing to lose, as after mktemp
    if flag == "--csv":
        return next(csv.reader([line]), None) == list(_COLUMNS)
    return _receipt(path).exists()


def _starts_as_good(scan: Scan, path: Path) -> bool:
    line = _first_line(path).removesuffix("\n")
    index = line.isdecimal() and scan.plan.loader.dataset
    return index or line in scan.ledger or scan.ledger.has_line(line)


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(os.fsencode(path.resolve()))
    return cache_dir() / "scans" / f"wrote-{digest.hexdigest()[:32]}"


def write_csv(scan: Scan, path: Path) -> None:
    # With a BOM, without which Excel takes the names for the local code page.
    with _writing(path, "--csv", "utf-8-sig") as file:
        # All quoted, or a spreadsheet that splits at semicolons would start a cell inside a name.
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(_COLUMNS)
        for item, one in scan.ledger.verdicts():
            cells = [scan.plan.loader.label(item), one.outcome, one.cause, one.detail]
            writer.writerow(map(_as_text, [*cells, one.artifacts or ""]))


def _as_text(cell: str) -> str:
    return f"'{printable(cell)}" if cell.lstrip().startswith(_FORMULA_STARTS) else printable(cell)


def write_good(scan: Scan, path: Path) -> None:
    """For a list, its own lines with their labels, so that the result can take its place."""
    if scan.listing and scan.listing.is_list:
        lines = scan.ledger.good_lines()
    else:
        names = (str(item) for item, _ in scan.ledger.verdicts(OK))
        lines = (json.dumps(name) if "\n" in name or "\r" in name else name for name in names)
    with _writing(path, "--good", "utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    with suppress(OSError):  # without a receipt, the next scan only asks for the file's removal
        write_text(_receipt(path), "")


@contextmanager
def _writing(path: Path, flag: str, encoding: str) -> Iterator[TextIO]:
    try:
        with replacing(path.resolve()) as draft:
            with draft.open("w", encoding=encoding, errors="surrogateescape", newline="") as file:
                yield file
            if path.exists() and not (_is_ours(path, flag) or filecmp.cmp(path, draft, False)):
                raise _not_ours(flag, path)
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Give another path.") from None
