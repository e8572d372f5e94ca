"""What an input must have to meet a known case, as corpus/triggers.toml lists it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pixelfault.cases.outcome import Outcome
from pixelfault.paths import data_dir
from pixelfault.tables import Table

if TYPE_CHECKING:
    from pixelfault.cases.case import Case, Place

FORMAT = 1
_MANUAL = "docs/fuzzing.md"


def load_triggers() -> dict[str, list[frozenset[str]]]:
    table = Table.load(data_dir("corpus") / "triggers.toml", _MANUAL)
    table.check_format(FORMAT)
    table.allow("format", "triggers")
    triggers = defaultdict(list)
    for row in table.tables("triggers"):
        row.allow("case", "traits")
        triggers[row.get("case", str)].append(frozenset(row.strings("traits")))
    return triggers


class DecodingCases:
    """These cases are on record for one library's loader, at the release that a place has."""

    def __init__(self, library: str, place: "Place") -> None:
        self._library, self._place = library, place
        self._rows = [
            (name, traits - {"decode", "mode RGB"})
            for name, triggers in load_triggers().items()
            for traits in triggers
            if "decode" in traits
        ]
        self._found: dict[tuple[str, Outcome], Case | None] = {}

    def met_by(self, traits: Iterable[str], outcome: Outcome = Outcome.WRONG) -> "list[Case]":
        """Return those that a file with these traits triggers."""
        present = set(traits)
        names = dict.fromkeys(name for name, needed in self._rows if needed <= present)
        return [case for name in names if (case := self._if_live(name, outcome))]

    def _if_live(self, name: str, outcome: Outcome) -> "Case | None":
        from pixelfault.cases.corpus import find_case  # slow to import, and seldom needed

        if (name, outcome) not in self._found:
            case = find_case(name)
            live = case.library == self._library and any(
                entry.heap or entry.outcome is outcome  # heap damage can end in any way
                for entry in case.expectation(self._place, cuda=False).failures
            )
            self._found[name, outcome] = case if live else None
        return self._found[name, outcome]
