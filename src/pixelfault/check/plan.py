"""Which cases to run in an environment, and why any other that concerns it is left out."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from pixelfault.cases.case import Case
from pixelfault.errors import SetupError
from pixelfault.runner.judge import lacking_hardware
from pixelfault.stacks.environment import Environment, has_cuda
from pixelfault.stacks.libraries import UNDER_TEST, satisfied


@dataclass
class Plan:
    to_run: list[Case] = field(default_factory=list)
    left_out: list[tuple[Case, str]] = field(default_factory=list)


def plan(
    cases: Sequence[Case], environment: Environment, ignored: Collection[str], everything: bool
) -> Plan:
    if not any(library in environment.versions for library in UNDER_TEST):
        raise SetupError(
            f"{environment.python} has none of Pillow, OpenCV, torch, torchvision, torchcodec and "
            "ffcv. Activate your training environment, or give --python its interpreter."
        )
    result = Plan()
    for case in cases:
        if case.library not in environment.versions or not case.outcomes:
            continue  # about another library, or a guard
        why = "ignored" if case.name in ignored else _obstacle(case, environment, everything)
        result.left_out.append((case, why)) if why else result.to_run.append(case)
    return result


def _obstacle(case: Case, environment: Environment, everything: bool) -> str | None:
    missing = [str(one) for one in case.dependencies if not satisfied(one, environment.versions)]
    if missing:
        return f"needs {', '.join(missing)}"
    if lacking := lacking_hardware(case):
        return lacking
    if everything:
        return None
    if case.heavy:
        return "needs over 4 GB or a minute; --all runs it"
    slow = case.fresh or case.rate or case.library == "ffcv"  # ffcv compiles every pipeline
    expectation = case.expectation(environment, case.uses_cuda and has_cuda())
    if slow and expectation.known and not expectation.failures:
        return "slow, and on record as ok in this release; --all runs it"
    return None
