"""The table of released names that have moved, and the import hook that keeps them working.

Our own code never uses an old name. `tests/released` checks that each takes the calls that it took.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# "old.module": "new.module"              All of its names, but for those with a line of their own.
# "old.module:Name": "new.module"         One name, whether or not the old module still exists.
# "old.module:Name": "new.module:NewName" The same, renamed.
# Modules are under `pixelfault`, except for `fuzzers`.
MOVED: dict[str, str] = {
    # bisect
    "bisect.expect:Fields": "cases.writer",
    "bisect.flaky:Tally": "bisect.flaky:FailureRate",
    # cases
    "cases.selection": "cases.placement",
    # check
    "check.ignoring": "check.selection",
    "check.plan:Plan": "check.selection:Selection",
    "check.plan:plan": "check.selection:select_cases",
    # cli and plugin
    # dumps
    # explain
    "explain.advice": "explain.wording",
    "explain.backtraces": "dumps.native",
    "explain.backtraces:function_name": "dumps.symbols",
    "explain.dumps": "dumps.faulthandler",
    "explain.explanation": "diagnosis.explanation",
    "explain.failure": "dumps.failure",
    "explain.log:KEPT_AT_EACH_END": "dumps.log",
    "explain.log:Reader": "dumps.log",
    "explain.log:failures_in": "dumps.log",
    "explain.log:undecorated": "dumps.log",
    "explain.lore": "diagnosis.common",
    "explain.matching": "diagnosis.matching",
    "explain.lore:Commonplace": "cases.case",
    "explain.notices": "dumps.notices",
    "explain.tracebacks": "dumps.tracebacks",
    # fuzz and fuzzers
    "fuzz.campaign:Plan": "fuzz.campaign:FuzzRequest",
    "fuzz.known:FORMAT": "cases.triggers",
    "fuzz.lab": "fuzz.trials",
    "fuzz.lab:Lab": "fuzz.trials:TrialRunner",
    "fuzz.sanitizer:ENTRY": "stacks.environment:PROBE_ENTRY",
    "fuzz.tally:Tally": "fuzz.tally:TargetTally",
    "fuzzers.backtrace:Fault": "dumps.signature",
    "fuzzers.backtrace:install": "probe.native:report_to",
    "fuzzers.backtrace:main": "probe.native",
    "fuzzers.backtrace:read": "dumps.native:fault_in",
    # probe
    # report
    "report.make_thumbnail": "probe.thumbnail",
    # runner
    "runner.output": "runner.supervise",
    # scan (parameters keep their released names, so some are still `lane`, `ledger` or `plan`)
    "scan.causes": "scan.finding",
    "scan.decoding:in_batches": "scan.workers",
    "scan.decoding:save_death": "scan.outputs",
    "scan.lane": "scan.loader_process",
    "scan.lane:Lane": "scan.loader_process:LoaderProcess",
    "scan.lanes": "scan.workers",
    "scan.lanes:Lanes": "scan.workers:LoaderPool",
    "scan.ledger": "scan.store",
    "scan.ledger:Ledger": "scan.store:VerdictStore",
    "scan.ledger:stamp_of": "samples.sample",
    "scan.listing:EXTENSIONS": "samples.source",
    "scan.listing:absolute": "samples.source",
    "scan.listing:is_within": "samples.source",
    "scan.listing:parse_extensions": "samples.source",
    "scan.outputs:FORMAT": "scan.results",
    "scan.outputs:print_json_lines": "cli.commands.scan",
    "scan.plan": "scan.settings",
    "scan.plan:BUILT_IN": "samples.loader",
    "scan.plan:parse_dataset": "samples.loader",
    "scan.plan:parse_loader": "samples.loader",
    "scan.plan:CHILD": "scan.settings:LOADING_CODE",
    "scan.plan:Plan": "scan.settings:LoadSettings",
    "scan.progress:Progress": "scan.progress:ScanProgress",
    "scan.quarantine:Tally": "scan.quarantine:MoveCount",
    # stacks
    "stacks.libraries": "stacks.requirements",
    "stacks.libraries:TOP_LEVEL_MODULES": "libraries",
    "stacks.libraries:UNDER_TEST": "libraries",
    "stacks.libraries:modules_to_preload": "libraries",
    # watch
}


def _full(module: str) -> str:
    return module if module.partition(".")[0] == "fuzzers" else f"pixelfault.{module}"


def _look_up(old_module: str, name: str) -> object:
    short = old_module.removeprefix("pixelfault.")
    new = MOVED.get(f"{short}:{name}") or MOVED.get(short)
    if new and name == "__all__":  # for `from old import *`
        own = [old.partition(":")[2] for old in MOVED if old.startswith(f"{short}:")]
        return own + [one for one in vars(import_module(_full(new))) if not one.startswith("_")]
    if not new or name.startswith("__"):
        raise AttributeError(f"module {old_module!r} has no attribute {name!r}")
    module, _, renamed = new.partition(":")
    return getattr(import_module(_full(module)), renamed or name)


class _Loader(SourceFileLoader):
    """Loads a module that has lost names, or with no path makes up one that is gone."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: _look_up(self.name, name)
        if self.path:
            super().exec_module(module)


class OldNameFinder:
    """An entry of `sys.meta_path` that answers only for the old modules in `MOVED`."""

    def __init__(self) -> None:
        self._modules = {_full(old.partition(":")[0]) for old in MOVED}
        self._packages = {
            name[:at] for name in self._modules for at, letter in enumerate(name) if letter == "."
        }

    def find_spec(self, name: str, path: list[str] | None, _: object = None) -> ModuleSpec | None:
        if path is None or not (name in self._modules or name in self._packages):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _Loader(name, ""), is_package=name in self._packages)
        if name in self._modules:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, OldNameFinder())  # type: ignore[arg-type]
