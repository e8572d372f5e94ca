"""Small helpers for tests: `from support import ...`."""

import json
import time

import psutil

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
