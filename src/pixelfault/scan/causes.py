"""A failure in plain words: what is the matter with the file, then what the library said."""

import re

from pixelfault.runner.job import Result
from pixelfault.scan.damage import damage_in
from pixelfault.scan.finding import FAILED, Finding
from pixelfault.scan.lane import Fields
from pixelfault.scan.plan import Item

_HEALTHY = Finding()
_CAUSE_LENGTH = 100
_DETAIL_LENGTH = 400
_HEAP_DAMAGE = re.compile(
    r"^((free|malloc|realloc|munmap_chunk|malloc_consolidate)(\(\))?: |corrupted |double free)",
    re.MULTILINE,
)
_OPEN_FILE = re.compile(r"<_io\.\w+ name=.*>")
_OPENCV_LOG_PREFIX = re.compile(r"^\[ ?[A-Z]+:[\d@.]+\] ")


def of_logged(item: Item, fields: Fields) -> Finding:
    if not fields:
        return _HEALTHY
    outcome = fields["outcome"]
    texts = [_one_line(fields[name], item) for name in ("message", "complaint") if name in fields]
    lasting = outcome not in ("broken", "skip") and not fields.get("system")
    cause = fields.get("cause") or (lasting and _damage(item, outcome))
    return _finding(outcome, cause or "", texts)._replace(lasting=lasting)


def of_death(item: Item, death: Result, when: str) -> Finding:
    outcome = death.outcome.value
    texts = [death.detail.replace("the script", "the process") + when]
    if _HEAP_DAMAGE.search(death.stderr):
        texts.append("the heap was damaged")
    return _finding(outcome, _damage(item, outcome) or "", texts)._replace(
        signal=death.signal,
        frames="\n".join(frame for frame in death.frames if not _is_ours(frame)),
        lasting=outcome in FAILED and death.signal != "SIGKILL",
    )


def _is_ours(frame: str) -> bool:
    return frame.startswith(("_pixelfault_scan/", "run_batch.py:"))


def _damage(item: Item, outcome: str) -> str | None:
    return damage_in(item, outcome) if isinstance(item, str) else None


def _finding(outcome: str, cause: str, texts: list[str]) -> Finding:
    said = "; ".join(texts)
    detail = f"{cause}: {said}" if cause else said
    # Sizes and offsets differ from file to file, and would give each a group of its own.
    general = said if outcome in ("hang", "memory") else re.sub(r"\b(0x\w+|\d+)\b", "N", said)
    return Finding(outcome, cause or general[:_CAUSE_LENGTH], detail[:_DETAIL_LENGTH])


def _one_line(text: str, item: Item) -> str:
    text = _OPEN_FILE.sub("FILE", _OPENCV_LOG_PREFIX.sub("", text))
    if isinstance(item, str):
        text = text.replace(repr(item), "FILE").replace(item, "FILE")
    return " ".join(text.split())
