"""Count false verdicts in 2,000 runs of mixed outcomes, with every core kept busy.

Arguments: -- verdicts [RUNS [STACK]]. See docs/architecture.md.
"""

import contextlib
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from pixelfault.files import scratch_folder
from pixelfault.machine import usable_cpus
from pixelfault.runner.job import Job
from pixelfault.runner.runner import Runner
from pixelfault.stacks.choice import Choice
from pixelfault.units import MIB

SEGFAULT = "__import__('ctypes').string_at(0)"
LOADER = """
import os, signal, torch
class Samples(torch.utils.data.Dataset):
    def __len__(self): return 24
    def __getitem__(self, index):
        if index == 13: {}
        return torch.zeros(3, 8, 8)
for batch in torch.utils.data.DataLoader(Samples(), batch_size=2, num_workers=2): pass
"""
POOL = "import multiprocessing\nwith multiprocessing.Pool(2) as pool: pool.map(abs, range(9))"
# Each script, and its true outcome, signal, and worker's signal.
SCRIPTS = {
    "ok": ("pass", "ok", None, None),
    "wrong": ("assert False", "wrong", None, None),
    "error": ("raise ValueError", "error", None, None),
    "broken": ("import not_installed", "broken", None, None),
    "segfault": (SEGFAULT, "crash", "SIGSEGV", None),
    "abort": ("import os; os.abort()", "crash", "SIGABRT", None),
    "hang": ("import time; time.sleep(99)", "hang", None, None),
    "memory": ("import time; kept = b'x' * 300 * 2**20; time.sleep(99)", "memory", None, None),
    "closed_pool": (POOL, "ok", None, None),
    "healthy_loader": (LOADER.format("pass"), "ok", None, None),
    "worker_error": (LOADER.format("raise ValueError"), "error", None, None),
    "worker_segfault": (LOADER.format(SEGFAULT), "crash", "SIGSEGV", "SIGSEGV"),
    "killed_worker": (LOADER.format("os.kill(os.getpid(), 9)"), "crash", "SIGKILL", "SIGKILL"),
}


def job_for(name: str, folder: Path) -> Job:
    path = folder / f"{name}.py"
    path.write_text(SCRIPTS[name][0])
    return Job(
        path,
        preload=("torch",) if "torch" in SCRIPTS[name][0] else None,
        timeout=0.2 if name == "hang" else 60,
        memory=(200 if name == "memory" else 4096) * MIB,
    )


def main(runs: str = "2000", stack: str = "2021") -> int:
    environment = Choice(stack=stack).open()
    names = random.Random(0).choices(list(SCRIPTS), k=int(runs))
    false: Counter[str] = Counter()
    with contextlib.ExitStack() as undo:
        folder, runner = undo.enter_context(scratch_folder()), undo.enter_context(Runner())
        for _ in range(usable_cpus()):
            spinner = undo.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            undo.callback(spinner.kill)
        for done, name in enumerate(names, 1):
            result = runner.run(environment, job_for(name, folder))
            if (result.outcome, result.signal, result.worker_signal) != SCRIPTS[name][1:]:
                false[name] += 1
                print(f"{name}: {result.outcome}, {result.detail}", file=sys.stderr)
            if done % 100 == 0:
                print(f"{done} of {runs}", file=sys.stderr)
    killed = names.count("killed_worker")
    print(
        f"{false.total()} false verdicts in {runs} runs on {stack}, {killed} with a killed worker"
    )
    return int(bool(false))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
