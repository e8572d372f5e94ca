"""What the stacks of a run that made no progress say about why."""

import re
from collections.abc import Sequence

from pixelfault.cases.outcome import Outcome
from pixelfault.diagnosis.diagnosis import Cause, Diagnosis
from pixelfault.dumps.failure import Failure, Place
from pixelfault.dumps.frames import Origin

_WAITS_IN = re.compile(r"threading|multiprocessing|queue|logging|selectors|importlib")
_WAIT = re.compile(r"_?(?:acquire|wait\w*|select|poll|recv|join|get|shutdown)|__enter__")
_NATIVE_WAIT = re.compile(r"futex|lll_lock|pthread_(?:cond|mutex|join)|sem_wait|gomp_\w*wait")
_LOADER = re.compile(r"torch[/\\]utils[/\\]data[/\\]")
_WATCH = (
    "`pixelfault watch --hang-after 60 -- COMMAND` names the sample, and tells a blocked worker "
    "from a busy one."
)
_FORK = (
    "A lock or thread pool that was in use at the fork stays locked in the worker: "
    "`multiprocessing_context='spawn'` starts workers without it."
)


def is_stall(stack: Failure) -> bool:
    """A stack that lacks its heading is of a living process if it ends in a wait."""
    return stack.kind is Outcome.HANG or (stack.unsure and _is_blocked(stack))


def diagnose_stall(stacks: Sequence[Failure]) -> Diagnosis:
    """A stack cannot show whether its process uses CPU, so only a known wait counts as blocked."""
    stacks = [one for one in stacks if one.located]
    loading = [one for one in stacks if _is_loading(one) and not _waits_for_loader(one)]
    if blocked := list(filter(_is_blocked, loading)):
        summary = "Loading a sample waits for a lock or a thread that most likely never comes free."
        return Diagnosis(Cause.DEADLOCK, summary, _evidence(blocked), (_FORK, _WATCH))
    if loading:
        summary = (
            "A sample was being loaded; a stack cannot tell if it is blocked, looping or slow."
        )
        return Diagnosis(Cause.UNKNOWN, summary, _evidence(loading), (_WATCH,))
    if stacks and all(_is_blocked(one) or _waits_for_loader(one) for one in stacks):
        summary = (
            "Every process that the log shows is waiting: if the run had stopped making progress, "
            "that is most likely a deadlock."
        )
        return Diagnosis(Cause.DEADLOCK, summary, _evidence(stacks), (_WATCH, _FORK))
    summary = "The log shows where the run was, but not whether it was stuck."
    return Diagnosis(Cause.UNKNOWN, summary, _evidence(stacks), (_WATCH,))


def _is_blocked(stack: Failure) -> bool:
    if stack.native_stack:
        return any(_NATIVE_WAIT.search(str(frame)) for frame in stack.native_stack[:4])
    return any(
        _is_standard(place) and _WAITS_IN.search(place.path) and _WAIT.fullmatch(place.function)
        for place in stack.places[:1]
    )


def _is_standard(place: Place) -> bool:
    return any(frame.origin is Origin.STANDARD for frame in place.frames)


def _is_loading(stack: Failure) -> bool:
    return stack.in_worker or any(place.function == "__getitem__" for place in stack.places)


def _waits_for_loader(stack: Failure) -> bool:
    """The main process waits for a batch, or an idle worker for its next indices."""
    own = next((place for place in stack.places if not _is_standard(place)), None)
    return bool(own and own is not stack.places[0] and _LOADER.search(own.path))


def _evidence(stacks: Sequence[Failure]) -> tuple[str, ...]:
    lines = []
    for stack in stacks:
        who = "a worker" if stack.in_worker else "a process"
        own = (place for place in stack.places if not _is_standard(place))
        places = dict.fromkeys([*stack.places[:1], *list(own)[:1]])
        lines.append(f"{who} is at {' < '.join(map(str, places or stack.native[:2]))}")
    return tuple(dict.fromkeys(lines))
