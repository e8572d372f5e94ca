"""Bringing samples within a loader's reach."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pixelfault.samples.sample import Fault, Sample

Handle = str | dict[str, Any]
"""A handle is JSON, which `probe.samples.opening.opened` turns into a path."""


class Stage:
    """A stage holds one batch of samples at a time, in a scratch folder. It serves one thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def handle(self, sample: Sample) -> Handle:
        """Return what the probe needs to open a sample."""
        assert isinstance(sample, str)
        return sample

    def replace(self, samples: Sequence[Sample]) -> dict[Sample, Fault]:
        """Stage these in place of the last batch. Return those that cannot be read, with why."""
        return {}

    def close(self) -> None:
        """Close the containers that it has open."""
