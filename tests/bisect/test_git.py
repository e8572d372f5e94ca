"""`git bisect run`, with the step script that docs/bisect.md gives."""

import os
import subprocess
import sys

from support import SEGFAULT

STEP = """
"$PYTHON" build.py || exit 125
PYTHONPATH=build exec "$PYTHON" -m pixelfault run ../bug.py --python "$PYTHON" --git-bisect
"""
BUILD = """
import py_compile
py_compile.compile("source/demo.py", "build/demo.pyc", doraise=True)
"""
OK = "def load(): pass"
CRASH = f"def load():\n    {SEGFAULT}"
NO_BUILD = "def load(:"
NO_IMPORT = "import missing_module"


def test_git_finds_the_commit_past_ones_that_do_not_build_or_import(
    script, tmp_path, cli_variables
):
    script("import demo\ndemo.load()\n", "bug.py")
    script(STEP, "step.sh")
    checkout = script(BUILD, "checkout/build.py").parent
    variables = {name: value for name, value in cli_variables.items() if "GIT_" not in name}
    variables.update(PYTHON=sys.executable, GIT_CONFIG_GLOBAL=os.devnull, LC_ALL="C")

    def git(*words):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words]
        return subprocess.run(
            command, cwd=checkout, env=variables, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    # Taking either broken commit for a bad one would put the blame too early.
    for number, source in enumerate([OK, OK, NO_IMPORT, NO_IMPORT, NO_BUILD, OK, CRASH, CRASH]):
        script(f"{source}\n# {number}", "checkout/source/demo.py")
        git("add", ".")
        git("commit", "-m", f"change {number}")
    git("bisect", "start", "HEAD", "HEAD~7")
    git("bisect", "run", "sh", "../step.sh")
    assert git("log", "-1", "--format=%s", "refs/bisect/bad").strip() == "change 6"
    log = git("bisect", "log").splitlines()
    skipped = {line.split()[-1] for line in log if line.startswith("# skip")}
    assert skipped & {"2", "3"}
    assert skipped <= {"2", "3", "4"}
