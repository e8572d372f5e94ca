import subprocess
import sys
from pathlib import Path

import pytest

import pixelfault


@pytest.fixture
def reduce(tmp_path, monkeypatch):
    """reduce(target) runs it in the test's folder. It gives the result, the script and the text."""
    monkeypatch.chdir(tmp_path)

    def run(target, **options):
        environment = {} if "stack" in options else {"python": sys.executable}
        results = pixelfault.reduce(target, **environment, **options)
        [result] = results
        assert results.passed == result.verified
        return result, result.reproducer and Path(result.reproducer).read_text(), results.text

    return run


@pytest.fixture
def plainly(tmp_path_factory):
    """plainly(result) runs its script with `python` in an empty folder, which must stay empty."""

    def run(result):
        folder = tmp_path_factory.mktemp("empty")
        command = ["sh", "-c", 'ulimit -c 0; exec "$@"', "sh", sys.executable, result.reproducer]
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        assert not any(folder.iterdir())
        return process

    return run
