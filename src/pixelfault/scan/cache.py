"""Verdicts kept between scans: one SQLite file for each loader, options and library versions."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pixelfault.errors import SetupError
from pixelfault.libraries import LOADERS
from pixelfault.paths import PACKAGE, cache_dir
from pixelfault.scan.damage import damage_in
from pixelfault.scan.finding import OK, SAID, Finding
from pixelfault.scan.settings import LOADING_CODE, Item, LoadSettings
from pixelfault.scan.store import VERDICT_COLUMNS, VerdictStore, stored
from pixelfault.stacks.environment import Environment

FORMAT = 2
_PROCESS_VARIABLES = ("PYTHONPATH", "PYTHONWARNINGS", "LD_LIBRARY_PATH", "LD_PRELOAD")
_TRAITS_CODE = LOADING_CODE.with_name("traits.py")
_CODE_OF_FORMAT_1 = Path(__file__).with_name("format_1_digests.txt")
"""The digests of the code that wrote format 1, which are part of those files' names."""


def cache_path(plan: LoadSettings, environment: Environment, sources: Sequence[str]) -> Path:
    """Return a name that holds whatever could change a verdict, bar the file itself."""
    inherited = environment.variables()
    built_in = plan.loader.built_in
    library = [PACKAGE / "libraries" / f"{built_in}.py"] if built_in else []
    facts = [
        *map(_digest, [*sorted(LOADING_CODE.glob("*.py")), _TRAITS_CODE, *library]),
        str(plan.seeds),
        *map(_digest, sources),
        _library_variables(built_in),
        [inherited.get(name) for name in _PROCESS_VARIABLES],
    ]
    return _path(FORMAT, plan, environment, facts)


def format_1_path(
    settings: LoadSettings, environment: Environment, sources: Sequence[str]
) -> Path | None:
    """Return the same scan's cache in format 1, if that format's key covers this scan."""
    built_in = settings.loader.built_in
    if settings.seeds != range(1):
        return None
    if _library_variables(built_in) or (
        built_in == "opencv" and settings.channels and settings.min_size
    ):
        return None  # it knew of no variables, and measured these images before their rotation
    code = [*_CODE_OF_FORMAT_1.read_text().split(), *map(_digest, sources)]
    return _path(1, settings, environment, code)


def _library_variables(built_in: str | None) -> dict[str, str]:
    """Return those that are set. The user's own code (None) may call any of the libraries."""
    loaders = [LOADERS[built_in]] if built_in else LOADERS.values()
    prefixes = tuple(prefix for loader in loaders for prefix in loader.variables)
    return {name: value for name, value in sorted(os.environ.items()) if name.startswith(prefixes)}


def _path(
    version: int, settings: LoadSettings, environment: Environment, code: Sequence[object]
) -> Path:
    facts = [
        _as_released(settings),
        str(environment.python),
        environment.versions["python"],
        sorted(environment.packages.items()),
        os.environ.get("MALLOC_CHECK_"),
        code,
    ]
    key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
    return cache_dir() / "scans" / f"v{version}-{key}.sqlite"


def _as_released(settings: LoadSettings) -> str:
    """Spell the settings as the names of format 1 did, whatever their classes are called now."""
    return repr(settings).replace(type(settings).__name__, "Plan", 1)


def _digest(path: str | bytes | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "gone"


def _holds_without_a_retry(item: bytes | int, outcome: str, detail: bytes | None) -> bool:
    """Format 1 kept failures that it had not tried alone. Only the file's own faults carry over."""
    if outcome in (OK, "crash", "memory") or isinstance(item, int):
        return True
    unfit = outcome == "wrong" and any(word in (detail or b"") for word in (b"channel", b"smaller"))
    return unfit or (outcome != "hang" and damage_in(os.fsdecode(item), outcome) is not None)


class Cache:
    """Which files a dataset's index reads is unknown, so its verdicts serve only to resume."""

    def __init__(self, ledger: VerdictStore, path: Path, of_dataset: bool) -> None:
        self._database = ledger.database
        self._path = path
        self._of_dataset = of_dataset
        self._sources: set[str] = set()
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database.execute("ATTACH ? AS cache", (os.fsencode(path),))
            # Safe against a kill, which is what resuming needs.
            self._database.executescript(
                f"""PRAGMA cache.synchronous = OFF;
                    CREATE TABLE IF NOT EXISTS cache.known
                        (item PRIMARY KEY, stamp, {VERDICT_COLUMNS}) WITHOUT ROWID;
                    CREATE TABLE IF NOT EXISTS cache.sources (path PRIMARY KEY, digest);"""
            )

    def carry_over(self, earlier: Path) -> None:
        """Copy the verdicts of a cache in format 1, which stays as it is."""
        self._database.create_function("holds", 3, _holds_without_a_retry)
        with self._explained(earlier):
            self._database.execute("ATTACH ? AS earlier", (os.fsencode(earlier),))
            self._database.execute(
                """INSERT OR IGNORE INTO cache.known
                   SELECT *, NULL, NULL, NULL FROM earlier.known
                   WHERE holds(item, outcome, detail)"""
            )
            self._database.execute("DETACH earlier")

    def recall(self) -> None:
        """Give the store each verdict whose file is unchanged, and whose dump is still there."""
        self._database.create_function("is_folder", 1, os.path.isdir)
        with self._explained():
            sources = self._database.execute("SELECT * FROM cache.sources").fetchall()
            if any(_digest(path) != digest for path, digest in sources):
                self._database.executescript("DELETE FROM cache.known; DELETE FROM cache.sources")
            self._database.execute(
                f"""INSERT OR IGNORE INTO verdicts (item, {VERDICT_COLUMNS})
                    SELECT item, {VERDICT_COLUMNS} FROM items JOIN cache.known USING (item, stamp)
                    WHERE artifacts IS NULL OR is_folder(artifacts)"""
            )

    def depend_on(self, sources: Collection[str]) -> None:
        """Note code that the loader imported only when called. An edit to it voids the cache."""
        rows = [(stored(path), _digest(path)) for path in sources if path not in self._sources]
        self._sources.update(sources)
        with self._explained():
            self._database.executemany("INSERT OR IGNORE INTO cache.sources VALUES (?, ?)", rows)

    def keep(self, findings: Mapping[Item, Finding]) -> None:
        """Copy the lasting ones from the store, which has recorded them."""
        rows = [
            (stored(item),)
            for item, one in findings.items()
            if one.lasting and (one.outcome in (OK, SAID) or not self._of_dataset)
        ]
        with self._explained(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            self._database.executemany(
                f"""INSERT OR REPLACE INTO cache.known SELECT item, stamp, {VERDICT_COLUMNS}
                    FROM items JOIN verdicts USING (item) WHERE item = ?""",
                rows,
            )

    def finish(self) -> None:
        with self._explained():
            if self._of_dataset:
                self._database.execute("DELETE FROM cache.known")

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise SetupError(
                f"Cannot use the scan cache {path or self._path}: {error}. "
                "Delete that file, or give --no-cache."
            ) from None
