"""Putting a source's samples in the store."""

from collections.abc import Callable, Iterator

from pixelfault.samples.sample import Sample
from pixelfault.samples.source import Source
from pixelfault.scan.finding import Finding
from pixelfault.scan.store import VerdictStore


class Listing(Source):
    """A listing fills the store, with a verdict on the samples that no loader could open."""

    def __init__(
        self, ledger: VerdictStore, path: str, extensions: tuple[str, ...], good: str | None = None
    ) -> None:
        """`good` is where a list's good lines will be written, and must still lead to files."""
        super().__init__(path, extensions, None, ledger.add_line, good)  # type: ignore[arg-type]
        self._store = ledger

    def fill(self, tick: Callable[[int], None]) -> None:
        self._store.add(self._stamped(tick))  # type: ignore[arg-type]

    def _stamped(self, tick: Callable[[int], None]) -> Iterator[tuple[Sample, str | None]]:
        for count, (sample, stamp, fault, _) in enumerate(self):
            if count % 1024 == 0:
                tick(count)
            if fault:
                finding = Finding("error", fault.cause, str(fault))
                self._store.record({str(sample): finding}, decoded=False)
            yield sample, stamp
