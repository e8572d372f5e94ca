"""The probe's entry point, started by path: `python __main__.py MODE [ARGUMENT ...]`."""

import importlib
import os
import sys
import types


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    # Our module names must not shadow the script's own.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    package = types.ModuleType("_pixelfault_probe")
    package.__path__ = [here]
    sys.modules.setdefault(package.__name__, package)
    importlib.import_module("_pixelfault_probe." + sys.argv[1]).main(*sys.argv[2:])


main()
