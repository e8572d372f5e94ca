"""A failure's identity, shared by case matching, fuzz de-duplication and `explain`."""

from collections.abc import Sequence
from dataclasses import dataclass

from pixelfault.dumps.frames import Frame, Origin

MAX_FRAMES = 3


@dataclass(frozen=True)
class Evidence:
    """What one failure showed."""

    frames: tuple[Frame, ...] = ()
    """The failing thread's, innermost first."""
    exception: str | None = None
    text: str = ""
    """The exception's message; for a crash or a hang, what was printed."""
    native: tuple[str, ...] = ()
    faulted: bool = False
    """A signal stopped the thread, so its innermost frame is where the fault is."""


@dataclass(frozen=True)
class Signature:
    frames: tuple[str, ...] = ()
    exception: str | None = None
    message: str | None = None
    native: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.frames or self.exception or self.message or self.native)

    def __str__(self) -> str:
        parts = (" < ".join(self.frames + self.native), self.exception, self.message)
        return ", ".join(filter(None, parts))

    @classmethod
    def of(cls, evidence: Evidence) -> "Signature":
        """The exception's type, and the innermost library frames or else the script's own."""
        own = [frame for frame in evidence.frames if frame.origin is not Origin.STANDARD]
        library = [frame for frame in own if frame.origin is Origin.LIBRARY]
        if evidence.faulted and own[:1] != library[:1]:
            library = own[:1]  # the script called native code directly, as it does with OpenCV
        return cls(tuple(map(str, library[:MAX_FRAMES] or own[:1])), evidence.exception)

    def matches(self, evidence: Evidence) -> bool:
        """Every part that is set must agree. An empty signature matches nothing."""
        return (
            bool(self)
            and self._frames_match(evidence)
            and self.exception in (None, evidence.exception)
            and (self.message or "") in evidence.text
            and _in_order(self.native, evidence.native)
        )

    def _frames_match(self, evidence: Evidence) -> bool:
        if not self.frames:
            return True
        names = [str(frame) for frame in evidence.frames]
        if not _in_order(self.frames, names):
            return False
        deeper = evidence.frames[: names.index(self.frames[0])]
        return not evidence.faulted or all(frame.origin is Origin.STANDARD for frame in deeper)


def _in_order(wanted: Sequence[str], found: Sequence[str]) -> bool:
    remaining = iter(found)
    return all(item in remaining for item in wanted)
