"""NumPy, which is not under test, but comes with nearly every library that is."""

from .library import Library

LIBRARY = Library("numpy", packages=("numpy",), module="numpy", megabytes=70, under_test=False)
