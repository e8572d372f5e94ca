"""Finding the files to scan: in a folder, or in a list."""

import contextlib
import json
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterator

from pixelfault.errors import SetupError
from pixelfault.scan.finding import Finding
from pixelfault.scan.ledger import Ledger, stamp_of

EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".jxl"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".exr", ".hdr"),
)
_LONGEST_LINE = 2**16
_LONGEST_PATH = 4096
_SEPARATOR = re.compile(r"[\s,;|]")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_Found = Iterator[tuple[str, str | None]]


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def absolute(path: str) -> str:
    """Links stay as they were typed, unless a `..` may lead back out of one."""
    return os.path.realpath(path) if ".." in path.split("/") else os.path.abspath(path)


class Listing:
    """Puts the files in the ledger, with a verdict on those that no loader could open."""

    def __init__(self, ledger: Ledger, path: str, extensions: tuple[str, ...]) -> None:
        self._ledger = ledger
        self._extensions = extensions
        self.path = path
        self.is_folder = os.path.isdir(path)
        self.is_list = not self.is_folder and not self._is_image(path)
        self.root = path if self.is_folder else os.path.dirname(path)
        """A folder that holds every file."""
        self.deepest: str | None = path if self.is_folder else None
        """The deepest such folder."""
        self.passed_over: Counter[str] = Counter()
        self._present = 0

    def fill(self, tick: Callable[[int], None]) -> None:
        def counted(found: _Found) -> _Found:
            for count, one in enumerate(found):
                if count % 1024 == 0:
                    tick(count)
                yield one

        try:
            os.stat(self.path)
            found = self._walk() if self.is_folder else self._read()
            self._ledger.add(counted(found))
        except OSError as error:
            raise SetupError(
                f"Cannot read {self.path}: {error.strerror}. Give a folder, or a list of files."
            ) from None
        if not self._present:
            raise SetupError(self._why_nothing())
        if self.deepest and not is_within(self.deepest, self.root):
            self.root = self.deepest

    def _why_nothing(self) -> str:
        if self.is_folder:
            return (
                f"No image files found in {self.path} ({self.passed_over.total()} others passed "
                "over). If theirs is an unusual extension, name it with --extensions."
            )
        return (
            f"No files found: no line of {self.path} names one that exists. Each line must start "
            "with a path: absolute, or relative to the list's folder or the working folder."
        )

    def _is_image(self, name: str) -> bool:
        return name.lower().endswith(self._extensions)

    def _walk(self) -> _Found:
        """Real folders go before linked ones, so a folder with two names is met by its own."""
        database = self._ledger.database
        database.execute("CREATE TABLE folders (linked, path, PRIMARY KEY (linked, path))")
        database.execute("CREATE TABLE visited (identity PRIMARY KEY)")
        database.execute("INSERT INTO folders VALUES (0, ?)", (os.fsencode(self.path),))
        while row := database.execute("SELECT * FROM folders ORDER BY 1, 2 LIMIT 1").fetchone():
            database.execute("DELETE FROM folders WHERE linked = ? AND path = ?", row)
            folder = os.fsdecode(row[1])
            try:
                if self._is_new(folder, linked=row[0]):
                    yield from self._files_in(folder)
                else:
                    self.passed_over["links to folders already seen"] += 1
            except OSError:
                if folder == self.path:
                    raise
                self.passed_over["folders that cannot be read"] += 1

    def _is_new(self, folder: str, linked: bool) -> bool:
        if linked and is_within(os.path.realpath(self.path), os.path.realpath(folder)):
            return False  # a link upwards is a loop too, and would take in the neighbours
        status = os.stat(folder)
        identity = f"{status.st_dev} {status.st_ino}"
        insert = "INSERT OR IGNORE INTO visited VALUES (?)"
        return self._ledger.database.execute(insert, (identity,)).rowcount == 1

    def _files_in(self, folder: str) -> _Found:
        with os.scandir(folder) as entries:
            for entry in entries:
                linked = entry.is_symlink()
                if os.path.isdir(entry.path) if linked else entry.is_dir():
                    row = (linked, os.fsencode(entry.path))
                    self._ledger.database.execute("INSERT INTO folders VALUES (?, ?)", row)
                elif self._is_image(entry.name):
                    yield from self._examine(entry.path)
                else:
                    self.passed_over["with other extensions"] += 1

    def _examine(self, path: str) -> _Found:
        try:
            status = os.stat(path)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            cause = "missing file" if missing else f"cannot be read ({error.strerror})"
            yield self._refuse(path, "broken link" if os.path.islink(path) else cause)
            self._present += self.is_folder
            return
        if stat.S_ISREG(status.st_mode):
            self._present += 1
            yield path, stamp_of(status)
        elif self.is_folder:
            self.passed_over["special files"] += 1
        else:
            yield self._refuse(path, "not a regular file")

    def _refuse(self, path: str, cause: str) -> tuple[str, None]:
        self._ledger.record({path: Finding("error", cause, cause)})
        return path, None

    def _read(self) -> _Found:
        if not self.is_list:
            self.deepest = self.root
            yield from self._examine(self.path)
            return
        in_header = True
        for line in self._lines():
            path = self._path_in(line.strip(), in_header)
            self._ledger.add_line(path, line)
            if path is None:
                self.passed_over["lines that name no file"] += 1
                continue
            in_header, present = False, self._present
            yield from self._examine(path)
            if self._present > present:
                self.deepest = self.deepest or os.path.dirname(path)
                while not is_within(path, self.deepest):
                    self.deepest = os.path.dirname(self.deepest)

    def _lines(self) -> Iterator[str]:
        with open(self.path, encoding="utf-8-sig", errors="surrogateescape") as file:
            while line := file.readline(_LONGEST_LINE):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise SetupError(
                        f"{self.path} is not a list of files: it holds NUL bytes (UTF-16 does), or "
                        "a line of over 64K. Save it as UTF-8, with one path a line."
                    )
                if line.strip(" \t\n,;\xa0"):  # a spreadsheet's empty row has its separators
                    yield line.removesuffix("\n")

    def _path_in(self, line: str, in_header: bool) -> str | None:
        """Names and labels may both hold spaces, so the longest reading that exists is taken."""
        readings = _readings(line)
        images = [one for one in readings if self._is_image(one)]
        folders = (os.path.dirname(self.path), "")
        for reading in images + readings:
            for path in (os.path.join(folder, reading) for folder in folders):
                if os.path.lexists(path) and not os.path.isdir(path):
                    return absolute(path)
        if line.startswith("#") or (in_header and not images):
            return None
        return absolute(os.path.join(folders[0], images[-1] if images else line))


def _readings(line: str) -> list[str]:
    """The paths that a line may mean, longest first."""
    if quoted := _QUOTED.match(line):
        readings = [quoted[1].replace('""', '"')]
        with contextlib.suppress(ValueError):  # as `--good` writes a name with a line break
            escaped = json.JSONDecoder().raw_decode(line)[0]
            readings += [escaped] if b"\0" not in os.fsencode(escaped) else []
        return readings
    cuts = [separator.start() for separator in _SEPARATOR.finditer(line, 1, _LONGEST_PATH)]
    return [line, *(line[:cut] for cut in reversed(cuts))]


def parse_extensions(text: str) -> tuple[str, ...]:
    names = [name.strip().lstrip("*.").lower() for name in text.split(",")]
    if not all(names):
        raise SetupError(f"{text!r} is not a list of extensions. Give --extensions jpg,png,npy.")
    return tuple(f".{name}" for name in names)
