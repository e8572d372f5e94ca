"""Run the script on one release, and say what kind of ending it had."""

import re
from dataclasses import dataclass, replace
from typing import Any

from pixelfault.bisect.flaky import Tally
from pixelfault.bisect.request import Request
from pixelfault.cases.outcome import FAILURES, Outcome
from pixelfault.dumps.frames import Origin
from pixelfault.dumps.signature import Signature
from pixelfault.runner.job import Result
from pixelfault.runner.judge import Verdict, job_for
from pixelfault.runner.records import Record, record_of, save_artifacts
from pixelfault.runner.runner import Runner
from pixelfault.stacks.environment import Environment

_BAD_CALL = re.compile(r"(unexpected|invalid) keyword argument|takes no keyword arguments")
_MESSAGE_LENGTH = 200


@dataclass(frozen=True)
class Trial:
    """How one release did. It holds only what JSON can, so that a journal can keep it."""

    record: Record
    runs: int = 0
    failures: int = 0
    statement: int | None = None
    """The line of the script at which an exception came out."""
    missing_api: bool = False
    """The script asked for something that this release does not have."""
    on_record: bool = False
    """The failure is one that the case's header describes."""
    frames: tuple[str, ...] = ()
    """Those of its signature."""
    message: str = ""

    @property
    def outcome(self) -> Outcome:
        return Outcome(self.record["outcome"])

    @property
    def tally(self) -> Tally:
        return Tally(self.runs, self.failures)

    @property
    def kind(self) -> tuple[Any, ...] | None:
        """Equal for the same failure. Signals and frames vary within one bug, so have no part."""
        if not self.outcome.judged:
            return None
        if self.outcome in (Outcome.ERROR, Outcome.WRONG):
            return (self.outcome, self.record["exception"], self.statement, self.missing_api)
        return (self.outcome,)

    @property
    def shows_bug(self) -> bool:
        return self.outcome.failed and not self.missing_api


def not_run(request: Request, version: str, outcome: Outcome, why: str) -> Trial:
    place = f"{request.package}-{version}"
    verdict = Verdict(request.case, place, None, request.settings, Result(outcome, why))
    return Trial({**record_of(verdict, None), "version": version})


def run_trial(
    request: Request, version: str, runner: Runner, environment: Environment, passed: int, runs: int
) -> Trial:
    """Bring the release, which has `passed` runs behind it, up to `runs`.

    After a failure, it goes on only to `--repeat` runs, for the estimate of the rate.
    """
    case, settings = request.case, request.settings
    job = job_for(case, settings)
    done, failures = passed, 0
    result = Result(Outcome.OK)
    while done < ((settings.repeat or 1) if failures else runs):
        latest = _broken_if_importing(request, runner.run(environment, job))
        if not latest.outcome.judged:
            result = result if failures else latest
            break
        done += 1
        failures += latest.outcome.failed
        result = min(latest, result, key=lambda one: (*FAILURES, Outcome.OK).index(one.outcome))

    verdict = Verdict(case, environment.name, environment, settings, result, runs=done)
    record = {**record_of(replace(verdict, failures=failures), None), "version": version}
    if not result.outcome.failed:
        return Trial(record, done)
    record = save_artifacts(request.artifacts, request.short_name, record, result, environment)
    on_record = any(entry.matches(result.outcome, result.evidence) for entry in case.entries)
    return Trial(
        record=record,
        runs=done,
        failures=failures,
        statement=_statement(request, result),
        missing_api=not on_record and _is_missing_api(result),
        on_record=on_record,
        frames=Signature.of(result.evidence).frames,
        message=_message(result),
    )


def _broken_if_importing(request: Request, result: Result) -> Result:
    """A release that raises while it is imported says nothing about the bug, whatever it raises."""
    if (
        result.outcome is Outcome.ERROR
        and _statement(request, result) in request.needs.import_lines
    ):
        return replace(result, outcome=Outcome.BROKEN, detail=f"on import, {result.detail}")
    return result


def _statement(request: Request, result: Result) -> int | None:
    lines = re.findall(rf'File "{re.escape(str(request.case.path))}", line (\d+)', result.stderr)
    return request.needs.statement_at(int(lines[-1])) if lines else None


def _is_missing_api(result: Result) -> bool:
    evidence = result.evidence
    own = [frame for frame in evidence.frames if frame.function != "__getattr__"]
    if not own or own[0].origin is not Origin.SCRIPT:
        return False
    if evidence.exception == "AttributeError":
        return "'NoneType'" not in evidence.text  # as from an imread that failed
    return evidence.exception == "TypeError" and bool(_BAD_CALL.search(evidence.text))


def _message(result: Result) -> str:
    """An exception's first line, or else the last that the script wrote to stderr."""
    lines = result.evidence.text.strip().splitlines() or [""]
    return lines[0 if result.evidence.exception else -1][:_MESSAGE_LENGTH]
