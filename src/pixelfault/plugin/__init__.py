"""The pytest plugin that runs `repro/`: `pytest -p pixelfault.plugin --forked -n 2 repro`.

A verdict comes from the probe's child and never from xfail: under pytest-forked, any xfail mark
turns every kind of death into an expected failure.
"""

from collections.abc import Generator
from pathlib import Path

import pytest

from pixelfault.cases.names import case_paths
from pixelfault.cases.placement import weight
from pixelfault.errors import SetupError
from pixelfault.machine import available_memory, usable_cpus
from pixelfault.plugin.items import SUITE, CaseFile, CaseItem, Suite
from pixelfault.plugin.summary import Summary
from pixelfault.units import GIB

_WORKER_MEMORY = 2 * GIB  # each keeps its own warm copies of torch


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("pixelfault").addoption
    add("--stack", help="run the cases that fit this stack, and nowhere else")
    add("--python", help="the same for an interpreter")
    add("--with", dest="requirements", action="append", default=[], help="or for a requirement")
    add("--cold", action="store_true", help="start a new interpreter for every case")
    add("--heavy", action="store_true", help="include cases that need over 4 GB or a minute")
    add("--cuda", action="store_true", help="run only the CUDA cases; a missing GPU fails them")
    add("--artifacts", type=Path, default=Path("artifacts"), help="where results are written")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers() -> int:
    """Decide `-n auto`. pytest-xdist would count the host's CPUs, and not a container's."""
    return max(1, min(usable_cpus(), available_memory() // _WORKER_MEMORY))


def pytest_configure(config: pytest.Config) -> None:
    try:
        config.stash[SUITE] = suite = Suite(config)
    except SetupError as error:
        raise pytest.UsageError(str(error)) from None
    config.add_cleanup(suite.runner.close)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Summary(suite))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> CaseFile | None:
    given = parent.session.isinitpath(file_path)
    if file_path.suffix == ".py" and not given and file_path.resolve() in case_paths().values():
        return CaseFile.from_parent(parent, path=file_path)
    return None


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> CaseFile:
    """A script named on the command line, which pytest would otherwise import as a test module."""
    return CaseFile.from_parent(parent, path=module_path)


def pytest_collection_modifyitems(items: list[CaseItem]) -> None:
    """Lightest stack first, and cases that share a probe together."""
    items.sort(key=lambda item: (weight(item.place), item.place.label, item.preload))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: CaseItem) -> Generator[None, object, object]:
    # Before pytest-forked's fork, where a fixture would be too late to keep a probe warm.
    item.prepare()
    return (yield)
