"""The cases that a team has accepted: `--ignore`, and `ignore` under `[tool.pixelfault]`."""

from collections.abc import Sequence
from pathlib import Path

from pixelfault.cases.corpus import find_cases
from pixelfault.errors import SetupError
from pixelfault.tables import Table


def ignored_cases(given: Sequence[str], start: Path) -> set[str]:
    """The nearest pyproject.toml at or above `start` counts."""
    cases = find_cases(given)
    projects = (folder / "pyproject.toml" for folder in (start, *start.parents))
    if project := next(filter(Path.is_file, projects), None):
        table = Table.load(project, "docs/check.md").table("tool").table("pixelfault")
        table.allow("ignore")
        names = table.strings("ignore")
        try:
            cases += find_cases([name.strip() for name in names])
        except SetupError as error:
            raise table.error(f"ignore: {error}") from None
    return {case.name for case in cases}
