import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import SEGFAULT, assert_refused, case_source, in_private_mounts, json_lines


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


def test_native_frames_come_with_no_core_wherever_the_script_goes(cli, script, tmp_path):
    precious = script("mine", name="data/core")
    path = script("""
        import os, resource
        assert resource.getrlimit(resource.RLIMIT_CORE)[0] <= 1
        os.chdir("data")
        os.abort()
    """)
    (record,) = json_lines(cli("run", path, "--json"))
    assert record["native_frames"][0] == "abort"
    assert "abort" in Path(record["artifacts"], "native.txt").read_text()
    assert list(tmp_path.rglob("core*")) == [precious]
    assert precious.read_text() == "mine"


def test_a_core_that_another_program_leaves_meanwhile_stays(cli, script, tmp_path):
    core = b"\x7fELF" + bytes(12) + b"\x04\x00"
    cli("run", script(f"open('core', 'wb').write({core!r})\n{SEGFAULT}"))
    assert (tmp_path / "core").read_bytes() == core


def test_a_users_script_runs_in_their_folder(cli, script):
    script("pixels", name="input.txt")
    process = cli(
        "run", script("assert open('input.txt').read() == 'pixels'", "sub/a.py"), "--json"
    )
    assert (process.returncode, json_lines(process)[0]["artifacts"]) == (0, None)


@pytest.mark.parametrize("repeat", [1, 3])
@pytest.mark.parametrize(
    "body",
    [
        "import PIL.Image, ctypes\n"
        "class Last:\n    def __del__(self, read=ctypes.string_at): read(0)\n"
        "PIL.Image.kept = Last()",
        "import os\nos.environ['PILLOW_BLOCKS_MAX'] = '7'\nfrom PIL import Image\n"
        "if Image.core.get_blocks_max() == 7: os.abort()",
    ],
    ids=["at shutdown", "by a variable set before the import"],
)
def test_a_users_script_crashes_as_under_plain_python(cli, script, body, repeat):
    path = script(case_source(body))
    assert subprocess.run([sys.executable, path]).returncode < 0
    (record,) = json_lines(cli("run", path, "--repeat", repeat, "--json"))
    assert (record["outcome"], record["failures"]) == ("crash", repeat)


def test_outliving_a_worker_is_no_plain_ok(cli, script):
    process = cli("run", script(f"import os\nif not os.fork(): {SEGFAULT}\nos.wait()"))
    assert process.returncode == 1
    assert "ok (but a worker died of SIGSEGV)" in process.stdout


@pytest.mark.parametrize(
    ("shell", "status", "said"),
    [
        ('"$@" 2>&-', 0, ""),
        ('"$@" <&- >&-', 0, ""),
        ('"$@" 2>/dev/full', 0, ""),
        ('"$@" >/dev/full', 2, "No space left on device"),
        ('ulimit -f 200; "$@"', 0, ""),
        ('LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0 "$@"', 0, ""),
    ],
)
def test_unusual_streams_and_limits(script, tmp_path, cli_variables, shell, status, said):
    command = [sys.executable, "-m", "pixelfault", "run", script("print(1)", "café.py"), "--json"]
    process = subprocess.run(
        ["sh", "-c", shell, "sh", *command],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=cli_variables,
    )
    assert (process.returncode, "Traceback" in process.stderr) == (status, False)
    assert said in process.stderr
    assert [record["outcome"] for record in json_lines(process)] in ([], ["ok"])


def test_in_a_read_only_folder_artifacts_go_to_the_cache(script, tmp_path, cli_variables):
    command = [sys.executable, "-m", "pixelfault", "run", script(SEGFAULT), "--json"]
    setup = f"mkdir {tmp_path}/ro; mount -t tmpfs -o ro none {tmp_path}/ro; cd {tmp_path}/ro"
    (record,) = json_lines(in_private_mounts(setup, *command, env=cli_variables))
    assert record["artifacts"].startswith(cli_variables["PIXELFAULT_CACHE"])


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


def test_a_users_script_starts_warm_only_if_it_asks(cli, script):
    paths = [
        script(case_source("", options=one), f"{len(one)}.py") for one in ("", "fresh = false")
    ]
    assert [record["start"] for record in json_lines(cli("run", *paths, "--json"))] == [
        "cold",
        "warm",
    ]


def test_a_script_for_another_python_is_not_run(cli, script):
    process = cli("run", script(f'# /// script\n# requires-python = "<3.9"\n# ///\n{SEGFAULT}'))
    assert process.returncode == 1
    assert "skip, not judged: its requires-python is <3.9, and this Python is 3." in process.stdout
