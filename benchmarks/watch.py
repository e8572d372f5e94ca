"""What `watch` costs a DataLoader over 224-pixel JPEGs, and whether that grows with the run.

Arguments: -- watch [ROUNDS [SAMPLES [STACK]]]. See docs/watch.md.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

from PIL import Image

from pixelfault.files import scratch_folder
from pixelfault.stacks.choice import Choice
from pixelfault.units import format_size

FILES = 64
WATCH = [sys.executable, "-m", "pixelfault", "watch"]
MODES = {"plain": [], "watch": [*WATCH, "--"], "watch --capture": [*WATCH, "--capture", "--"]}
# It times its own loop, so start-up is left out. The CPU time includes that of `watch`, its parent.
TRAINING = f"""
import glob, json, os, resource, sys, time
import cv2, numpy, torch
from PIL import Image

def pillow(path):
    return numpy.array(Image.open(path).convert("RGB"))
def opencv(path):
    return cv2.flip(cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB), 1)
def bare_pillow(path):
    open(path, "rb").close()
def bare_opencv(path):
    cv2.imread(path), cv2.getNumThreads(), cv2.getNumThreads()

class Pictures(torch.utils.data.Dataset):
    def __len__(self):
        return int(sys.argv[2])
    def __getitem__(self, index):
        if sys.argv[1].startswith("bare"):
            return globals()[sys.argv[1]](os.getcwd() + "/empty") or 0
        picture = globals()[sys.argv[1]](os.getcwd() + "/%d.jpg" % (index % {FILES}))
        return torch.from_numpy(picture).permute(2, 0, 1).float().div_(255)

def clocks():
    used = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    with open("/proc/%d/schedstat" % os.getppid()) as file:
        parent = int(file.read().split()[0]) / 1e9
    return time.perf_counter(), sum(one.ru_utime + one.ru_stime for one in used), parent

cv2.setNumThreads(0)
before = clocks()
for batch in torch.utils.data.DataLoader(Pictures(), batch_size=32, num_workers=int(sys.argv[3])):
    pass
clock, own, parent = (end - start for start, end in zip(before, clocks()))
with open("/proc/%d/statm" % os.getppid()) as file:
    watcher = int(file.read().split()[1]) * resource.getpagesize()
kept = glob.glob(os.environ.get("PIXELFAULT_DUMPS", "none") + "/*")
print(json.dumps(dict(
    clock=clock, cpu=own + parent, own=own, parent=parent, watcher=watcher,
    loader=1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    disk=sum(map(os.path.getsize, kept)),
)))
"""


def main(rounds: str = "7", samples: str = "10000", stack: str = "2021") -> None:
    python, count = Choice(stack).open().python, int(samples)
    with scratch_folder() as folder:
        make_files(folder)

        def run(mode: str, reader: str, samples: int, workers: int) -> dict[str, float]:
            command = [*MODES[mode], python, "-c", TRAINING, reader, str(samples), str(workers)]
            return json.loads(subprocess.check_output(command, cwd=folder))

        for reader in ("pillow", "opencv"):
            turns = range(int(rounds))
            whole = [{mode: run(mode, reader, count, 2) for mode in MODES} for _ in turns]
            # With nothing to decode, the recorder's own time stands out from the noise.
            bare = [{mode: run(mode, f"bare_{reader}", count, 0) for mode in MODES} for _ in turns]
            sample = statistics.median(one["plain"]["cpu"] for one in whole) / count
            print(f"{reader}, {1e6 * sample:.0f} us of CPU for each sample:")
            for mode in list(MODES)[1:]:
                extra = statistics.median(one[mode]["own"] - one["plain"]["own"] for one in bare)
                outside = statistics.median(
                    one[mode]["parent"] / one[mode]["clock"] for one in whole
                )
                clock, cpu = ratio(whole, mode, "clock"), ratio(whole, mode, "cpu")
                print(
                    f"  {mode}: clock {clock}, CPU {cpu}; "
                    f"the recorder alone {1e6 * extra / count:.1f} us a sample "
                    f"({extra / count / sample:.2%}), looking from outside {outside:.2%} of a core"
                )
        short, long = (run("watch --capture", "opencv", count * times, 0) for times in (1, 10))
        for name, what in (
            ("watcher", "watch's memory"),
            ("loader", "the run's"),
            ("disk", "disk"),
        ):
            sizes = f"{format_size(int(short[name]))}, then {format_size(int(long[name]))}"
            print(f"Ten times the samples, {what}: {long[name] / short[name]:.2f}x ({sizes})")


def make_files(folder: Path) -> None:
    (folder / "empty").touch()
    for number in range(FILES):
        bands = [Image.effect_noise((56, 56), 60).resize((224, 224)) for _ in "RGB"]
        Image.merge("RGB", bands).save(folder / f"{number}.jpg", quality=90)


def ratio(rounds: list[dict[str, dict[str, float]]], mode: str, measure: str) -> str:
    ratios = sorted(one[mode][measure] / one["plain"][measure] for one in rounds)
    return f"{statistics.median(ratios):.3f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})"


if __name__ == "__main__":
    main(*sys.argv[1:])
