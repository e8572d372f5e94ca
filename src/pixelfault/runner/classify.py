"""The script contract: from how a job's processes ended to its outcome."""

import json
import os
import re
import signal
from dataclasses import dataclass, replace
from pathlib import Path

from pixelfault.cases.outcome import Outcome
from pixelfault.dumps.faulthandler import Dump, parse_dump
from pixelfault.dumps.frames import frames_of
from pixelfault.dumps.signature import Evidence
from pixelfault.probe import script
from pixelfault.runner.job import Job, Result
from pixelfault.runner.supervise import Ending
from pixelfault.units import format_size

_BY_EXCEPTION = {
    "SkipTest": Outcome.SKIP,
    "ImportError": Outcome.BROKEN,
    "MemoryError": Outcome.MEMORY,
    "AssertionError": Outcome.WRONG,
}
# How DataLoader and subprocess tell of a worker that left no dump, as after SIGKILL.
_KILLED_WORKER = re.compile(r"is killed by signal: ([A-Z][a-z ]+)|died with <Signals\.(SIG\w+)")
_SIGNALS_BY_TEXT = {signal.strsignal(number): number.name for number in signal.Signals}
_MAX_DUMPS = 64
_DETAIL_LENGTH = 300


@dataclass(frozen=True)
class _Raised:
    types: list[str]
    evidence: Evidence


def classify(job: Job, ending: Ending, scratch: Path) -> Result:
    texts = _dump_texts(scratch / script.DUMPS)
    dumps = {pid: parse_dump(text) for pid, text in texts.items()}
    # A script that enables faulthandler itself has its dump on stderr.
    own = dumps.pop(ending.pid or 0, None) or parse_dump(ending.stderr)
    code = None if ending.status is None else os.waitstatus_to_exitcode(ending.status)
    verdict = _verdict(job, ending, code, own, list(dumps.values()), _raised(scratch))
    return replace(
        verdict,
        exit_code=code if code is not None and code >= 0 else None,
        stdout=ending.stdout,
        stderr=ending.stderr,
        dump="\n".join(
            f"==== {'script' if pid == ending.pid else 'worker'}, pid {pid} ====\n{text}"
            for pid, text in texts.items()
        ),
        seconds=ending.seconds,
    )


def _verdict(
    job: Job,
    ending: Ending,
    code: int | None,
    own: Dump,
    workers: list[Dump],
    raised: _Raised | None,
) -> Result:
    def crash(name: str, dump: Dump, who: str) -> Result:
        evidence = Evidence(dump.failing_frames, text=ending.stderr, faulted=True)
        return Result(Outcome.CRASH, f"{who} died of {name}", name, evidence=evidence)

    if code is None:
        return Result(Outcome.BROKEN, "the probe was killed while the script ran")
    if code == 0 and not ending.stopped_for:
        return Result(Outcome.OK)
    if code < 0 and not ending.stopped_for:
        return crash(_signal_name(-code), own, "the script")
    if own.signal and code < 0:  # it was still writing its core when it was stopped
        return crash(own.signal, own, "the script")
    stopped = Evidence(own.failing_frames, text=ending.stderr)
    if ending.stopped_for is Outcome.MEMORY:
        detail = f"passed its memory limit of {format_size(job.memory)}"
        return Result(Outcome.MEMORY, detail, evidence=stopped)
    for worker in workers:
        if worker.signal:
            return crash(worker.signal, worker, "a worker process")
    if ending.stopped_for:
        return Result(Outcome.HANG, f"still running after {job.timeout:g} s", evidence=stopped)
    if raised is None:
        evidence = Evidence(text=ending.stderr)
        return Result(Outcome.ERROR, f"exited with status {code}", evidence=evidence)
    if killed := _KILLED_WORKER.search(raised.evidence.text):
        name = killed[2] or _SIGNALS_BY_TEXT.get(killed[1].strip(), "SIGKILL")
        return crash(name, Dump(name, ()), "a worker process")
    outcomes = (outcome for kind, outcome in _BY_EXCEPTION.items() if kind in raised.types)
    return Result(
        next(outcomes, Outcome.ERROR), _summary(raised.evidence), evidence=raised.evidence
    )


def _summary(evidence: Evidence) -> str:
    lines = evidence.text.strip().splitlines() or [""]
    # A DataLoader re-raises a worker's error with the whole traceback as its message.
    if "Original Traceback" in evidence.text:
        return f"in a worker, {lines[-1]}"[:_DETAIL_LENGTH]
    if evidence.exception == "SkipTest":
        return lines[0][:_DETAIL_LENGTH] or "the script skipped itself"
    return f"{evidence.exception}: {lines[0]}".removesuffix(": ")[:_DETAIL_LENGTH]


def _signal_name(number: int) -> str:
    return next((one.name for one in signal.Signals if one == number), f"SIG{number}")


def _dump_texts(folder: Path) -> dict[int, str]:
    """By pid, the earliest written first: a first death often causes the others."""
    written = [
        (status.st_mtime, path) for path in folder.iterdir() if (status := path.stat()).st_size
    ]
    paths = [path for _, path in sorted(written)[:_MAX_DUMPS]]
    return {int(path.stem): path.read_text(errors="replace") for path in paths}


def _raised(scratch: Path) -> _Raised | None:
    try:
        record = json.loads((scratch / script.ENDING).read_bytes().partition(b"\0")[0])
    except (OSError, ValueError):  # the script ended with no exception
        return None
    frames = frames_of((path, function) for path, _, function in record["frames"])
    return _Raised(record["types"], Evidence(frames, record["types"][0], record["message"]))
