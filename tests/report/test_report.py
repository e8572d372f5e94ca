"""The report, from real artifacts, in a real browser."""

import json
import re
import shutil
import sys

import pytest
from PIL import Image
from selenium.webdriver.support.select import Select
from support import SEGFAULT, assert_refused, case_source

HOSTILE = "<img src=x onerror=document.title='pwned'>`|@you"
# A result of format 1. It must open in every later release.
RUN = {
    "format": 1,
    "case": "pillow/a",
    "environment": "pillow-9.0.0",
    "library": "pillow",
    "versions": {"pillow": "9.0.0"},
    "outcome": "ok",
    "expected": "ok",
    "as_expected": True,
    "surprise": None,
    "signal": None,
    "exception": None,
    "detail": "",
    "remedy": None,
    "command": "pixelfault run pillow/a",
    "artifacts": None,
    "finished": "2026-01-01T00:00:00+00:00",
}


def run(case, version, outcome="ok", **fields):
    library = case.partition("/")[0]
    place = {"environment": f"{library}-{version}", "versions": {library: version}}
    return {**RUN, "case": case, "library": library, "outcome": outcome, **place, **fields}


@pytest.fixture
def page(cli, tmp_path, browser):
    def page(records=()):
        if records:
            (tmp_path / "artifacts").mkdir(exist_ok=True)
            lines = "\r\n\r\n".join(map(json.dumps, records))
            (tmp_path / "artifacts" / "results.jsonl").write_bytes(lines.encode("utf-8-sig"))
        process = cli("report")
        assert process.returncode == 0, process.stderr
        browser.get((tmp_path / "artifacts" / "report.html").as_uri())
        return browser

    return page


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])]"
        ".filter(e => !e.closest('[hidden]')).map(e => e.textContent || e.title)",
        selector,
    )


def test_the_grid_puts_surprises_first_and_filters(page):
    browser = page(
        [
            run("opencv/a", "4.9", "hang"),
            run("pillow/a", "10.0"),
            run("pillow/z", "9.0", "crash", as_expected=False, surprise="expected ok"),
            run("pillow/z", "10.0", "crash", finished="2025-01-01T00:00:00+00:00"),
            run("pillow/z", "10.0"),
        ]
    )
    assert texts(browser, ".head span") == ["9.0", "10.0", "4.9"]
    assert texts(browser, "[data-outcomes] > *") == [
        *("pillow/z", "!crash", "ok"),
        *("pillow/a", "not run", "ok"),
        *("opencv/a", "hang"),
    ]
    Select(browser.find_element("id", "library")).select_by_visible_text("pillow")
    assert texts(browser, "[role=rowheader]") == ["pillow/z", "pillow/a"]
    Select(browser.find_element("id", "outcome")).select_by_visible_text("crash")
    assert texts(browser, "[role=rowheader]") == ["pillow/z"]


def test_a_cell_opens_its_dump_and_hostile_text_stays_text(cli, script, page, tmp_path):
    crashing = script(case_source(SEGFAULT), name=f"{HOSTILE}.py")
    raising = script(case_source(f"raise ValueError({'</script>' + HOSTILE!r})"), name="b.py")
    cli("run", crashing, raising, "--artifacts", "elsewhere")
    shutil.move(tmp_path / "elsewhere", tmp_path / "artifacts")
    browser = page()
    browser.find_element("css selector", "button.crash").click()
    shown = browser.find_element("id", "details").text
    assert "Fatal Python error: Segmentation fault" in shown
    assert "pixelfault run " in shown
    assert HOSTILE in shown
    assert (browser.title, texts(browser, "img")) == ("Pixelfault report", [])
    assert "`\\|@you.py ``" in (tmp_path / "artifacts" / "report.md").read_text()


