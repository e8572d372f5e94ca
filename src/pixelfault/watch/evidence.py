"""The sentences and fields that every kind of diagnosis takes from a record or a stack."""

import re
from dataclasses import replace

from pixelfault.diagnosis.diagnosis import Cause, Diagnosis
from pixelfault.dumps.failure import Place
from pixelfault.dumps.frames import Origin
from pixelfault.dumps.log import failures_in
from pixelfault.watch.processes import Process
from pixelfault.watch.records import Phase, Spot

_DECODERS = re.compile(
    r"cv2\.im(?:read|decode)|PIL\.Image\.open|PIL\.\w+(?:ImagePlugin|File)\."
    r"|torchvision\.io\.(?:read|decode)_|torchcodec\.decoders\."
)


def is_decoder(call: str | None) -> bool:
    return bool(call and _DECODERS.match(call))


def with_sample(diagnosis: Diagnosis, process: Process, spot: Spot | None = None) -> Diagnosis:
    """Outside a sample, the file opened last counts only if a decoder is at work."""
    record = process.record
    spot = spot or record.notes.at_fault
    call = spot.call or record.call or diagnosis.call
    path = record.path if record.is_loading or is_decoder(call) else None
    return replace(diagnosis, index=record.index, path=spot.pillow_file or path, call=call)


def restated(observed: Diagnosis, cause: Cause, summary: str, *advice: str) -> Diagnosis:
    """Give what was observed a cause. Its summary becomes the first of the evidence."""
    evidence = (observed.summary, *observed.evidence)
    return replace(observed, cause=cause, summary=summary, evidence=evidence, advice=advice)


def as_logged(observed: Diagnosis, logged: Diagnosis) -> Diagnosis:
    """Take the cause that the text of a traceback or dump shows, if it shows one."""
    if logged.cause is Cause.UNKNOWN:
        return observed
    advice = (line for line in logged.advice if "pixelfault watch" not in line)
    found = restated(observed, logged.cause, logged.summary, *advice)
    return replace(found, path=observed.path or logged.path)


def sample_name(process: Process, index: int | None, key: str) -> str:
    notes = process.record.notes
    if index is None:
        return f"sample {key} of {notes.dataset}"
    if notes.is_stream:
        return f"the item at position {index} of its stream from {notes.dataset}"
    return f"sample {index} of {notes.dataset}"


def activity(process: Process) -> str:
    """Return what it was doing, to follow a verb: ` while loading sample 7 of Masks`."""
    record = process.record
    match record.phase:
        case Phase.SAMPLE:
            return f" while loading {sample_name(process, record.index, record.key)}"
        case Phase.BATCH if record.notes.is_stream:
            return f" while collating a batch of {record.notes.dataset}"
        case Phase.BATCH:
            return f" while on the batch {record.key} of {record.notes.dataset} as a whole"
        case Phase.STARTING:
            return " while starting as a DataLoader worker"
    return ""


def where(text: str) -> str | None:
    """Return the innermost place of one process's stack, and the nearest in the program's code."""
    # A traceback's causes come before it.
    stacks = [failure.places for failure in failures_in(text) if failure.places]
    places = [place for place in stacks[-1] if place.frames] if stacks else []
    if not places:
        return None
    own = next((one for one in places if one.frames[0].origin is Origin.SCRIPT), places[0])
    innermost = _shortened(places[0])
    return f"at {innermost}" if own == places[0] else f"at {innermost}, from {own}"


def _shortened(place: Place) -> Place:
    frame = place.frames[0]
    return place if frame.origin is Origin.SCRIPT else place._replace(path=frame.file)


def sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def given(*lines: str | None) -> tuple[str, ...]:
    return tuple(filter(None, lines))
