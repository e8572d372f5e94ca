"""The probe's entry point, started by path or as a job: `__main__.py MODULE [ARGUMENT ...]`."""

import importlib
import os
import sys


def main(module: str, *arguments: str) -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    # Our module names must not shadow the script's own.
    others = [entry for entry in sys.path if os.path.realpath(entry) != here]
    sys.path[:] = [os.path.join(here, "site")]
    importlib.import_module("_pixelfault")
    sys.path[:] = others
    importlib.import_module(f"_pixelfault.probe.{module}").main(*arguments)


if __name__ == "__main__":  # multiprocessing imports this file again in a process that it spawns
    main(*sys.argv[1:])
