"""Check an environment: select the cases, run them side by side, and rank what is live."""

import itertools
import queue
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from pixelfault.cases.case import Case
from pixelfault.cases.corpus import load_corpus
from pixelfault.cases.outcome import Outcome
from pixelfault.check.imports import Imports, ImportTrials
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
_Task = Case | Imports


def check(
    environment: Environment, ignored: Collection[str], everything: bool, artifacts: Path
) -> list[Record]:
    """Return a record for each case and each import that fails: live bugs first, worst first."""
    chosen = select_cases(load_corpus(), environment, ignored, everything)
    trials, import_trials = Trials(environment, artifacts), ImportTrials(environment, artifacts)
    records = [trials.leave_out(case, why) for case, why in chosen.left_out]

    def run(runner: Runner, task: _Task) -> Outcome:
        if isinstance(task, Imports):
            return import_trials.run(runner, task)
        records.append(record := trials.run(runner, task))
        return Outcome(record["outcome"])

    _run_all(run, _batches([*chosen.to_run, *import_trials.orders]))
    records += import_trials.records(ignored, chosen.given_up)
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


def _run_all(run: Callable[[Runner, _Task], Outcome], batches: Sequence[Sequence[_Task]]) -> None:
    waiting: queue.SimpleQueue[Sequence[_Task] | None] = queue.SimpleQueue()
    runners = [Runner() for _ in range(_runner_count())]
    for batch in [*batches, *[None] * len(runners)]:
        waiting.put(batch)
    counter, total = itertools.count(1), sum(map(len, batches))
    stopping = False

    def work(runner: Runner) -> None:
        with runner:
            for task in itertools.chain.from_iterable(iter(waiting.get, None)):
                if stopping:
                    break
                outcome = run(runner, task)
                if not stopping:
                    name = task.name if isinstance(task, Case) else f"{task.modules[0]} first"
                    say(f"[{next(counter)}/{total}] {name}: {outcome}")

    with ThreadPoolExecutor(len(runners)) as pool:
        try:
            for done in as_completed([pool.submit(work, runner) for runner in runners]):
                done.result()
        finally:
            stopping = True
            for runner in runners:
                runner.interrupt()


def _batches(tasks: Sequence[_Task]) -> list[list[_Task]]:
    """Tasks that share a probe stay together, so that torch is imported once for them."""
    batches: dict[object, list[_Task]] = {}
    for task in tasks:
        key: object
        if isinstance(task, Imports):
            key = (task.modules[0],)
        else:
            key = job_for(task, Settings()).preload
            if key is None or _waiting([task]) > _LONG_WAIT_SECONDS:
                key = task.name
        batches.setdefault(key, []).append(task)
    return sorted(batches.values(), key=_waiting, reverse=True)


def _waiting(batch: Sequence[_Task]) -> float:
    return sum(
        one.timeout for one in batch if isinstance(one, Case) and Outcome.HANG in one.outcomes
    )
