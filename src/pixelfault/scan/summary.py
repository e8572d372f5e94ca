"""A finished scan by cause: as text for people, and as `scan.json` for `pixelfault report`."""

import itertools
import json
import os
import time
from pathlib import Path
from typing import Any

from pixelfault.errors import SetupError
from pixelfault.files import write_text
from pixelfault.scan.finding import OK
from pixelfault.scan.scanning import Scan
from pixelfault.terminal import printable

FORMAT = 1
_CAUSES_PER_OUTCOME = 20
_SAVED_EXAMPLES = 24
_SHOWN_EXAMPLES = 3
Record = dict[str, Any]


def summarise(scan: Scan) -> Record:
    counts = scan.ledger.counts()
    bad = {outcome: count for outcome, count in counts.items() if outcome != OK}
    return {
        "format": FORMAT,
        "kind": "scan",
        "root": scan.listing.root if scan.listing else scan.request.path or scan.plan.cwd,
        "loader": str(scan.plan.loader),
        "environment": scan.environment.name,
        "python": str(scan.environment.python),
        "counts": counts,
        "causes": [one for outcome in bad for one in _causes(scan, outcome, bad[outcome])],
    }


def _causes(scan: Scan, outcome: str, total: int) -> list[Record]:
    groups = scan.ledger.causes(outcome, _CAUSES_PER_OUTCOME)
    if rest := total - sum(count for _, count in groups):
        groups.append(("other causes", rest))
    label = scan.plan.loader.label
    return [
        {
            "outcome": outcome,
            "cause": cause,
            "count": count,
            "examples": [
                {"path": label(item), "detail": one.detail, "artifacts": one.artifacts}
                for item, one in scan.ledger.examples(outcome, cause, _SAVED_EXAMPLES)
            ],
        }
        for cause, count in groups
    ]


def save_summary(summary: Record, artifacts: Path) -> Path:
    """In a new folder: an earlier scan's is never replaced."""
    try:
        artifacts.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = artifacts.absolute() / f"scan--{number}" / "scan.json"
            try:
                path.parent.mkdir()
                break
            except FileExistsError:
                continue
        write_text(path, json.dumps(summary, indent=2) + "\n")
    except OSError as error:
        raise SetupError(
            f"Cannot write artifacts in {artifacts}: {error.strerror}. "
            "Give --artifacts another folder."
        ) from None
    return path


def summary_text(scan: Scan, summary: Record) -> str:
    lines = [line for cause in summary["causes"] for line in _cause_lines(cause, summary["root"])]
    total = sum(summary["counts"].values())
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in summary["counts"].items())
    seconds = time.monotonic() - scan.started
    lines += [""] * bool(lines)
    lines.append(f"{total:,} {'file' if scan.listing else 'item'}{'s' * (total != 1)}: {counts}")
    lines.append(
        f"Decoded {scan.decoded:,} with {summary['loader']} in {summary['environment']}, "
        f"in {seconds:.1f} s"
        + f"; {total - scan.decoded:,} needed no decoding"
        * (total > scan.decoded)
    )
    if scan.listing:
        others = scan.listing.passed_over
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in others.most_common())
        lines.append(f"Passed over {others.total():,}" + f" ({reasons})" * bool(others))
    if scan.unexplained:
        deaths = ", ".join(f"{count:,} {outcome}" for outcome, count in scan.unexplained.items())
        lines.append(
            f"Batches failed ({deaths}) though each of their files passed alone. The loader may "
            "leak, fail at random or not survive a fork (try --cold). Dumps:"
        )
        lines += [f"    {folder}" for folder in scan.unexplained_dumps]
    return "\n".join(map(printable, lines))


def _cause_lines(cause: Record, root: str) -> list[str]:
    lines = [f"{cause['outcome']}: {cause['cause']} ({cause['count']:,})"]
    shown = cause["examples"][:_SHOWN_EXAMPLES]
    for example in shown:
        name = example["path"].removeprefix(os.path.join(root, ""))
        detail = example["detail"].removeprefix(cause["cause"] + ": ")
        lines.append(f"    {name}" + f": {detail}" * (detail != cause["cause"]))
        lines += [f"        dump: {example['artifacts']}"] if example["artifacts"] else []
    if shown and cause["count"] > len(shown):
        lines.append(f"    and {cause['count'] - len(shown):,} more")
    return lines
