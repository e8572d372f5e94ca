"""The end of a run: `results.jsonl`, the table, and the exit status."""

import json
from collections import Counter

import pytest

from pixelfault.cases.case import Case
from pixelfault.cases.corpus import load_corpus
from pixelfault.cases.outcome import Outcome
from pixelfault.cases.placement import home_of
from pixelfault.files import write_text
from pixelfault.plugin.items import RECORD_PROPERTY, Suite
from pixelfault.runner.records import Record
from pixelfault.runner.wording import results_table


class Summary:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._records: list[Record] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        text = dict(report.user_properties).get(RECORD_PROPERTY)
        if report.when == "call" and isinstance(text, str):
            self._records.append(json.loads(text))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.config.option.collectonly:
            return
        lines = "".join(json.dumps(record) + "\n" for record in self._records)
        write_text(self._suite.artifacts / "results.jsonl", lines)
        if session.exitstatus == pytest.ExitCode.OK and not self._judged():
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def _judged(self) -> list[Record]:
        return [record for record in self._records if Outcome(record["outcome"]).judged]

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(
        self, terminalreporter: pytest.TerminalReporter, config: pytest.Config
    ) -> None:
        write = terminalreporter.write_line
        if self._records:
            terminalreporter.section("cases")
            write(results_table(self._records) + "\n")
            counts = Counter(record["outcome"] for record in self._records)
            write(", ".join(f"{counts[one]} {one}" for one in Outcome if counts[one]))
            whole = not (config.option.keyword or self._suite.choice or self._suite.cuda)
            if unseen := self._not_seen_failing(whole):
                write("Not seen to fail:\n" + "\n".join(f"  {line}" for line in unseen))
            write(f"Dumps and results: {self._suite.artifacts}")
        if not self._judged() and not config.option.collectonly:
            write("No case ran, so nothing was shown.", red=True)

    def _not_seen_failing(self, whole: bool) -> list[str]:
        ran = {record["case"] for record in self._records}
        failed = {one["case"] for one in self._records if Outcome(one["outcome"]).failed}
        return [
            f"{case.name} ({self._why_unseen(case)})"
            for case in ([] if self._suite.choice else load_corpus())
            if case.name not in failed and (whole or case.name in ran)
        ]

    def _why_unseen(self, case: Case) -> str:
        if case.heavy and not self._suite.heavy:
            return "heavy: run it with --heavy"
        if case.status != "reproduced":
            return case.status
        return f"recorded to fail on {home_of(case).label}"
