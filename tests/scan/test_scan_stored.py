"""What release 8e2e674 wrote still opens. It wrote the files in `stored/`, on /tmp/photos."""

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from pixelfault.samples.sample import stamp_of
from pixelfault.scan.cache import format_1_path
from pixelfault.scan.settings import Loader, LoadSettings

STORED = Path(__file__).with_name("stored")
BAD = {"empty.png": "", "page.jpg": "<html></html>"}


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({}, "v1-9d7d9dfee40b13d78cb01c7fc7425e83.sqlite"),
        (
            {"channels": (3,), "min_size": (4, 5), "cold": True},
            "v1-6e03f001841303f123a3d455d91928d9.sqlite",
        ),
    ],
)
def test_its_cache_is_found_by_the_name_that_it_gave(environment, options, name):
    facts = {"packages": {"pillow": "9.0.0"}, "versions": {"python": "3.9.1"}}
    then = replace(environment, python=Path("/usr/bin/python3"), **facts)
    assert format_1_path(LoadSettings(Loader("pillow"), **options), then, []).name == name


def test_its_cache_spares_the_decoding(scan, images, data, environment, tmp_path, monkeypatch):
    images("a.png", "b.png")
    for name, text in BAD.items():
        (data / name).write_text(text)
    monkeypatch.setenv("PIXELFAULT_CACHE", str(tmp_path / "cache"))
    cache = format_1_path(LoadSettings(Loader("pillow")), environment, [])
    cache.parent.mkdir(parents=True)
    shutil.copy(STORED / "cache-1.sqlite", cache)
    with closing(sqlite3.connect(cache)) as database, database:  # no copy keeps a change time
        for path in data.iterdir():
            row = (
                os.fsencode(path),
                stamp_of(path.stat()),
                os.fsencode(f"/tmp/photos/{path.name}"),
            )
            database.execute("UPDATE known SET item = ?, stamp = ? WHERE item = ?", row)
    assert {name: (one["cause"], one["decoded"]) for name, one in scan().items()} == {
        "a.png": ("", False),
        "b.png": ("", False),
        "empty.png": ("empty file", False),
        "page.jpg": ("an HTML page under an image's name", False),
    }


def test_its_quarantine_is_restored(cli, data, script):
    name = "pixelfault-quarantine-1.jsonl"
    script((STORED / name).read_text().replace("/tmp/photos", str(data)), f"held/{name}")
    for name, text in BAD.items():
        script(text, f"held/{name}")
    assert cli("restore", "held").stdout == "Restored 2\n"
    assert {path.name: path.read_text() for path in data.iterdir()} == BAD
