"""A failure in plain words: what is the matter with the file, then what the library said."""

import re
from typing import TYPE_CHECKING

from pixelfault.scan.damage import UNREADABLE, damage_in
from pixelfault.scan.finding import FAILED, HEALTHY, Finding
from pixelfault.scan.messages import one_line
from pixelfault.scan.settings import Item

if TYPE_CHECKING:
    from pixelfault.runner.job import Result
    from pixelfault.scan.loader_process import Fields

_CAUSE_LENGTH = 100
_DETAIL_LENGTH = 400
_HEAP_DAMAGE = re.compile(
    r"^((free|malloc|realloc|munmap_chunk|malloc_consolidate)(\(\))?: |corrupted |double free)",
    re.MULTILINE,
)
# These come from outside the process, or from storage that fails under a mapped file.
_MACHINES_SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT", "SIGXCPU", "SIGBUS")


def of_logged(item: Item, fields: "Fields", read_bytes: bool = True) -> Finding:
    if not fields:
        return HEALTHY
    outcome = fields["outcome"]
    said = (fields.get("message"), fields.get("complaint"))
    texts = [one_line(text, item) for text in said if text is not None]
    lasting = outcome not in ("broken", "skip") and not fields.get("system")
    cause = fields.get("cause") or (lasting and read_bytes and _damage(item, outcome)) or ""
    lasting = lasting and not cause.startswith(UNREADABLE)
    return _finding(outcome, cause, texts)._replace(lasting=lasting)


def of_death(item: Item, death: "Result", when: str) -> Finding:
    """A hang does not last, since storage can stall."""
    outcome = death.outcome.value
    texts = [death.detail.replace("the script", "the process") + when]
    if _HEAP_DAMAGE.search(death.stderr):
        texts.append("the heap was damaged")
    return _finding(outcome, _damage(item, outcome) or "", texts)._replace(
        signal=death.signal,
        frames="\n".join(frame for frame in death.frames if not _is_ours(frame)),
        lasting=outcome in FAILED and outcome != "hang" and death.signal not in _MACHINES_SIGNALS,
    )


def _is_ours(frame: str) -> bool:
    return frame.startswith("pixelfault/libraries/")


def _damage(item: Item, outcome: str) -> str | None:
    return damage_in(item, outcome) if isinstance(item, str) else None


def _finding(outcome: str, cause: str, texts: list[str]) -> Finding:
    said = "; ".join(texts)
    detail = f"{cause}: {said}" if cause else said
    # Sizes and offsets differ from file to file, and would give each a group of its own.
    general = said if outcome in ("hang", "memory") else re.sub(r"\b(0x\w+|\d+)\b", "N", said)
    return Finding(outcome, cause or general[:_CAUSE_LENGTH], detail[:_DETAIL_LENGTH])
