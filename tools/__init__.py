"""Upkeep of this repository. Not part of the wheel."""
