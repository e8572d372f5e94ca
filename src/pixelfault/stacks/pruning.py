"""Giving disk space back."""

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
        doomed = [Slot.of(load_stack(name)) for name in names]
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
