"""Run actionlint and shellcheck from conda-forge: actionlint's wheel downloads it as it builds."""

import os
import subprocess
import sys

from pixelfault.stacks.build import ensure_built
from pixelfault.stacks.stack import Stack
from pixelfault.units import MIB

LINTERS = Stack(
    "actionlint", "3.11", 400 * MIB, conda=("python 3.11.*", "actionlint", "shellcheck")
)

if __name__ == "__main__":
    path = f"{ensure_built(LINTERS).prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
    sys.exit(subprocess.call(["actionlint"], env={**os.environ, "PATH": path}))
