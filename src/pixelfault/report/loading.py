"""Find the results under artifact folders, which may have been moved or downloaded since."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pixelfault.cases.outcome import Outcome
from pixelfault.errors import SetupError
from pixelfault.runner.records import FORMAT, Record

_FILES = ("results.jsonl", "result.json", "bisect.json", "scan.json")
_RUN_FIELDS = ("environment", "library", "versions", "expected", "as_expected", "surprise")


@dataclass
class Results:
    runs: list[Record] = field(default_factory=list)
    """The latest of each case, environment and mode."""
    findings: list[Record] = field(default_factory=list)
    bisections: list[Record] = field(default_factory=list)
    scans: list[Record] = field(default_factory=list)
    folders: dict[str, Path] = field(default_factory=dict)
    """Where each record's `artifacts` folder is now."""

    def evidence(self, record: Record, limit: int) -> str:
        """The record's dump, or with none the end of its stderr."""
        folder = self.folders.get(record.get("artifacts") or "")
        for name in ("dump.txt", "stderr.txt") if folder else ():
            path = Path(folder or "", name)
            # A link could pull a private file into a page that is then shared.
            if (
                path.is_file()
                and not path.is_symlink()
                and (text := path.read_text(errors="replace"))
            ):
                return _shortened(text, limit)
        return ""


def _shortened(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[... see the artifact folder ...]\n{text[-limit // 2 :]}"


def load(sources: Sequence[Path]) -> Results:
    results = Results()
    runs: dict[tuple[object, ...], Record] = {}
    for path in dict.fromkeys(file for source in sources for file in _files(source)):
        for record in _records(path):
            if path.name == "result.json" and record.get("artifacts"):
                results.folders[record["artifacts"]] = path.parent
            if record.get("kind") == "bisect":
                results.bisections.append(record)
            elif record.get("kind") == "scan":
                results.scans.append(record)
            elif "target" in record:
                results.findings.append(record)
            elif "case" in record and all(name in record for name in _RUN_FIELDS):
                key = (record["case"], record["environment"], record.get("with_workaround"))
                runs[key] = max(record, runs.get(key, record), key=lambda one: one["finished"])
    results.runs = list(runs.values())
    if not (results.runs or results.findings or results.bisections or results.scans):
        raise SetupError(
            f"There are no results in {', '.join(map(str, sources))}. Give the --artifacts folder "
            "of an earlier command, or a file saved from `pixelfault run --json`."
        )
    return results


def _files(source: Path) -> list[Path]:
    if source.is_file():
        return [source.resolve()]
    if not source.is_dir():
        raise SetupError(
            f"There is no {source}. Give the --artifacts folder of an earlier command."
        )
    found = (path for path in source.resolve().rglob("*.json*") if path.name in _FILES)
    return sorted(path for path in found if not path.parent.name.startswith(".draft"))


def _records(path: Path) -> Iterator[Record]:
    try:
        text = path.read_text("utf-8-sig")
        whole = path.name in _FILES and path.suffix == ".json"
        for part in [text] if whole else filter(str.strip, text.split("\n")):
            record = json.loads(part)
            if record["format"] > FORMAT:
                raise SetupError(f"{path} has format {record['format']}. Upgrade pixelfault.")
            if "outcome" in record:
                Outcome(record["outcome"])
            yield record
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise SetupError(
            f"{path} is not a pixelfault result ({type(error).__name__}: {error}). "
            "Remove it, or run the command that wrote it again."
        ) from None
