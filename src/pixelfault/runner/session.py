"""Judging many cases in the places chosen for them, each place being opened once."""

import contextlib

from pixelfault.cases.case import Case
from pixelfault.cases.outcome import Outcome
from pixelfault.errors import BuildError
from pixelfault.runner.judge import (
    Settings,
    Verdict,
    job_for,
    judge,
    lacking_hardware,
    not_run,
)
from pixelfault.runner.probe import ProbeError
from pixelfault.runner.runner import Runner
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.environment import Environment


class Session:
    def __init__(self, runner: Runner, settings: Settings) -> None:
        self._runner = runner
        self._settings = settings
        self._opened: dict[tuple[Choice, tuple[str, ...]], Environment | BuildError] = {}

    def prepare(self, case: Case, place: Choice) -> None:
        """Build and warm what the case needs, so that a fork of this process can judge it."""
        if not lacking_hardware(case) and isinstance(
            opened := self._open(case, place), Environment
        ):
            with contextlib.suppress(ProbeError):  # judging it will say so
                self._runner.prepare(opened, job_for(case, self._settings))

    def judge(self, case: Case, place: Choice) -> Verdict:
        # Asked first: a case that cannot run must not cost a download.
        if lacking := lacking_hardware(case):
            return not_run(case, place.label, self._settings, Outcome.SKIP, lacking)
        opened = self._open(case, place)
        if isinstance(opened, BuildError):
            return not_run(case, place.label, self._settings, Outcome.BROKEN, str(opened))
        return judge(self._runner, case, opened, self._settings)

    def _open(self, case: Case, place: Choice) -> Environment | BuildError:
        companions = set(case.requirements) if place.requirements else set()
        if place.requirements and case.in_corpus:
            companions.add("numpy")  # most cases need it, and all can then share one environment
        key = (place, tuple(sorted(companions)))
        if key not in self._opened:
            try:
                self._opened[key] = place.open(key[1])
            except BuildError as error:
                self._opened[key] = error
        return self._opened[key]
