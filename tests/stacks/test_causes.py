"""A failed build names its cause, and the one that can be cured is."""

import os
import subprocess

import pytest

from pixelfault.errors import BuildError
from pixelfault.stacks import execstack
from pixelfault.stacks.adhoc import resolve
from pixelfault.stacks.build import ensure_built
from pixelfault.stacks.causes import failure, without_secrets
from pixelfault.stacks.stack import Stack
from pixelfault.stacks.tools import Tools
from tests.bisect.conftest import PYTHON


@pytest.mark.parametrize(
    ("pin", "cause"),
    [
        ("absent==1.0", "no such package"),
        ("demo==7.0", "no such version"),
        ("demo==2.0", "no wheel for this machine"),
        ("demo==3.0", "system library named above"),
        ("demo==4.0", "does not import"),
        ("demo==5.0", "disk is full"),
    ],
)
def test_the_last_line_names_the_cause(index, pin, cause):
    index.publish("demo", "2.0", filename="demo-2.0-py3-none-win_amd64.whl")
    index.publish("demo", "3.0", "import ctypes; ctypes.CDLL('libabsent.so.1')")
    index.publish("demo", "4.0", "import os; os._exit(3)")
    index.publish("demo", "5.0", "open('/dev/full', 'wb', 0).write(b'x')")
    with pytest.raises(BuildError) as caught:
        ensure_built(Stack("demo", PYTHON, 1, wheels=(pin,), imports=("demo",)))
    assert cause in str(caught.value).splitlines()[-1]


def test_a_conflict_is_named(index):
    index.publish("demo", "1.0", requires=["helper==1.0"])
    index.publish("helper", "1.0")
    index.publish("helper", "2.0")
    with pytest.raises(BuildError, match="requirements conflict"):
        resolve(["demo==1.0", "helper==2.0"])


def test_a_compilers_failure_is_named_however_long_the_log(tmp_path):
    command = ["sh", "-c", "echo '#include <absent.h>' | gcc -E -xc -; seq 50 >&2; exit 1"]
    with pytest.raises(BuildError, match="The compiler failed"):
        Tools("demo", tmp_path, print).run("", command, dict(os.environ))


def test_a_refused_executable_stack_is_named():
    log = "ImportError: libx.so: cannot enable executable stack as shared object requires"
    assert "glibc 2.41" in str(failure(log, importing=True))


@pytest.mark.parametrize(
    "part", ["me:s3@cret@host/", "s3cret@host/", "host/t/s3cret/x", "h/?k=s3cret"]
)
def test_no_secret_in_an_address_is_shown(part):
    assert "cret" not in without_secrets(f"cannot fetch (https://{part})")


def stack_flags(library):
    segments = subprocess.check_output(["readelf", "-lW", library], text=True).splitlines()
    return next(line for line in segments if "GNU_STACK" in line).split()[-2]


@pytest.fixture
def library(tmp_path):
    path = tmp_path / "libold.so.1"
    command = ["gcc", "-shared", "-fPIC", "-zexecstack", "-xc", "-", "-o", path]
    subprocess.run(command, input=b"int answer(void) { return 42; }", check=True)
    return path


def test_a_build_clears_the_flag_in_its_own_copy_alone(index, library, cache):
    loads = "import ctypes; assert ctypes.CDLL(__path__[0] + '/libold.so.1').answer() == 42"
    index.publish("demo", "1.0", loads, modules=["demo/__init__"])
    index.add_to_wheel("demo-1.0-py3-none-any.whl", "demo/libold.so.1", library.read_bytes())
    index.add_to_wheel("demo-1.0-py3-none-any.whl", "demo/short.so", b"\x7fELF")
    slot = ensure_built(Stack("demo", PYTHON, 1, wheels=("demo==1.0",), imports=("demo",)))
    (built,), (downloaded,) = (
        top.rglob(library.name) for top in (slot.prefix / "lib", cache / "downloads")
    )
    assert (stack_flags(built), stack_flags(downloaded)) == ("RW", "RWE")


def test_a_stack_of_the_first_release_is_cured_in_place_on_a_new_glibc(index, library, monkeypatch):
    stack = Stack("bare", PYTHON, 1)
    slot = ensure_built(stack)
    (slot.folder / "made-by-pixelfault").unlink()
    os.link(library, slot.prefix / library.name)
    monkeypatch.setattr(execstack.platform, "libc_ver", lambda: ("glibc", "2.41"))
    ensure_built(stack)
    assert (stack_flags(slot.prefix / library.name), stack_flags(library)) == ("RW", "RWE")
