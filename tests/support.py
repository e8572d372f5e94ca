"""Small helpers for tests: `from support import ...`."""

import json
import shutil
import subprocess
import time

import psutil
import pytest

SEGFAULT = "import ctypes; ctypes.string_at(0)"


def json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def assert_refused(process, *phrases):
    """Exit 2, with one message that holds each phrase, and no traceback."""
    assert process.returncode == 2, process.stdout + process.stderr
    assert "Traceback" not in process.stderr
    for phrase in phrases:
        assert phrase in process.stderr


def running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def case_source(body, expect="", options=""):
    """A script that depends on Pillow, with these header options and one expect entry."""
    toml = f'dependencies = ["pillow"]\n[tool.pixelfault]\n{options}'
    if expect:
        toml += f"\n[[tool.pixelfault.expect]]\n{expect}"
    header = "".join(f"# {line}\n" for line in toml.splitlines())
    return f"# /// script\n{header}# ///\n{body}\n"


def in_private_mounts(setup, *command, **options):
    """Run shell lines and then the command, as one process, where no other sees their mounts."""
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "true"]):
        pytest.skip("this system allows no private mount namespace")
    words = ["unshare", "-rm", "sh", "-ec", f'{setup}; exec "$@"', "sh", *map(str, command)]
    return subprocess.run(words, capture_output=True, text=True, timeout=600, **options)
