"""Real builds of a small stack, in a cache of the tests' own."""

import subprocess
import sys
from dataclasses import replace

import pytest
from support import eventually, json_lines

from pixelfault.errors import BuildError
from pixelfault.stacks.build import build
from pixelfault.stacks.cache import Slot
from pixelfault.stacks.stack import Stack

SMALL = Stack("small", "3.7", 2**20, wheels=("six==1.16.0",), imports=("six",), named=True)
BUILD = (
    "from pixelfault.stacks.build import build; from pixelfault.stacks.stack import Stack; "
    "print(build({!r}).versions['six'])"
)


@pytest.fixture(autouse=True)
def cache(monkeypatch, cli_variables):
    monkeypatch.setenv("PIXELFAULT_CACHE", cli_variables["PIXELFAULT_CACHE"])


def start_building(stack):
    command = [sys.executable, "-c", BUILD.format(stack)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_too_little_disk_is_refused_before_any_download():
    with pytest.raises(BuildError, match=r"is free\. Run `pixelfault stacks prune`"):
        build(replace(SMALL, name="vast", size=2**60))


@pytest.mark.network
def test_two_builds_at_once_build_once():
    stack = replace(SMALL, name="contested")
    outputs = [builder.communicate() for builder in [start_building(stack), start_building(stack)]]
    assert [stdout for stdout, _ in outputs] == ["1.16.0\n"] * 2
    assert sum("contested: ready" in stderr for _, stderr in outputs) == 1


@pytest.mark.network
def test_a_killed_build_is_repaired():
    slow_import = "six; import time; time.sleep(600)"
    stack = replace(SMALL, name="killed")
    with start_building(replace(stack, imports=(slow_import,))) as builder:
        eventually(Slot.of(stack).python.exists, seconds=300)
        builder.kill()
    assert not Slot.of(stack).holds(stack)
    assert build(stack).versions["six"] == "1.16.0"


@pytest.mark.network
def test_a_changed_stack_is_rebuilt_and_a_failed_one_is_absent():
    assert build(SMALL).versions["six"] == "1.16.0"
    assert build(replace(SMALL, wheels=("six==1.15.0",))).versions["six"] == "1.15.0"
    unimportable = replace(SMALL, wheels=())
    with pytest.raises(BuildError, match="No module named 'six'"):
        build(unimportable)
    assert not Slot.of(unimportable).folder.exists()


@pytest.mark.network
def test_the_probe_runs_on_python_3_7(cli, script):
    path = script("import os, sys, six; assert sys.version_info < (3, 8); os.abort()")
    (record,) = json_lines(
        cli("run", path, "--with", "six==1.16.0", "--with", "python==3.7", "--json")
    )
    assert (record["outcome"], record["frames"]) == ("crash", ["script.py:<module>"])


@pytest.mark.network
def test_an_environment_that_cannot_be_built_is_broken(cli, script):
    process = cli("run", script("pass"), "--with", "six==0.0.1", "--json")
    assert (process.returncode, json_lines(process)[0]["outcome"]) == (1, "broken")
