"""Become plain `python SCRIPT`, with nothing of ours loaded. The probe still clears up after it."""

import os
import sys

from .. import dumping


def main(script: str) -> None:
    variables = dict(os.environ)
    del variables[dumping.FOLDER_VARIABLE]
    inherited = variables.pop("PYTHONPATH").partition(os.pathsep)[2]
    variables.update({"PYTHONPATH": inherited} if inherited else {})
    os.execve(sys.executable, [sys.executable, script], variables)
