"""Files behind `s3://`, `https://` and `http://`, through fsspec."""

import importlib
import io
from collections.abc import Iterator
from types import ModuleType
from typing import Any, BinaryIO, cast
from urllib.parse import urlsplit

from pixelfault.errors import SetupError
from pixelfault.units import MIB

_BLOCK = 4 * MIB
_PATIENCE_SECONDS = 60
_VERSION_FIELDS = ("ETag", "etag", "LastModified", "Last-Modified", "Content-MD5", "Digest")


def is_url(path: str) -> bool:
    return path[:8].lower().startswith(("s3://", "https://", "http://"))


def without_query(path: str) -> str:
    """A signed URL does not end in its file's extension."""
    return urlsplit(path).path if is_url(path) and path[0] in "hH" else path


def needed(module: str, extra: str, path: str) -> ModuleType:
    """Import a reader's library, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SetupError(
            f"Reading {path} needs {module.partition('.')[0]} beside Pixelfault: "
            f"pip install 'pixelfault[{extra}]'."
        ) from None


def _file_system(url: str) -> Any:
    fsspec = needed("fsspec", "remote", url)
    if url[0] in "sS":
        needed("s3fs", "remote", url)
        return fsspec.filesystem("s3", use_listings_cache=False)
    # aiohttp's own limit is on the whole transfer, and a shard may take an hour.
    limits = {"sock_connect": _PATIENCE_SECONDS, "sock_read": _PATIENCE_SECONDS}
    timeout = needed("aiohttp", "remote", url).ClientTimeout(**limits)
    return fsspec.filesystem("http", client_kwargs={"timeout": timeout, "trust_env": True})


def _stamp(facts: dict[str, Any]) -> str | None:
    """Without a version from the server, nothing shows that the file is the same."""
    versions = [str(facts[name]) for name in _VERSION_FIELDS if facts.get(name)]
    return " ".join([str(facts.get("size")), *versions]) if versions else None


def look_up(url: str) -> tuple[bool, str | None]:
    """Return whether it is a folder, and its stamp. Raise OSError if it cannot be reached."""
    try:
        facts = _file_system(url).info(url)
    except SetupError:
        raise
    except Exception as error:
        # fsspec calls every failure over HTTP a missing file.
        cause = error.__cause__ if url[0] in "hH" and error.__cause__ else error
        if getattr(cause, "status", None) == 404 or isinstance(cause, FileNotFoundError):
            raise FileNotFoundError(0, "No such file") from None
        raise OSError(0, f"{type(cause).__name__}: {cause}") from None
    return facts["type"] == "directory", _stamp(facts)


def files_under(url: str) -> Iterator[tuple[str, str | None]]:
    """Yield the URL and stamp of each object under a prefix in S3."""
    for _, _, files in _file_system(url).walk(url, detail=True, on_error="raise"):
        for facts in files.values():
            yield f"s3://{facts['name']}", _stamp(facts)


def open_stream(url: str) -> BinaryIO:
    return cast(BinaryIO, _file_system(url).open(url, block_size=0 if url[0] in "hH" else _BLOCK))


def open_file(path: str) -> BinaryIO:
    """Open a local or remote file, in which one can seek."""
    if not is_url(path):
        return open(path, "rb")
    file = _file_system(path).open(path, block_size=_BLOCK, cache_type="readahead")
    try:
        file.seek(max(0, file.size - 1))
        file.read(1)
        file.seek(0)
    except (ValueError, TypeError):  # the server sends no ranges, or no length
        file.close()
        return io.BufferedReader(_Restarting(path, file.size), _BLOCK)
    return cast(BinaryIO, file)


class _Restarting(io.RawIOBase):
    """It seeks in a download: ahead by reading on, and back by starting again."""

    def __init__(self, url: str, size: int | None) -> None:
        self._url, self._size = url, size
        self._stream = open_stream(url)
        self._wanted = self._reached = 0

    def readable(self) -> bool:
        return True

    seekable = readable

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END and self._size is None:
            while self._next(_BLOCK):
                pass
            self._size = self._reached
        self._wanted = (0, self._wanted, self._size or 0)[whence] + offset
        return self._wanted

    def readinto(self, buffer: Any) -> int:
        if self._wanted < self._reached:
            self._stream.close()
            self._stream, self._reached = open_stream(self._url), 0
        while self._reached < self._wanted:
            if not self._next(min(_BLOCK, self._wanted - self._reached)):
                return 0
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        self._wanted = self._reached
        return len(data)

    def _next(self, most: int) -> bytes:
        data = self._stream.read(most)
        self._reached += len(data)
        return data

    def close(self) -> None:
        self._stream.close()
        super().close()
