"""Giving disk space back."""

import re
import shutil
from collections.abc import Sequence

from pixelfault.paths import cache_dir
from pixelfault.stacks.cache import Slot, shared_downloads, slots
from pixelfault.stacks.named import load_stack, named_stacks
from pixelfault.terminal import say


def prune(names: Sequence[str] = (), everything: bool = False) -> int:
    """Return about how many bytes were freed."""
    before = Slot(cache_dir()).disk_usage()
    if names:
        doomed = [slot for name in names for slot in _slots_called(name)]
    else:
        current = [Slot.of(stack) for stack in named_stacks() if Slot.of(stack).holds(stack)]
        doomed = [slot for slot in slots() if everything or slot not in current]
    for slot in doomed:
        if slot.folder.exists():
            say(f"removing {slot.folder.name}")
            slot.remove()
    if not names:
        for folder in (shared_downloads(), cache_dir() / "conda-index"):
            shutil.rmtree(folder, ignore_errors=True)
    return max(0, before - Slot(cache_dir()).disk_usage())


def _slots_called(name: str) -> list[Slot]:
    """Those made for `--with`, whose folders end in a fingerprint, or else the named stack's."""
    pattern = re.compile(re.escape(name) + "-[0-9a-f]{12}")
    made = [slot for slot in slots() if pattern.fullmatch(slot.folder.name)]
    return made or [Slot.of(load_stack(name))]
