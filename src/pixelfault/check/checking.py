"""Check an environment: select the cases, run them side by side, and rank what is live."""

import itertools
import queue
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from pixelfault.cases.case import Case
from pixelfault.cases.corpus import load_corpus
from pixelfault.cases.outcome import Outcome
from pixelfault.check.selection import select_cases
from pixelfault.check.trial import Trials
from pixelfault.errors import SetupError
from pixelfault.machine import available_memory, usable_cpus
from pixelfault.runner.judge import Settings, job_for
from pixelfault.runner.records import Record
from pixelfault.runner.runner import Runner
from pixelfault.stacks.environment import Environment
from pixelfault.terminal import say
from pixelfault.units import GIB

_MAX_RUNNERS = 6
_RUNNER_MEMORY = GIB  # a probe that holds torch, and a case beside it
_LONG_WAIT_SECONDS = 15  # others would lose more behind it than one more import of torch takes


def check(
    environment: Environment, ignored: Collection[str], everything: bool, artifacts: Path
) -> list[Record]:
    """One record per case that concerns the environment: live bugs first, and worst first."""
    chosen = select_cases(load_corpus(), environment, ignored, everything)
    trials = Trials(environment, artifacts)
    records = [trials.leave_out(case, why) for case, why in chosen.left_out]
    records += _run_all(trials, chosen.to_run)
    severity = list(Outcome).index
    return sorted(records, key=lambda one: (not one["live"], severity(one["outcome"]), one["case"]))


def exit_status(records: list[Record]) -> int:
    """Return 1 if anything failed, and 0 for a clean result. Raise if there is no result."""
    if any(Outcome(record["outcome"]).failed for record in records):
        return 1
    for record in records:
        if record["outcome"] == Outcome.BROKEN:
            raise SetupError(
                f"{record['case']} could not run ({record['detail']}), so this is no clean "
                "result. Mend the environment, or --ignore the case."
            )
    if not any(record["outcome"] == Outcome.OK for record in records):
        raise SetupError(
            "No case was judged: each is ignored, or cannot run here. So this is no clean result. "
            "Ignore fewer cases, or install what they need."
        )
    return 0


def _runner_count() -> int:
    # More runners than cores, since most hangs just wait for their deadline.
    return max(1, min(_MAX_RUNNERS, usable_cpus() + 2, available_memory() // _RUNNER_MEMORY))


def _run_all(trials: Trials, cases: list[Case]) -> list[Record]:
    batches: queue.SimpleQueue[list[Case] | None] = queue.SimpleQueue()
    runners = [Runner() for _ in range(_runner_count())]
    for batch in [*_batches(cases), *[None] * len(runners)]:
        batches.put(batch)
    counter = itertools.count(1)
    stopping = False

    def work(runner: Runner) -> list[Record]:
        records = []
        with runner:
            for case in itertools.chain.from_iterable(iter(batches.get, None)):
                if stopping:
                    break
                records.append(trials.run(runner, case))
                if not stopping:
                    say(f"[{next(counter)}/{len(cases)}] {case.name}: {records[-1]['outcome']}")
        return records

    with ThreadPoolExecutor(len(runners)) as pool:
        try:
            working = [pool.submit(work, runner) for runner in runners]
            return [record for done in as_completed(working) for record in done.result()]
        finally:
            stopping = True
            for runner in runners:
                runner.interrupt()


def _batches(cases: list[Case]) -> list[list[Case]]:
    """Cases that share a probe stay together, so that torch is imported once for them."""
    batches: dict[object, list[Case]] = {}
    for case in cases:
        preload = job_for(case, Settings()).preload
        alone = preload is None or _waiting([case]) > _LONG_WAIT_SECONDS
        batches.setdefault(case.name if alone else preload, []).append(case)
    return sorted(batches.values(), key=_waiting, reverse=True)


def _waiting(batch: list[Case]) -> float:
    return sum(case.timeout for case in batch if Outcome.HANG in case.outcomes)
