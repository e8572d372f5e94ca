"""Files that release 8e2e674 wrote, kept in `stored/`, open whole."""

from pathlib import Path

from pixelfault.cases.observed import Observed

STORED = Path(__file__).with_name("stored")


def test_the_matrixs_record_converts_with_nothing_lost(tmp_path):
    old = Observed.load(STORED / "observed.json")
    assert (len(old.cells), len(old.outcomes)) == (70, 113)
    assert old.outcomes["pillow/tiff_seek_back_crash"]["pillow-11.2.1"] == "crash"
    old.save(tmp_path)
    assert Observed.load(tmp_path) == old
