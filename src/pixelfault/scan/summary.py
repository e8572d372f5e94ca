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
_MESSAGE_LENGTH = 400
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
        "unexplained": [
            {
                "outcome": kind.first.outcome,
                "cause": kind.first.cause,
                "count": kind.count,
                "detail": kind.first.detail,
                "signal": kind.first.signal,
                "frames": kind.first.frames.splitlines(),
                "artifacts": next(iter(kind.dumps), None),
            }
            for kind in scan.unexplained.values()
        ],
        "loader_messages": list(scan.loader_messages.values())[:_CAUSES_PER_OUTCOME],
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
    lines += _loader_lines(scan, summary)
    if lines:
        lines.append("")
    total = sum(summary["counts"].values())
    noun = "file" if scan.listing else "item"
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in summary["counts"].items())
    if unexplained := sum(kind.count for kind in scan.unexplained.values()):
        counts += f"; the loader also failed {unexplained:,} time{_plural(unexplained)} unexplained"
    lines.append(f"{total:,} {noun}{_plural(total)}: {counts}")
    seconds = time.monotonic() - scan.started
    lines.append(
        f"Decoded {scan.decoded:,} with {summary['loader']} in {summary['environment']}, "
        f"in {seconds:.1f} s"
    )
    if known := len(scan.ledger) - scan.decoded:
        lines[-1] += f"; {known:,} needed no decoding"
    if scan.listing:
        others = scan.listing.passed_over
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in others.most_common())
        lines.append(f"Passed over {others.total():,} ({reasons})" if others else "Passed over 0")
    return "\n".join(map(printable, lines))


def _plural(count: int) -> str:
    return "" if count == 1 else "s"


def _loader_lines(scan: Scan, summary: Record) -> list[str]:
    lines = []
    for kind in scan.unexplained.values():
        lines.append(f"unexplained {kind.first.outcome}: {kind.first.detail} ({kind.count:,})")
        lines += [f"        dump: {folder}" for folder in kind.dumps]
    if lines:
        lines.append(
            "    Batches failed though each of their files passed alone. The loader may leak, "
            "fail at random or not survive a fork (try --cold)."
        )
    if scan.lacked_control:
        lines.append("No known-good file passed beside these, so the fault may be the loader's.")
    if summary["loader_messages"]:
        lines.append("The loader says, whatever the file:")
        lines += [f"    {text[:_MESSAGE_LENGTH]}" for text in summary["loader_messages"]]
    return lines


def _cause_lines(cause: Record, root: str) -> list[str]:
    lines = [f"{cause['outcome']}: {cause['cause']} ({cause['count']:,})"]
    shown = cause["examples"][:_SHOWN_EXAMPLES]
    for example in shown:
        name = example["path"].removeprefix(os.path.join(root, ""))
        detail = example["detail"].removeprefix(cause["cause"] + ": ")
        lines.append(f"    {name}" if detail == cause["cause"] else f"    {name}: {detail}")
        lines += [f"        dump: {example['artifacts']}"] if example["artifacts"] else []
    if shown and cause["count"] > len(shown):
        lines.append(f"    and {cause['count'] - len(shown):,} more")
    return lines
