"""A scan from start to end: list, recall, decode."""

import contextlib
import itertools
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pixelfault.errors import SetupError
from pixelfault.scan.cache import Cache, cache_path
from pixelfault.scan.finding import OK, Finding
from pixelfault.scan.ledger import Ledger
from pixelfault.scan.listing import Listing
from pixelfault.scan.plan import Item
from pixelfault.scan.progress import Progress
from pixelfault.scan.request import Request
from pixelfault.terminal import say

# The runner is imported only when something is to be decoded: it would double a rescan's time.
if TYPE_CHECKING:
    from pixelfault.scan.blame import Judged
    from pixelfault.scan.lane import Lane
    from pixelfault.scan.lanes import Workers

Emit = Callable[[Iterable[tuple[Item, Finding]], bool], None]
"""Takes verdicts as they come, and whether they were known without decoding."""
_MOST_DEFAULT_JOBS = 16  # each holds its own copy of the libraries
_IMPORT_ERRORS_TO_GIVE_UP = 64
_MOST_UNEXPLAINED_DUMPS = 3


class Scan:
    def __init__(self, request: Request, default_artifacts: Path) -> None:
        self.request, self.plan = request, request.plan
        self.artifacts = default_artifacts
        self.ledger = Ledger()
        self.listing: Listing | None = None
        self.decoded = 0
        self.unexplained: Counter[str] = Counter()
        self.unexplained_dumps: list[str] = []
        self.started = time.monotonic()
        self._progress = Progress()
        self._lane: Lane | None = None
        self._cache: Cache | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.clear()
        if self._lane:
            self._lane.close()
        self.ledger.close()

    def prepare(self) -> None:
        """Find the items, and the verdicts that still hold."""
        request, loader = self.request, self.plan.loader
        if request.path and not loader.dataset:
            self.listing = Listing(self.ledger, request.path, request.extensions)
            self.listing.fill(self._progress.listing)
            self._progress.clear()
        dataset = self.listing.deepest if self.listing else request.path
        self.artifacts = request.artifacts_folder(self.artifacts, dataset)
        self.environment = request.choice.open(self._libraries())
        sources = self._import_users_code() if loader.file else []
        if request.use_cache:
            path = cache_path(self.plan, self.environment, sources)
            self._cache = Cache(self.ledger, path, loader.dataset)
            self._cache.recall()

    def _libraries(self) -> list[str]:
        """What `--with` must install for a built-in loader."""
        packages = {"opencv": ["opencv-python-headless"], "torchcodec": ["torchcodec", "torch"]}
        name = self.plan.loader.name
        return [] if self.plan.loader.file else packages.get(name, [name])

    def _import_users_code(self) -> list[str]:
        from pixelfault.scan.lane import Lane

        say(f"Importing {self.plan.loader}")
        self._lane = Lane(self.environment, self.plan)
        found = self._lane.describe()
        if not found["forkable"] and not self.plan.cold:
            say("It starts threads or CUDA, which a fork loses: each batch will import it anew.")
            self.plan = self._lane.plan = replace(self.plan, cold=True)
        if found["length"] == 0:
            raise SetupError(f"The dataset {self.plan.loader} is empty. Check the paths it reads.")
        self.ledger.add((index, "") for index in range(found["length"] or 0))
        return list(found["sources"])

    def run(self, emit: Emit) -> None:
        counts = self.ledger.counts()
        if sum(counts.values()) == len(self.ledger):
            emit(self.ledger.verdicts(), True)
        else:
            with contextlib.closing(self._workers()) as workers:
                self._decode(workers, counts, emit)
        self._progress.clear()
        if self._cache:
            self._cache.finish()

    def _workers(self) -> "Workers":
        from pixelfault.scan.lane import Lane
        from pixelfault.scan.lanes import Lanes, Threads

        request = self.request
        if request.scheduler:
            from pixelfault.scan.cluster import Cluster

            if self._lane:
                self._lane.close()
            return Cluster(request.scheduler, request.choice, self.environment, self.plan)
        jobs = request.jobs or min(len(os.sched_getaffinity(0)), _MOST_DEFAULT_JOBS)
        self._lane = self._lane or Lane(self.environment, self.plan)
        return Threads(Lanes(self.environment, self.plan, self._lane), jobs)

    def _decode(self, workers: "Workers", counts: dict[str, int], emit: Emit) -> None:
        from pixelfault.scan.decoding import in_batches

        known, total = sum(counts.values()), len(self.ledger)
        bad = known - counts.get(OK, 0)

        def tick() -> None:
            self._progress.decoding(self.decoded, known, total, bad)

        self._progress.start_decoding()
        batches = in_batches(workers, self.ledger.pending(), total - known, self.plan.cold, tick)
        # Nothing is printed until the loader has shown that it works.
        first = self._until_the_loader_works(batches, proven=OK in counts)
        self._progress.clear()
        emit(self.ledger.verdicts(), True)
        for judged in itertools.chain(first, batches):
            self._keep(judged)
            self.decoded += len(judged.findings)
            bad += sum(one.outcome != OK for one in judged.findings.values())
            self._progress.make_way()
            emit(judged.findings.items(), False)

    def _until_the_loader_works(self, batches: "Iterable[Judged]", proven: bool) -> "list[Judged]":
        """An import inside the user's function fails only when it is called."""
        seen: list[Judged] = []
        findings: list[Finding] = []
        for judged in batches:
            seen.append(judged)
            findings += judged.findings.values()
            if proven or any(one.outcome != "broken" for one in findings):
                return seen
            if len(findings) >= _IMPORT_ERRORS_TO_GIVE_UP:
                break
        raise SetupError(
            f"The loader {self.plan.loader} does not load in {self.environment.name}: "
            f"{findings[0].detail}. Install what it imports, or choose another environment."
        )

    def _keep(self, judged: "Judged") -> None:
        from pixelfault.scan.decoding import save_death

        for item, death in judged.deaths.items():
            folder = save_death(self.artifacts, item, death, self.plan, self.environment, True)
            judged.findings[item] = judged.findings[item]._replace(artifacts=folder)
        for item, death in judged.unexplained:
            self.unexplained[death.outcome.value] += 1
            if len(self.unexplained_dumps) < _MOST_UNEXPLAINED_DUMPS:
                folder = save_death(self.artifacts, item, death, self.plan, self.environment, False)
                self.unexplained_dumps.append(folder)
        self.ledger.record(judged.findings)
        if self._cache:
            self._cache.keep(judged.findings)
