"""Listing the samples at a PATH: a folder, a list, a container or one image."""

import contextlib
import os
import sqlite3
import stat
from collections import Counter
from collections.abc import Callable, Iterator

from pixelfault.errors import SetupError
from pixelfault.samples.lists import layout_of, rows_of
from pixelfault.samples.sample import Fault, Listed, Sample, stamp_of

EXTENSIONS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".gif", ".bmp", ".webp"),
    *(".tif", ".tiff", ".avif", ".heic", ".heif", ".jp2", ".jxl"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".tga", ".exr", ".hdr"),
)
OnLine = Callable[[Sample | None, str], object]
"""It takes each line of a list, with the sample that the line names."""


def is_within(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def absolute(path: str) -> str:
    """Links stay as they were typed, unless a `..` may lead back out of one."""
    return os.path.realpath(path) if ".." in path.split("/") else os.path.abspath(path)


class Source:
    """A source yields its samples one by one, and holds none of them. A list may repeat one."""

    def __init__(
        self,
        path: str,
        extensions: tuple[str, ...] = EXTENSIONS,
        column: str | None = None,
        on_line: OnLine = lambda sample, text: None,
        lines_go_to: str | None = None,
    ) -> None:
        """`lines_go_to` is a file for the lines, whose paths must still hold from there."""
        self._extensions, self._column = extensions, column
        self._on_line, self._lines_go_to = on_line, lines_go_to
        self.path = path
        self.is_folder = os.path.isdir(path)
        self.is_list = not self.is_folder and not self._is_image(path)
        self.root = path if self.is_folder else os.path.dirname(path)
        """This folder holds every file."""
        self.deepest: str | None = path if self.is_folder else None
        """No deeper folder holds every file."""
        self.passed_over: Counter[str] = Counter()
        self._present = 0

    def __iter__(self) -> Iterator[Listed]:
        """Raise SetupError if PATH cannot be read, or holds no sample."""
        try:
            os.stat(self.path)
            yield from self._walk() if self.is_folder else self._read()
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
            f"No files found: no line of {self.path} names one that exists. Each line must hold "
            "a path: absolute, or relative to the list's folder or the working folder. "
            "If the names have accents, save the list as UTF-8."
        )

    def _is_image(self, name: str) -> bool:
        return name.lower().endswith(self._extensions)

    def _walk(self) -> Iterator[Listed]:
        with contextlib.closing(sqlite3.connect("", check_same_thread=False)) as database:
            yield from self._walk_with(database)

    def _walk_with(self, database: sqlite3.Connection) -> Iterator[Listed]:
        """Real folders go before linked ones, so a folder with two names is met by its own."""
        database.execute("CREATE TABLE folders (linked, path, PRIMARY KEY (linked, path))")
        database.execute("CREATE TABLE visited (identity PRIMARY KEY)")
        database.execute("INSERT INTO folders VALUES (0, ?)", (os.fsencode(self.path),))
        while row := database.execute("SELECT * FROM folders ORDER BY 1, 2 LIMIT 1").fetchone():
            database.execute("DELETE FROM folders WHERE linked = ? AND path = ?", row)
            folder = os.fsdecode(row[1])
            try:
                if self._is_new(database, folder, linked=row[0]):
                    yield from self._files_in(database, folder)
                else:
                    self.passed_over["links to folders already seen"] += 1
            except OSError:
                if folder == self.path:
                    raise
                self.passed_over["folders that cannot be read"] += 1

    def _is_new(self, database: sqlite3.Connection, folder: str, linked: bool) -> bool:
        if linked and is_within(os.path.realpath(self.path), os.path.realpath(folder)):
            return False  # a link upwards is a loop too, and would take in the neighbours
        status = os.stat(folder)
        identity = f"{status.st_dev} {status.st_ino}"
        insert = "INSERT OR IGNORE INTO visited VALUES (?)"
        return database.execute(insert, (identity,)).rowcount == 1

    def _files_in(self, database: sqlite3.Connection, folder: str) -> Iterator[Listed]:
        with os.scandir(folder) as entries:
            for entry in entries:
                linked = entry.is_symlink()
                if os.path.isdir(entry.path) if linked else entry.is_dir():
                    row = (linked, os.fsencode(entry.path))
                    database.execute("INSERT INTO folders VALUES (?, ?)", row)
                elif self._is_image(entry.name):
                    yield from self._examine(entry.path)
                else:
                    self.passed_over["with other extensions"] += 1

    def _examine(self, path: str) -> Iterator[Listed]:
        try:
            status = os.stat(path)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            cause = "missing file" if missing else f"cannot be read ({error.strerror})"
            yield _refused(path, "broken link" if os.path.islink(path) else cause)
            self._present += self.is_folder
            return
        if stat.S_ISREG(status.st_mode):
            self._present += 1
            yield Listed(path, stamp_of(status))
        elif self.is_folder:
            self.passed_over["special files"] += 1
        else:
            yield _refused(path, "not a regular file")

    def _read(self) -> Iterator[Listed]:
        if not self.is_list:
            self.deepest = self.root
            yield from self._examine(self.path)
            return
        if (layout := layout_of(self.path)) is None:
            return
        if layout.other_columns:
            self.passed_over["other columns that name files"] = layout.other_columns
        homes = map(os.path.realpath, (layout.base, self.root))
        elsewhere = (
            self._lines_go_to and os.path.realpath(os.path.dirname(self._lines_go_to)) not in homes
        )
        for number, row in enumerate(rows_of(self.path, layout, self._is_image), 1):
            if row.entry is None:
                self._on_line(None, row.text)
                self.passed_over["lines that name no file"] += 1
                continue
            if not row.entry:
                yield _refused(f"{self.path}, row {number}", "no path in this row")
                continue
            path, present = absolute(os.path.join(layout.base, row.entry)), self._present
            rewritten = elsewhere and not os.path.isabs(row.entry)
            self._on_line(path, layout.with_entry(row, path) if rewritten else row.text)
            yield from self._examine(path)
            if self._present > present:
                self.deepest = self.deepest or os.path.dirname(path)
                while not is_within(path, self.deepest):
                    self.deepest = os.path.dirname(self.deepest)


def _refused(path: str, cause: str) -> Listed:
    return Listed(path, fault=Fault(cause))


def parse_extensions(text: str) -> tuple[str, ...]:
    names = [name.strip().lstrip("*.").lower() for name in text.split(",")]
    if not all(names):
        raise SetupError(f"{text!r} is not a list of extensions. Give --extensions jpg,png,npy.")
    return tuple(f".{name}" for name in names)
