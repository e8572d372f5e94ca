import dataclasses
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image
from support import json_lines

import pixelfault
from pixelfault.progress import Count

LOADER = """
    import ctypes
    from PIL import Image
    def load(path):
        print("chatter")
        return ctypes.string_at(0) if "deadly" in path else Image.open(path)
"""


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PIXELFAULT_CACHE", str(tmp_path / "cache"))
    (folder := tmp_path / "photos").mkdir()
    for name in ("a.png", "deadly.png", 'qu"ote é.png'):
        Image.new("RGB", (8, 6)).save(folder / name)
    (folder / "empty.jpg").touch()
    (folder / "link.jpg").symlink_to("nowhere")
    return folder


def scan(*arguments, **options):
    return pixelfault.scan(*arguments, python=sys.executable, **options)


def test_the_results_are_the_commands_lines(cli, photos):
    streamed = []
    results = scan(photos, on_result=streamed.append)
    assert (results.passed, results.counts, len(results)) == (False, {"error": 2, "ok": 3}, 5)
    assert list(results) == list(results) == sorted(streamed, key=lambda one: one.path)
    lines = json_lines(cli("scan", photos, "--json", "--no-cache"))
    assert [one.to_dict() for one in streamed] == lines
    assert [one.to_json() for one in streamed] == list(map(json.dumps, lines))
    assert not any(one.decoded for one in scan(photos))
    with pytest.raises(dataclasses.FrozenInstanceError):
        streamed[0].outcome = "ok"
    with ThreadPoolExecutor() as threads:
        assert threads.submit(list, results).result() == list(results)


def test_it_prints_nothing_and_leaves_no_process(photos, script, capfd):
    modules, children, shown = dict(sys.modules), psutil.Process().children(), []
    results = scan(
        photos, loader=f"{script(LOADER)}:load", quarantine="held", progress=shown.append
    )
    assert psutil.Process().children() == children
    assert capfd.readouterr() == ("", "")
    assert all(sys.modules[name] is module for name, module in modules.items())
    assert [one.signal for one in results if one.outcome == "crash"] == ["SIGSEGV"]
    assert (5, 5) in [(one.done, one.total) for one in shown if isinstance(one, Count)]
    assert "Moved 3 to held" in results.text


def test_an_interruption_leaves_no_process(photos):
    def interrupt(result):
        raise KeyboardInterrupt

    children = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt):
        scan(photos, on_result=interrupt)
    assert psutil.Process().children() == children


def test_options_take_python_values(photos):
    options = {"channels": [1, 3], "extensions": ["png"], "memory": 2**30, "jobs": 1}
    assert scan(photos, min_size=(8, 6), **options).passed
    assert {one.cause for one in scan(photos, min_size=7, **options)} == {"smaller than 7x7"}


def test_a_failure_that_no_file_explains_is_a_result_too(script):
    source = """
        import ctypes, itertools
        calls = itertools.count()
        class Samples:
            def __len__(self):
                return 3
            def __getitem__(self, index):
                return ctypes.string_at(0) if next(calls) == 2 else 1
    """
    results = scan(dataset=f"{script(source)}:Samples")
    *items, last = results
    assert [(one.index, one.outcome) for one in items] == [(0, "ok"), (1, "ok"), (2, "ok")]
    assert (last.kind, last.signal, last.count) == ("unexplained", "SIGSEGV", 1)
    assert not results.passed


@pytest.mark.parametrize(
    "options",
    [
        {"path": "missing"},
        {"path": None},
        {"loader": "nothing"},
        {"loader": len},
        {"loader": "opencv", "dataset": "a.py:b"},
        {"channels": 0},
        {"channels": []},
        {"min_size": (1, 2, 3)},
        {"jobs": 0},
        {"timeout": 0},
        {"memory": "lots"},
        {"csv": "photos/all.csv"},
        {"quarantine_most": True},
    ],
    ids=str,
)
def test_a_bad_argument_is_refused_by_the_call_itself(options):
    with pytest.raises(pixelfault.SetupError):
        scan(**{"path": "photos", **options})
