import dataclasses
import json
import sys

import pytest
from support import json_lines

import pixelfault
from pixelfault.cases.corpus import load_corpus

LIVE = "pillow/mmap_file_rewritten_crash"
OTHERS = [case.name for case in load_corpus() if case.name != LIVE]


def test_a_result_is_the_commands_line_and_nothing_is_printed(cli, tmp_path, capfd):
    results = pixelfault.check(python=sys.executable, ignore=OTHERS, artifacts=tmp_path)
    assert capfd.readouterr() == ("", "")
    first = results[0]
    assert (first.case, first.live, results.passed) == (LIVE, True, False)
    fields = json.loads(first.to_json())
    assert fields == {name: getattr(first, name) for name in fields}
    lines = json_lines(cli("check", "--json", *(f"--ignore={name}" for name in OTHERS)))
    assert [list(line) for line in lines] == [list(one.to_dict()) for one in results]
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.live = False


def test_a_check_that_judged_nothing_raises(tmp_path):
    with pytest.raises(pixelfault.SetupError, match="No case was judged"):
        pixelfault.check(python=sys.executable, ignore="*", artifacts=tmp_path)