def test_a_scan_shows_causes_with_thumbnails(cli, page, tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.effect_noise((400, 200), 60).save(data / "whole.jpg")
    (data / f"{HOSTILE}.jpg").write_bytes((data / "whole.jpg").read_bytes()[:9000])
    (data / "empty.png").touch()
    assert cli("scan", data).returncode == 1
    browser = page()
    assert sorted(texts(browser, "figcaption")) == [f"{HOSTILE}.jpg", "empty.png"]
    (picture,) = browser.find_elements("css selector", "figure img")
    assert picture.get_property("naturalWidth") == 96


def test_a_scan_shows_the_deaths_that_no_file_explains(cli, page, script, tmp_path):
    source = """
        import ctypes, itertools
        calls = itertools.count()
        make = lambda: type("D", (), {"__len__": lambda _: 3, "__getitem__": get})()
        def get(_, index):
            return ctypes.string_at(0) if next(calls) == 2 else 1
    """
    assert cli("scan", "--dataset", f"{script(source)}:make").returncode == 1
    browser = page()
    assert texts(browser, "h4") == ["crash that no file explains: the process died of SIGSEGV (1)"]
    assert "in get" in texts(browser, "pre")[0]
    assert "no file explains" in (tmp_path / "artifacts" / "report.md").read_text()


def test_bisections_and_findings_are_shown(page):
    span = {"first": "8.3", "last": "9.1", "outcome": "crash", "label": "crash", "tested": 2}
    bisection = {"format": 1, "kind": "bisect", "script": "a.py", "package": "pillow"}
    finding = {
        **RUN,
        "target": "pillow-png",
        "outcome": "hang",
        "known": None,
        "reproducer": "r.py",
    }
    browser = page([{**bisection, "ranges": [{**span, "inferred": 5}]}, finding])
    assert texts(browser, "td") == ["8.3 to 9.1", "crash", "2", "5"]
    assert texts(browser, "summary") == ["hang pillow-png on pillow-9.0.0: new"]


def test_500_cases_by_100_releases(page, tmp_path):
    surprise = {"as_expected": False, "surprise": "expected ok"}
    browser = page(
        [
            run(f"pillow/{case:03}", f"1.{release}", "crash", **surprise)
            for case in range(500)
            for release in range(100)
        ]
    )
    browser.find_element("id", "name").send_keys("499")
    browser.find_element("css selector", ".row:not([hidden]) button").click()
    assert texts(browser, "dialog h2") == ["pillow/499, 1.0"]
    assert (tmp_path / "artifacts" / "report.html").stat().st_size < 8 * 2**20
    assert (tmp_path / "artifacts" / "report.md").stat().st_size < 2**20


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "no results"), ("{oops", "not a pixelfault result"), ('{"format": 9}', "Upgrade")],
)
def test_bad_artifacts_are_refused(cli, script, content, cause):
    script(content, name="artifacts/results.jsonl")
    assert_refused(cli("report"), cause)


def test_a_watched_run_shows_its_diagnosis_its_dump_and_its_memory(cli, script, page, tmp_path):
    source = f"import time\nkept = b'x' * 2**26\ntime.sleep(1.5)\n{SEGFAULT}"
    cli("watch", "--", sys.executable, script(source, name=f"{HOSTILE}.py"))
    browser = page()
    assert texts(browser, "h3 span") == ["native-crash"]
    assert any(f"{HOSTILE}.py:4" in text for text in texts(browser, "dd"))
    assert "Fatal Python error" in texts(browser, "pre")[0]
    assert (browser.title, texts(browser, "img")) == ("Pixelfault report", [])
    (curve,) = browser.find_elements("css selector", "polyline")
    assert curve.size["width"] > 300
    assert re.search(r"up to [67]\d(\.\d)?M", texts(browser, ".plot b")[0])
    assert "native-crash" in (tmp_path / "artifacts" / "report.md").read_text()


def test_a_watch_folder_of_the_first_release_is_diagnosed(script, page):
    dump = 'Current thread 0x1 (most recent call first):\n  File "a.py", line 3 in step\n'
    died = f"==== pid 7, died of SIGSEGV ====\nFatal Python error: Segmentation fault\n\n{dump}"
    script(died, "artifacts/watch-20260101-000000-6/7.txt")
    script(f"==== pid 9, still running ====\n{dump}", "artifacts/watch-20260101-000000-8/9.txt")
    browser = page()
    assert texts(browser, "h3 span") == ["native-crash"]
    assert texts(browser, "summary") == ["pid 7, died of SIGSEGV"]


@pytest.mark.parametrize("name", ["diagnosis.json", "resources.json"])
def test_a_damaged_watch_folder_is_refused(cli, script, name):
    whole = {"format": 1, "cause": "unknown", "summary": "", "advice": []}
    script(json.dumps(whole), "artifacts/watch-1/diagnosis.json")
    script(json.dumps({**whole, "cause": "gremlins"}), f"artifacts/watch-1/{name}")
    assert_refused(cli("report"), name, "not a pixelfault result")
