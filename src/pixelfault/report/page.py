"""Render the HTML page."""

import re
from collections import Counter
from collections.abc import Mapping

import jinja2

from pixelfault.cases.outcome import Outcome
from pixelfault.report.grid import grids, is_surprise
from pixelfault.report.loading import Results
from pixelfault.runner.records import Record
from pixelfault.runner.wording import outcome_text, verdict_text, versions_text
from pixelfault.terminal import printable

_DUMP_BUDGET = 8_000_000  # characters in all, shared out among the failures
_DUMP_LIMITS = (300, 20_000)
_ADDRESS = re.compile(r"(?<=hread )0x[0-9a-f]+ |, pid \d+")


class _Details:
    """What a cell opens. Each distinct text is stored once, which keeps a large grid small."""

    def __init__(self, results: Results) -> None:
        self._results = results
        share = _DUMP_BUDGET // max(1, len(results.folders))
        self.dump_limit = min(max(share, _DUMP_LIMITS[0]), _DUMP_LIMITS[1])
        self.texts: dict[str, int] = {}
        self.cells: list[list[list[int]]] = []

    def add(self, records: list[Record]) -> int:
        self.cells.append([self._run(record) for record in records])
        return len(self.cells) - 1

    def _run(self, record: Record) -> list[int]:
        dump = _ADDRESS.sub("", self._results.evidence(record, self.dump_limit))
        parts = (
            f"{outcome_text(record)} on {record['environment']}: {verdict_text(record)}",
            record["detail"],
            record.get("command") or "",
            dump,
            record.get("artifacts") or "",
        )
        return [self.texts.setdefault(part, len(self.texts)) for part in parts]


def render_page(results: Results, thumbnails: Mapping[str, str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pixelfault.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        outcome=outcome_text, verdict=verdict_text, versions=versions_text, printable=printable
    )
    templates.tests["surprise"] = is_surprise
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(
        results=results,
        grids=grids(results.runs),
        counts=Counter(record["outcome"] for record in results.runs),
        outcomes=[outcome.value for outcome in Outcome],
        details=_Details(results),
        thumbnails=thumbnails,
    )
