import json
import shlex
import sys
from pathlib import Path

import pytest
from support import SEGFAULT, assert_refused, case_source, json_lines

from pixelfault.runner.native import core_limit


def test_a_failure_keeps_artifacts_and_a_command_that_repeats_it(cli, script, environment):
    path = script(f"import sys; print('out'); print('err', file=sys.stderr)\n{SEGFAULT}", "a b;.py")
    process = cli("run", path, "--json")
    (record,) = json_lines(process)
    assert process.returncode == 1
    assert (record["outcome"], record["expected"], record["signal"]) == ("crash", "ok", "SIGSEGV")
    folder = Path(record["artifacts"])
    assert json.loads((folder / "result.json").read_text()) == record
    assert "Fatal Python error: Segmentation fault" in (folder / "dump.txt").read_text()
    assert (folder / "stdout.txt").read_text() == "out\n"
    assert (folder / "stderr.txt").read_text() == "err\n"
    assert f"numpy=={environment.versions['numpy']}\n" in (folder / "versions.txt").read_text()

    (again,) = json_lines(cli(*shlex.split((folder / "command.txt").read_text())[1:], "--json"))
    assert again["frames"] == record["frames"]
    assert again["artifacts"] != record["artifacts"]


def test_native_frames_are_read_and_the_core_is_removed(cli, script, tmp_path):
    if not core_limit(tmp_path):
        pytest.skip("this system's core_pattern gives no core file, or pystack is missing")
    (record,) = json_lines(cli("run", script("import os; os.abort()"), "--json"))
    assert any("abort" in frame for frame in record["native_frames"])
    assert not list(tmp_path.glob("core*"))


def test_a_file_called_core_is_never_overwritten(cli, script):
    precious = script("mine", name="core")
    assert cli("run", script(SEGFAULT)).returncode == 1
    assert precious.read_text() == "mine"


def test_a_users_script_runs_in_their_folder(cli, script):
    script("pixels", name="input.txt")
    process = cli(
        "run", script("assert open('input.txt').read() == 'pixels'", "sub/a.py"), "--json"
    )
    assert (process.returncode, json_lines(process)[0]["artifacts"]) == (0, None)


def test_dependencies_decide_between_warm_and_cold(cli, script):
    listed, unlisted = script(case_source("pass"), "a.py"), script("pass", "b.py")
    fresh = script(case_source("pass", options="fresh = true"), "c.py")
    records = json_lines(cli("run", listed, unlisted, fresh, "--json"))
    assert [record["start"] for record in records] == ["warm", "cold", "cold"]
    assert json_lines(cli("run", listed, "--cold", "--json"))[0]["start"] == "cold"


def test_repeat_adds_its_counts(cli, script):
    (record,) = json_lines(cli("run", script("assert False"), "--repeat", 3, "--json"))
    assert (record["runs"], record["failures"]) == (3, 3)


@pytest.mark.parametrize(
    ("source", "status", "bisect_status"),
    [
        ("pass", 0, 0),
        ("assert False", 1, 1),
        ("import absent", 1, 125),
        ("import unittest; raise unittest.SkipTest", 1, 125),
    ],
)
def test_exit_status(cli, script, source, status, bisect_status):
    assert cli("run", script(source)).returncode == status
    assert cli("run", script(source), "--git-bisect").returncode == bisect_status


def test_a_scripts_text_cannot_drive_the_terminal(cli, script):
    process = cli("run", script(r"raise ValueError('\x1b[2Jgone')"))
    assert r"\x1b[2Jgone" in process.stdout
    assert "\x1b" not in process.stdout


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (["run", "torchvision/png_16bit_crsh"], ["torchvision/png_16bit_crash", "pixelfault list"]),
        (["run", "png_16bit_crash", "--stack", "2012"], ["'2012'", "stacks list"]),
        (["run", "decode_image_cuda_tensor_crash", "--stack", "no"], ["no stack 'no'"]),
        (["run", "png_16bit_crash", "--python", "/no/python"], ["/no/python", "--python"]),
        (["run", "png_16bit_crash", "--python", "/bin/true"], ["Python 3.7 or newer"]),
        (["run", "png_16bit_crash", "--with", "a=1"], ["'a=1' is not a requirement"]),
        (["run", "--stack", "2021", "--python", sys.executable], ["only one of"]),
        (["run", "--memory", "4"], ["500M or 4G"]),
        (["run", "--timeout", "-1"], ["above 0"]),
        (["run", "reported_loader_settings_guard", "--workaround"], ["has no workaround"]),
        (["list", "nothing-like-this"], ["nothing-like-this"]),
        (["stacks", "build", "lates"], ["Did you mean 'latest'?"]),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, phrases):
    process = cli(*arguments)
    assert_refused(process, *phrases)
    assert len(process.stderr.splitlines()) == 1
    assert process.stdout == ""


def test_list(cli):
    (record,) = json_lines(cli("list", "TORCHVISION/png_16bit*crash", "--json"))
    assert record["case"] == "torchvision/png_16bit_crash"
    assert record["report"].startswith("https://github.com/pytorch/vision/")
    assert (record["status"], record["outcomes"]) == ("reproduced", ["crash"])


def test_list_imports_nothing_heavy(cli):
    imported = cli("list", PYTHONPROFILEIMPORTTIME="1").stderr
    for module in ("rattler", "psutil", "hypothesis", "jinja2", "pypi_simple", "filelock", "PIL"):
        assert f" {module}\n" not in imported


def test_list_is_the_same_with_a_stale_damaged_or_unwritable_cache(cli, script, tmp_path):
    fresh = cli("list", "--json", PIXELFAULT_CACHE="/dev/null/cache").stdout
    assert fresh
    for content in ('[[], [{"case": "gone"}]]', "[["):
        script(content, name="listing.json")
        for _ in ("rewritten", "read back"):
            assert cli("list", "--json", PIXELFAULT_CACHE=str(tmp_path)).stdout == fresh
