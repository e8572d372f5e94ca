import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pixelfault.dumps.native import NativeFrame, native_frames, with_symbols

ROOT = Path(__file__).parents[2]
SOURCE = """
#include <cstdlib>
namespace codec { namespace {
template <class T> void store(T *where) { *where = 1; }
} }
extern "C" void write_wildly() { codec::store((int *)0x10000000); }
extern "C" void give_up() { abort(); }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    path = tmp_path_factory.mktemp("native") / "libcodec.so"
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", path]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    return path


def dump_of(library, function, faulthandler_first=False):
    steps = ["faulthandler.enable()", "install(2)"][:: -1 if faulthandler_first else 1]
    code = [
        "import ctypes, faulthandler, resource",
        "from fuzzers.backtrace import install",
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))",
        *steps,
        f"ctypes.CDLL({str(library)!r}).{function}()",
    ]
    command = [sys.executable, "-c", "\n".join(code)]
    return subprocess.run(command, capture_output=True, text=True, cwd=ROOT).stderr


@pytest.mark.parametrize("faulthandler_first", [False, True])
def test_a_fault_is_named_from_the_librarys_symbol_table(library, faulthandler_first):
    frames = native_frames(with_symbols(dump_of(library, "write_wildly", faulthandler_first)))
    assert frames[:2] == (
        NativeFrame("libcodec.so", "codec::store"),
        NativeFrame("libcodec.so", "write_wildly"),
    )


def test_an_abort_starts_at_abort(library):
    frames = native_frames(with_symbols(dump_of(library, "give_up")))
    assert list(map(str, frames[:2])) == ["abort", "give_up"]


@pytest.mark.parametrize("fate", ["stripped", "absent", "not a library"])
def test_a_frame_with_no_name_is_its_library_and_offset(library, tmp_path, fate):
    copy = Path(shutil.copy(library, tmp_path))
    subprocess.run(["strip", copy], check=True)
    text = dump_of(copy, "write_wildly")
    if fate == "absent":
        copy.unlink()
    elif fate == "not a library":
        copy.write_bytes(copy.read_bytes()[:200])
    assert str(native_frames(with_symbols(text))[0]).startswith("libcodec.so+0x")
