"""`pixelfault fuzz`: search for new failures, and turn each distinct one into a script."""

import importlib.util
import sys

from pixelfault.paths import data_dir


def _load_fuzzers() -> None:
    """`fuzzers/` ships as data, to be run by any interpreter. Its format models serve us too."""
    spec = importlib.util.spec_from_file_location("fuzzers", data_dir("fuzzers") / "__init__.py")
    assert spec is not None
    sys.modules["fuzzers"] = importlib.util.module_from_spec(spec)


_load_fuzzers()
