"""Run one case in the user's environment, and decide whether its bug is live there."""

from dataclasses import replace
from pathlib import Path

from pixelfault.cases.case import Case
from pixelfault.cases.observed import Observed
from pixelfault.cases.outcome import Outcome
from pixelfault.runner.job import Result
from pixelfault.runner.judge import Settings, Verdict, judge
from pixelfault.runner.records import Record, record_of
from pixelfault.runner.runner import Runner
from pixelfault.stacks.environment import Environment, has_cuda

_SETTINGS = Settings(native=False, prove_workaround=True)


def failed_otherwise(record: Record) -> bool:
    """Say whether a case failed without showing its own bug."""
    return not record["live"] and Outcome(record["outcome"]).failed


class Trials:
    def __init__(self, environment: Environment, artifacts: Path) -> None:
        self._environment = environment
        self._artifacts = artifacts
        self._observed = Observed.load()

    def run(self, runner: Runner, case: Case) -> Record:
        # A patched or unusual build can have a bug outside its recorded range: match it anywhere.
        anywhere = [replace(one, when=(), build=None, device=None) for one in case.entries]
        verdict = judge(
            runner, replace(case, entries=tuple(anywhere)), self._environment, _SETTINGS
        )
        result = verdict.result
        matched = [one for one in anywhere if one.matches(result.outcome, result.evidence)]
        remedied = verdict.remedy is not None and verdict.remedy.outcome is Outcome.OK
        if remedied or any(not entry.heap for entry in matched):
            return self._record(case, verdict, live=True)
        if result.outcome.failed:
            why = f"failed, but not as this bug does: {result.detail}"
            return self._record(case, verdict, unchecked=why)
        if result.outcome is Outcome.OK:
            return self._record(case, verdict, live=False)
        return self._record(case, verdict, unchecked=result.detail)

    def leave_out(self, case: Case, why: str) -> Record:
        skipped = Result(Outcome.SKIP, why)
        verdict = Verdict(case, self._environment.name, self._environment, _SETTINGS, skipped)
        return self._record(case, verdict, unchecked=why)

    def _record(
        self, case: Case, verdict: Verdict, live: bool | None = None, unchecked: str | None = None
    ) -> Record:
        expected = case.expectation(self._environment, case.uses_cuda and has_cuda())
        outcome = verdict.result.outcome
        on_record = outcome in [entry.outcome for entry in expected.failures] and live
        verdict = replace(verdict, expected=outcome if on_record else expected.outcome)
        departs = outcome.judged and expected.known and (unchecked or outcome != verdict.expected)
        verdict = replace(verdict, surprise=f"expected {verdict.expected}" if departs else None)
        installed = self._environment.versions[case.library or ""]
        tried = verdict.remedy if case.workaround else None
        return {
            **record_of(verdict, self._artifacts),
            "live": live,
            "unchecked": unchecked,
            "summary": case.summary,
            "report": case.report,
            "intended": case.intended,
            "workaround": case.workaround,
            "workaround_proven": tried and tried.outcome is Outcome.OK,
            "nearest_release_without": self._observed.nearest_release_without(case, installed),
            "imports": None,
        }
