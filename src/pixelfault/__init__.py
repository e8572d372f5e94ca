"""The reference crash suite for ML image loading."""

from pixelfault import moved  # noqa: F401 (importing it makes old names work)
