"""Where a case runs when the user does not say."""

import functools

from pixelfault.cases.case import Case
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.named import named_stacks
from pixelfault.stacks.stack import Stack


@functools.cache
def _stacks() -> list[Stack]:
    """The suite's own first, since those are the most likely to be built; then the lightest."""
    return sorted(named_stacks(), key=lambda stack: stack.suite != "always")


def suits(case: Case, stack: Stack) -> bool:
    return case.library in stack.covers and case.can_run_on(stack)


def home_of(case: Case) -> Choice:
    """Where a corpus case is recorded to fail. Any other script runs in the active environment."""
    if not case.in_corpus:
        return Choice()
    if case.home:
        return Choice.named(case.home)
    fitting = [stack for stack in _stacks() if suits(case, stack)]
    failing = [stack for stack in fitting if case.expectation(stack, case.needs_cuda).failures]
    best = next(iter(failing + fitting), None)
    return Choice(stack=best.name) if best else Choice(requirements=tuple(case.requirements))


def suite_places(case: Case, cuda: bool) -> list[Choice]:
    """Each stack of the suite on which the record says what to expect, and the case's home.

    A home that would cost gigabytes more is left to the matrix.
    """
    home = home_of(case)
    elsewhere = {stack.name for stack in _stacks() if stack.suite != "always"}
    places = [home] if case.needs_cuda or home.stack not in elsewhere else []
    if case.outcomes and (cuda or not case.needs_cuda):
        places += [
            Choice(stack=stack.name)
            for stack in _stacks()
            if (stack.suite == "always" or (stack.suite == "cuda" and cuda and case.needs_cuda))
            and suits(case, stack)
            and case.expectation(stack, cuda).known
        ]
    return list(dict.fromkeys(places))


def weight(place: Choice) -> int:
    """Bytes on disk; nothing for a single release, which builds in seconds."""
    return next((stack.size for stack in _stacks() if stack.name == place.stack), 0)
