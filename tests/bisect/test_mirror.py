import os
import shutil
from pathlib import Path

import pytest

from pixelfault.runner import mirror as mirror_module
from pixelfault.runner.job import Job
from pixelfault.runner.mirror import Mirror, crowded_folder


def contents(folder):
    walk = os.walk(folder, followlinks=True)
    paths = [Path(parent, name) for parent, _, names in walk for name in names]
    return {str(path.relative_to(folder)): path.read_text() for path in paths}


@pytest.fixture
def project(tmp_path, script, monkeypatch):
    for name in ("bug.py", "a.txt", ".hidden/b", "data/c", "data/deep/d", "../sibling/e"):
        script(name, f"project/{name}")
    (tmp_path / "project" / "link").symlink_to("a.txt")
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.fixture
def clean(project):
    """clean() restores the mirror, whose scratch folder is beside the project, and returns it."""
    mirrors = []

    def restore():
        if not mirrors:
            (project.parent / "scratch").mkdir()
            mirrors.append(Mirror(project.parent / "scratch", project / "bug.py"))
        return mirrors[0].clean(Job(project / "bug.py")).cwd

    return restore


def replace_with_link(cwd, project):
    shutil.rmtree(cwd / "data")
    (cwd / "data").symlink_to(project / "data")


def lock_up(cwd, _):
    (cwd / "data" / "deep" / "new").touch()
    (cwd / "data" / "deep").chmod(0o500)
    (cwd / "data").chmod(0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda cwd, _: (cwd / "a.txt").write_text("A.TXT"),
        lambda cwd, _: (cwd / "link").write_text("through the link"),
        lambda cwd, _: (cwd / "data" / "deep" / "new").touch(),
        lambda cwd, _: (cwd / "data").rename(cwd / "moved"),
        lambda cwd, _: (cwd / ".hidden").unlink(),
        lambda cwd, _: shutil.rmtree(cwd),
        replace_with_link,
        lock_up,
    ],
)
def test_any_damage_is_undone_and_never_reaches_the_users_files(project, clean, damage):
    before = contents(project)
    damage(clean(), project)
    assert contents(clean()) == before
    assert contents(project) == before


def test_paths_above_the_working_folder_can_be_read_and_new_ones_do_not_stay(clean, project):
    assert (clean() / "../sibling/e").read_text() == "../sibling/e"
    (clean() / "../out").mkdir()
    assert not (clean() / "../out").exists()
    assert not (project / "../out").exists()


def test_what_is_too_large_is_linked_whole(project, clean, script, monkeypatch):
    monkeypatch.setattr(mirror_module, "MAX_FOLDER_ENTRIES", 3)
    monkeypatch.setattr(mirror_module, "MAX_BYTES", 100)
    script("x" * 100, "project/large")
    script("", "project/env/pyvenv.cfg")
    cwd = clean()
    linked = {path.name for path in cwd.iterdir() if path.is_symlink()}
    assert linked == {"data", "large", "env", ".hidden", "link"}
    assert contents(cwd) == contents(project)


def test_a_folder_with_too_many_entries_is_not_mirrored(project, monkeypatch):
    assert crowded_folder(project / "bug.py") is None
    most = max(len(os.listdir(folder)) for folder in (project, *project.parents)) + 50
    monkeypatch.setattr(mirror_module, "MAX_LINKS", most)
    for number in range(most):
        (project / f"{number}.jpg").touch()
    assert crowded_folder(project / "bug.py") == project
