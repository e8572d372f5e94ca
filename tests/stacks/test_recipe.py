"""A package built by a stack's own script, from a source archive on a loopback index."""

import hashlib
import io
import tarfile

import pytest

from pixelfault.errors import BuildError
from pixelfault.stacks import recipe
from pixelfault.stacks.cache import Slot
from pixelfault.stacks.contents import differences
from pixelfault.stacks.stack import Recipe, Stack
from pixelfault.stacks.tools import Tools


@pytest.fixture
def follow(index, tmp_path):
    """follow(script) builds `my-tool`, and gives its stack and the folder that it is in."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as packed:
        for name, text in {"PKG-INFO": "Name: my-tool\nVersion: 1.0\n", "code": "x = 1"}.items():
            (tmp_path / name).write_text(text)
            packed.add(tmp_path / name, f"my_tool-1.0/{name}")
    index.publish("my-tool", "1.0", filename="my_tool-1.0.tar.gz")
    index.files["my_tool-1.0.tar.gz"] = archive.getvalue()

    def build(script, pin="my-tool==1.0", sha256=None):
        steps = Recipe(pin, sha256 or hashlib.sha256(archive.getvalue()).hexdigest(), script)
        stack = Stack("own", "3.11", 1, recipe=steps)
        slot = Slot.of(stack)
        (slot.prefix / "lib/python3.11/site-packages").mkdir(parents=True)
        recipe.follow(steps, slot, "3.11", Tools("own", tmp_path, print), {"SUFFIX": ".py"})
        return stack, slot.prefix

    return build


def test_the_script_runs_in_the_source_and_the_package_counts_as_installed(follow):
    stack, prefix = follow('cp code "$PREFIX/built$SUFFIX"')
    assert (prefix / "built.py").read_text() == "x = 1"
    assert sorted(path.name for path in prefix.iterdir()) == ["built.py", "lib"]
    assert stack.versions["my-tool"] == "1.0"
    assert differences(stack, prefix) == []
    assert differences(stack, prefix / "elsewhere") != []


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ({"script": "echo no compiler; false; true"}, "no compiler"),
        ({"script": "true", "sha256": "0" * 64}, "another SHA-256"),
        ({"script": "true", "pin": "my-tool==2.0"}, "no source archive of my-tool 2.0"),
    ],
)
def test_a_failure_names_its_cause(follow, arguments, phrase):
    with pytest.raises(BuildError, match=phrase):
        follow(**arguments)


def test_another_script_is_another_stack():
    stacks = [Stack("own", "3.11", 1, recipe=Recipe("a==1", "", script)) for script in "xy"]
    assert stacks[0].fingerprint != stacks[1].fingerprint
