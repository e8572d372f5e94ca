"""Which cases a command runs."""

from collections.abc import Sequence

from pixelfault.cases.case import Case
from pixelfault.cases.corpus import find_cases, load_corpus
from pixelfault.cases.placement import suits
from pixelfault.errors import SetupError
from pixelfault.libraries import any_heavy, library_of
from pixelfault.stacks.choice import Choice
from pixelfault.stacks.named import load_stack
from pixelfault.stacks.requirements import parse_requirement


def select_cases(names: Sequence[str], choice: Choice, workaround: bool) -> list[Case]:
    """Those named, or else all that fit the chosen environment and are not heavy."""
    cases = find_cases(names) or [case for case in fitting(load_corpus(), choice) if not case.heavy]
    check_exists(choice)
    if not cases:
        raise SetupError(
            f"No case is about the libraries in {choice.label}. "
            "Name a script, or see `pixelfault list`."
        )
    usable = [case for case in cases if not workaround or case.workaround or not case.in_corpus]
    if not usable:
        raise SetupError(f"{cases[0].name} has no workaround. Run it without --workaround.")
    return usable


def check_exists(choice: Choice) -> None:
    """A mistyped place is an error even if every case would be skipped before it is opened."""
    if choice.stack:
        load_stack(choice.stack)
    elif choice.python:
        choice.open()


def fitting(cases: Sequence[Case], choice: Choice) -> list[Case]:
    """The cases that are about the libraries which the choice provides."""
    if choice.stack:
        stack = load_stack(choice.stack)
        return [case for case in cases if suits(case, stack)]
    if choice.python:
        environment = choice.open()
        return [case for case in cases if case.can_run_on(environment)]
    libraries = {library_of(parse_requirement(text).name) for text in choice.requirements}
    about = [case for case in cases if not choice or case.library in libraries]
    if not choice or any_heavy(libraries):
        return about
    # Asking for one OpenCV release must not download torch for a case that uses both.
    return [case for case in about if not any_heavy(one.name for one in case.dependencies)]
