import json
import os
import select
import subprocess
import sys

import pytest


class Watched:
    """A running `pixelfault watch`, in a process group of its own."""

    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def line(self, stream="stdout"):
        pipe = getattr(self.process, stream)
        assert select.select([pipe], [], [], 60)[0], "it said nothing"
        return pipe.readline().decode()

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=60)
        return self.process.returncode, stdout.decode(), stderr.decode()


@pytest.fixture
def start(tmp_path, cli_variables):
    """start(*command) runs it under `watch`, and returns at once."""
    started = []

    def run(*command, flags=(), **options):
        process = subprocess.Popen(
            [sys.executable, "-m", "pixelfault", "watch", *flags, "--", *map(str, command)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            cwd=tmp_path,
            env={**cli_variables, "TMPDIR": str(tmp_path), "PYTHONUNBUFFERED": "1"},
            process_group=0,
            **options,
        )
        started.append(process)
        return Watched(process)

    yield run
    for process in started:
        with process:
            if process.poll() is None:
                os.killpg(process.pid, 9)


@pytest.fixture
def kept(tmp_path):
    """kept() gives the dumps in the artifacts folder, by file name."""
    return lambda: {path.name: path.read_text() for path in tmp_path.glob("artifacts/*/*.txt")}


@pytest.fixture
def diagnosis(tmp_path):
    """diagnosis() gives the one `diagnosis.json` that was written."""

    def read():
        [path] = tmp_path.glob("artifacts/*/diagnosis.json")
        return json.loads(path.read_text())

    return read
