"""Parquet and Arrow files with a column of encoded images, as Hugging Face `datasets` writes."""

import bisect
import itertools
import json
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

from pixelfault.samples import containers
from pixelfault.samples.containers import CUT_SHORT, Container, Unreadable
from pixelfault.samples.remote import is_url, needed, open_file, without_query
from pixelfault.samples.sample import Listed, Member, Span
from pixelfault.units import MIB

_ROWS_AT_A_TIME = 16
_BINARY = ("binary", "large_binary", "binary_view")


class _Parquet:
    def __init__(self, path: str) -> None:
        parquet = needed("pyarrow.parquet", "parquet", path)
        self.file = open_file(path)
        if b"PAR1".startswith(self.file.read(4)):
            self.file.seek(max(4, containers.length_of(self.file) - 4))
            if self.file.read(4) != b"PAR1":
                raise Unreadable(CUT_SHORT, "the index at its end is gone")
        self._table = parquet.ParquetFile(self.file, buffer_size=MIB, pre_buffer=False)
        self.schema = self._table.schema_arrow
        groups = map(self._table.metadata.row_group, range(self._table.num_row_groups))
        self._starts = [0, *itertools.accumulate(group.num_rows for group in groups)]

    def sizes(self, column: str) -> Iterator[tuple[int, int]]:
        """Yield the number of rows and of bytes in each group, without reading any."""
        for group in map(self._table.metadata.row_group, range(self._table.num_row_groups)):
            chunks = map(group.column, range(group.num_columns))
            own = [one for one in chunks if one.path_in_schema in (column, f"{column}.bytes")]
            yield group.num_rows, sum(one.total_uncompressed_size for one in own)

    def start_before(self, row: int) -> int:
        return self._starts[bisect.bisect(self._starts, row) - 1]

    def batches(self, column: str, start: int) -> Iterator[Any]:
        for group in range(bisect.bisect(self._starts, start) - 1, self._table.num_row_groups):
            yield from self._table.iter_batches(_ROWS_AT_A_TIME, [group], [column], False)


class _Arrow:
    def __init__(self, path: str) -> None:
        self._ipc = needed("pyarrow.ipc", "parquet", path)
        self.file = open_file(path)
        # The file format is the stream format between a mark and an index.
        self._offset = 8 if self.file.read(6) == b"ARROW1" else 0
        self.schema = self._stream().schema

    def _stream(self) -> Any:
        self.file.seek(self._offset)
        return self._ipc.open_stream(self.file)

    def sizes(self, column: str) -> Iterator[tuple[int, int]]:
        rows = 0
        try:
            for batch in self._stream():
                rows += len(batch)
                yield len(batch), batch.column(column).nbytes
        except (OSError, ValueError):
            if self.file.read(1):
                raise
            raise Unreadable(CUT_SHORT, f"it ends after {rows:,} whole rows") from None

    def start_before(self, row: int) -> int:
        return 0

    def batches(self, column: str, start: int) -> Iterator[Any]:
        yield from self._stream()


def _open(path: str) -> _Parquet | _Arrow:
    return _Arrow(path) if without_query(path).lower().endswith(".arrow") else _Parquet(path)


def _fitting(schema: Any, narrow: bool) -> list[str]:
    """`narrow` prefers the columns that `datasets` calls images, since its audio looks the same."""

    def holds_bytes(kind: Any) -> bool:
        inner = [kind.field(at) for at in range(kind.num_fields)]
        return str(kind) in _BINARY or any(one.name == "bytes" for one in inner)

    names = [field.name for field in schema if holds_bytes(field.type)]
    with suppress(KeyError, TypeError, ValueError):
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        images = [name for name in names if features[name]["_type"] == "Image"]
        return images if narrow and images else names
    return names


def members(container: Container) -> Iterator[Listed]:
    table = _open(container.path)
    with closing(table.file):
        fitting = _fitting(table.schema, narrow=container.column is None)
        if (column := containers.choose_column(container.path, fitting, container.column)) is None:
            return
        rows = itertools.count()
        for count, size in table.sizes(column):
            # Rows are decompressed together, so one that is far too large spoils its group.
            for row in itertools.islice(rows, count):
                yield container.listed(row, row, size // count, column)


class Reader:
    def __init__(self, path: str) -> None:
        self._table = _open(path)
        self._batches: Iterator[Any] | None = None
        self._cells: Any = ()
        self._failure: Exception | None = None
        self.position = 0

    def read(self, member: Member) -> bytes | Span:
        cell = self._cell(member.position, str(member.place[1]))
        data, path = (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, None)
        if data is not None:
            return bytes(data)
        if not path:
            raise Unreadable("no image in this row")
        # `datasets` can store a file's path in place of its bytes.
        places = [os.path.join(os.path.dirname(member.path), path), os.path.abspath(path)]
        if is_url(member.path) or not (file := next(filter(os.path.isfile, places), None)):
            raise Unreadable("missing file", path)
        return Span(file, 0, os.path.getsize(file))

    def _cell(self, row: int, column: str) -> Any:
        start = self._table.start_before(row)
        if self._batches is None or not start <= self.position <= row:
            self._batches, self._cells = self._table.batches(column, start), ()
            self.position, self._failure = start, None
        while not self._failure and row >= self.position + len(self._cells):
            self.position += len(self._cells)
            self._cells = ()
            try:
                self._cells = next(self._batches).column(column)
                self._cells.validate(full=True)  # a wild offset would crash the driver
            except Exception as error:
                self._failure = error  # the rest of its group lies behind it
        if self._failure:
            raise self._failure.with_traceback(None)
        return self._cells[row - self.position].as_py()

    def close(self) -> None:
        self._table.file.close()
