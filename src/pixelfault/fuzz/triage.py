"""From thousands of failures to a few findings: group, minimise, recognise, confirm, save."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pixelfault.files import folder_for, write_text
from pixelfault.fuzz.acknowledged import Acknowledged
from pixelfault.fuzz.example import Example
from pixelfault.fuzz.known import KnownCases
from pixelfault.fuzz.minimise import Shrinker, minimise
from pixelfault.fuzz.reproducer import reproducer, save, timeout_of
from pixelfault.fuzz.sanitizer import for_scripts
from pixelfault.fuzz.trials import TimeIsUp, Trial, TrialRunner
from pixelfault.runner.job import Job
from pixelfault.runner.records import Record

_MOST_MINIMISING_SECONDS = 60
_MINIMISING_SHARE = 0.25  # of the time that is left
_CHANCES = 2  # for a failure that a fresh process does not show


ToAvoid = Callable[[str], list[frozenset[str]]]


@dataclass(frozen=True)
class Suspect:
    trial: Trial
    shrinker: Shrinker | None = None


@dataclass
class Group:
    """The failures that are taken for one bug."""

    first: Trial
    known: str | None
    heap: bool
    writes: bool
    confirmed: bool = False
    sites: set[tuple[str, ...]] = field(default_factory=set)
    triggers: set[frozenset[str]] = field(default_factory=set)

    def add(self, minimal: Trial) -> None:
        self.heap |= minimal.fault.heap
        self.writes |= minimal.fault.writes
        self.sites.add(minimal.fault.site)
        self.triggers.add(minimal.example.traits)

    def triggered_by(self, example: Example) -> bool:
        same_library = example.library == self.first.example.library
        return same_library and any(trigger <= example.traits for trigger in self.triggers)

    def explains(self, trial: Trial) -> bool:
        if self.heap and self.triggered_by(trial.example):
            return True  # heap damage can end in anything
        if not self._ends_like(trial):
            return False
        site = trial.fault.site
        return site in self.sites if site else self.triggered_by(trial.example)

    def takes(self, minimal: Trial) -> bool:
        """With the trigger laid bare, a second native site or a sharper trigger is the same bug."""
        traits = minimal.example.traits
        sharper = not minimal.fault.site and any(traits < trigger for trigger in self.triggers)
        alike = self._ends_like(minimal) and (traits in self.triggers or sharper)
        return alike or self.explains(minimal)

    def _ends_like(self, trial: Trial) -> bool:
        """A wild write must never be put down to a harmless crash with the same trigger."""
        return trial.ending == self.first.ending and (self.writes or not trial.fault.writes)


class Triage:
    def __init__(
        self,
        lab: TrialRunner,
        known: KnownCases,
        artifacts: Path,
        seed: int,
        acknowledged: Acknowledged | None = None,
    ) -> None:
        self._trials = lab
        self._acknowledged = acknowledged or Acknowledged()
        self._known = known
        self._artifacts = artifacts
        self._seed = seed
        self._groups: list[Group] = []
        self.unconfirmed: list[Path] = []

    def to_avoid(self, library: str) -> list[frozenset[str]]:
        """The triggers of hangs and runaway memory: meeting those again only uses up the time."""
        return [
            trigger
            for group in self._groups
            if group.confirmed and group.first.runs_away and group.first.example.library == library
            for trigger in group.triggers
        ]

    def is_new(self, trial: Trial) -> bool:
        alike = [group for group in self._groups if group.explains(trial)]
        return len(alike) < _CHANCES and not any(group.confirmed for group in alike)

    def examine(self, target: str, suspect: Suspect) -> Record | None:
        """The record of a finding, unless it turns out to be an earlier one or does not repeat."""
        try:
            return self._examine(target, suspect)
        except TimeIsUp:
            self._set_aside(suspect.trial)
            raise

    def _examine(self, target: str, suspect: Suspect) -> Record | None:
        seconds = min(_MOST_MINIMISING_SECONDS, self._trials.seconds_left * _MINIMISING_SHARE)
        steps = minimise(self._trials, suspect.trial, suspect.shrinker, seconds)
        minimal = steps[-1]
        case = self._known.match(minimal)
        known = case.name if case else None
        heap = any(step.fault.heap for step in steps)
        for group in self._groups:
            same_case = known and group.known == known
            same_outcome = group.first.ending[:2] == minimal.ending[:2]  # whichever check noticed
            if group.confirmed and (group.takes(minimal) or (same_case and same_outcome)):
                group.add(minimal)
                group.sites.add(suspect.trial.fault.site)
                return None
        group = Group(minimal, known, heap, writes=any(step.fault.writes for step in steps))
        group.add(minimal)
        self._groups.append(group)
        # The smallest input may only just do harm, and not do it with the heap laid out anew.
        for at in sorted({0, len(steps) // 2, len(steps) - 1}, reverse=True):
            script = reproducer(self._trials, steps[at])
            if confirmed := self._confirm(steps[at], script):
                group.confirmed = True
                if confirmed.runs_away:  # its header must name the limit that was passed
                    script = reproducer(self._trials, confirmed)
                writes = group.writes or confirmed.fault.writes
                confirmed = replace(confirmed, fault=steps[at].fault._replace(writes=writes))
                identity = replace(minimal, fault=minimal.fault._replace(writes=writes))
                return self._save(target, confirmed, script, known, identity)
        self._set_aside(suspect.trial)
        return None

    def _save(
        self, target: str, confirmed: Trial, script: str, known: str | None, minimal: Trial
    ) -> Record:
        release = self._trials.environment.versions[minimal.example.library]
        digest = None if known else self._acknowledged.digest(minimal, release)
        return save(
            *(self._trials, self._artifacts, target, confirmed, script, known, self._seed),
            digest=digest,
            acknowledged=digest in self._acknowledged.digests,
            difference=None if known else self._known.difference(minimal),
        )

    def _confirm(self, trial: Trial, script: str) -> Trial | None:
        """Run the reproducer as it will be saved, in a new interpreter."""
        path = self._trials.folder / trial.example.file_name
        path.write_text(script)
        memory = self._trials.memory_for(trial.example)
        plain = replace(self._trials, environment=for_scripts(self._trials.environment))
        result = plain.run(Job(path, timeout=timeout_of(trial), memory=memory, native=True))
        again = self._trials.judge(trial.example, result)
        return again if again.failed and again.ending == trial.ending else None

    def _set_aside(self, trial: Trial) -> None:
        root = folder_for(self._artifacts, trial.sensitive)
        folder = root / "unconfirmed" / f"{self._seed}-{len(self.unconfirmed) + 1}"
        self.unconfirmed.append(folder / trial.example.file_name)
        write_text(self.unconfirmed[-1], reproducer(self._trials, trial))
