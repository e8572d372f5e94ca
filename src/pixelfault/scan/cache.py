"""Verdicts kept between scans: one SQLite file for each loader, options and library versions."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pixelfault.errors import SetupError
from pixelfault.paths import cache_dir
from pixelfault.scan.finding import OK, Finding
from pixelfault.scan.ledger import VERDICT_COLUMNS, Ledger, stored
from pixelfault.scan.plan import CHILD, Item, Plan
from pixelfault.stacks.environment import Environment

FORMAT = 1


def cache_path(plan: Plan, environment: Environment, sources: Sequence[str]) -> Path:
    """Whatever could change a verdict, bar the file itself, is in the name."""
    code = [*sorted(CHILD.parent.rglob("*.py")), *map(Path, sources)]
    facts = [
        repr(plan),
        str(environment.python),
        environment.versions["python"],
        sorted(environment.packages.items()),
        os.environ.get("MALLOC_CHECK_"),
        [hashlib.sha256(path.read_bytes()).hexdigest() for path in code],
    ]
    key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
    return cache_dir() / "scans" / f"v{FORMAT}-{key}.sqlite"


class Cache:
    """Which files a dataset's index reads is unknown, so its verdicts serve only to resume."""

    def __init__(self, ledger: Ledger, path: Path, of_dataset: bool) -> None:
        self._database = ledger.database
        self._path = path
        self._of_dataset = of_dataset
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database.execute("ATTACH ? AS cache", (os.fsencode(path),))
            # Safe against a kill, which is what resuming needs.
            self._database.executescript(
                f"""PRAGMA cache.synchronous = OFF;
                    CREATE TABLE IF NOT EXISTS cache.known
                        (item PRIMARY KEY, stamp, {VERDICT_COLUMNS}) WITHOUT ROWID;"""
            )

    def recall(self) -> None:
        """Give the ledger each verdict whose file is unchanged, and whose dump is still there."""
        self._database.create_function("is_folder", 1, os.path.isdir)
        with self._explained():
            self._database.execute(
                f"""INSERT OR IGNORE INTO verdicts SELECT item, {VERDICT_COLUMNS}
                    FROM items JOIN cache.known USING (item, stamp)
                    WHERE artifacts IS NULL OR is_folder(artifacts)"""
            )

    def keep(self, findings: Mapping[Item, Finding]) -> None:
        """From the ledger, which has recorded them."""
        rows = [
            (stored(item),)
            for item, one in findings.items()
            if one.lasting and (one.outcome == OK or not self._of_dataset)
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
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise SetupError(
                f"Cannot use the scan cache {self._path}: {error}. "
                "Delete that file, or give --no-cache."
            ) from None
