"""The format-aware mutators against libFuzzer's byte-level mutation: same build, seeds and time.

The two sides run at once, so that they meet the same load. The first run builds the sanitizer
stack. An argument sets the seconds for each format.
"""

import math
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from pixelfault.fuzz.coverage import CoverageSearch
from pixelfault.fuzz.sanitizer import Sanitized, with_runtime
from pixelfault.fuzz.tally import TargetTally
from pixelfault.fuzz.targets import CoverageTarget, find_targets
from pixelfault.fuzz.trials import TrialRunner
from pixelfault.runner.runner import Runner
from pixelfault.stacks.choice import Choice
from pixelfault.units import GIB

SECONDS = float(sys.argv[1]) if sys.argv[1:] else 60
SEED = 1
TARGETS = {"pillow-png": "1.5 or more", "pillow-jpeg": "above 1"}


def fuzz(environment: Sanitized, name: str, format_aware: bool, runs: int = -1) -> TargetTally:
    if not format_aware:  # with the hook for a custom mutator preloaded, atheris insists on one
        environment = replace(environment, runtime=environment.runtime[:1])
    (target,), tally = find_targets([name]), TargetTally(name)
    assert isinstance(target, CoverageTarget)
    with Runner() as runner, tempfile.TemporaryDirectory() as folder:
        lab = TrialRunner(runner, environment, Path(folder), 4 * GIB, deadline=math.inf)
        CoverageSearch(lab, tally, target, SEED).run_round(SECONDS, runs, format_aware)
    if tally.failures or not tally.edges:
        sys.exit(f"{name} ended early, so there is no figure. `pixelfault fuzz` will say why.")
    return tally


def main() -> None:
    environment = with_runtime(Choice(stack="sanitizer").open())
    assert isinstance(environment, Sanitized)
    for name, wanted in TARGETS.items():
        seeds = fuzz(environment, name, True, runs=0)
        with ThreadPoolExecutor() as pool:
            sides = [pool.submit(fuzz, environment, name, aware) for aware in (True, False)]
        aware, plain = (side.result() for side in sides)
        print(f"{name}, {SECONDS:g} s; the seeds alone reach {seeds.edges} edges")
        for label, tally in (("format-aware", aware), ("byte-level", plain)):
            print(
                f"  {label:12} {tally.edges:5} edges, {tally.executions:7} inputs, "
                f"{tally.share_decoded:.1%} decoded"
            )
        ratio = (aware.edges or 0) / (plain.edges or 1)
        print(f"  {ratio:.2f} times the edges (target: {wanted}, and 30% decoded)", flush=True)


if __name__ == "__main__":
    main()
