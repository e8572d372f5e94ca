"""Files that an interruption cannot leave half written, and folders that it cannot leave at all."""

import itertools
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pixelfault.errors import SetupError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path; the draft takes the place of `path` if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")


@contextmanager
def writing_in(
    folder: Path, what: str = "artifacts", setting: str = "--artifacts"
) -> Iterator[None]:
    """Make the folder. Turn a failure to write there into an error that names the setting."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot write {what} in {folder}: {error.strerror}. Give {setting} another folder."
        ) from None


def ensure_writable(folder: Path, what: str = "artifacts", setting: str = "--artifacts") -> None:
    """Call it first, so that an hour's work does not end with nowhere to put it."""
    import tempfile

    with writing_in(folder, what, setting):
        tempfile.TemporaryFile(dir=folder).close()


def numbered_folder(root: Path, stem: str) -> Path:
    """Make `stem--1`, or the first after it that is free, so that earlier runs are kept."""
    for number in itertools.count(1):
        folder = root.absolute() / f"{stem}--{number}"
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def folder_for(root: Path, private: bool) -> Path:
    """The private folder, for signs of a write out of bounds, is ignored by git wherever it is."""
    if private and not (root / "private" / ".gitignore").exists():
        write_text(root / "private" / ".gitignore", "*\n")
    return root / "private" if private else root


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temp folder that goes even if we are killed: a shell then sees its stdin close."""
    import subprocess
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix="pixelfault-", ignore_cleanup_errors=True)
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read _; rm -rf -- "$0"', folder.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    ) as remover:
        try:
            yield Path(folder.name)
        finally:
            folder.cleanup()
            remover.kill()
