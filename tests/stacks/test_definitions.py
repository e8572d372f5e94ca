import shutil

import pytest

from pixelfault.errors import SetupError
from pixelfault.libraries import modules_to_preload
from pixelfault.stacks.named import DEFINITIONS, load_stack, stack_names


@pytest.mark.parametrize("name", stack_names())
def test_every_stack_is_pinned_by_name_and_version_alone(name):
    stack = load_stack(name)
    assert stack.versions["python"].startswith(stack.python + ".")
    assert all("==" in pin and "/" not in pin for pin in stack.conda + stack.wheels + stack.source)


def test_a_changed_definition_needs_a_new_lock(tmp_path):
    folder = shutil.copytree(DEFINITIONS, tmp_path / "definitions")
    path = folder / "2021.toml"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_stack("2021", folder) == load_stack("2021")
    path.write_bytes(path.read_bytes().replace(b"9.0.0", b"9.0.1"))
    with pytest.raises(SetupError, match="pixelfault stacks lock 2021"):
        load_stack("2021", folder)


def test_cases_with_overlapping_dependencies_share_one_preload():
    assert modules_to_preload(["numpy", "Pillow", "torch", "torchvision"]) == ("torchvision",)
    assert modules_to_preload(["opencv_contrib_python", "numpy", "requests"]) == ("cv2",)
