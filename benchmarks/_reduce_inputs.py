"""Corpus crashes in long scripts, large files and DataLoaders, for benchmarks/reduce.py."""

import ast
import struct
import textwrap
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pixelfault.cases.corpus import find_case

SCRIPT_LINES = 200
SIDE = 1100
"""Of the pictures, which are noise, and so take a megabyte or more."""


@dataclass(frozen=True)
class Burial:
    kind: str
    case: str
    write: Callable[[Path], list[str]]
    """It writes the input into a folder, and returns the arguments that name it."""
    stack: str | None = None
    """None is the case's home."""
    load: str = ""
    """For a file: source that defines `load(path)`."""

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.case.partition('/')[2].removesuffix('_crash')}"


OPENING = """
import argparse, collections, json, logging, math, random, time
log = logging.getLogger("train")
class Meter:
    def __init__(self, name):
        self.name = name
        self.values = []
    def add(self, value):
        self.values.append(float(value))
    def mean(self):
        return sum(self.values) / max(len(self.values), 1)
def parse():
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rate", type=float, default=0.01)
    return parser.parse_args([])
settings = parse()
meters = collections.defaultdict(lambda: Meter("loss"))
state = {"step": 0, "loss": 1.0}
"""
STAGES = (
    """
def schedule_{n}(step, rate):
    if step < {k}:
        return rate * (step + 1) / {k}
    return rate * math.cos(step / {k}00)
state["rate"] = schedule_{n}(state["step"], settings.rate)
""",
    """
class Labels{n}:
    def __init__(self, count):
        self.names = ["class %d" % at for at in range(count)]
    def weights(self):
        return [1 / (1 + len(name)) for name in self.names]
labels_{n} = Labels{n}({k})
meters["weights"].add(sum(labels_{n}.weights()))
""",
    """
for batch_{n} in range({k}):
    state["step"] += 1
    state["loss"] *= 0.9{k}
    if state["step"] % 2:
        meters["loss"].add(state["loss"])
""",
    """
try:
    resumed_{n} = json.loads(json.dumps(state))
except ValueError:
    resumed_{n} = dict(step={k})
log.info("resumed at %s", resumed_{n}["step"])
""",
)
ENDING = """
def main():
    for epoch in range(settings.epochs):
        started = time.time()
        if epoch == 1:
            prepare(epoch)
        meters["time"].add(time.time() - started)
    print({name: meter.mean() for name, meter in meters.items()})
if __name__ == "__main__":
    main()
"""


def script(case: str) -> Burial:
    """The case's own statements, without its header, go among others in a function."""

    def write(folder: Path) -> list[str]:
        rng = Random(case)
        body = ast.parse(find_case(case).path.read_text()).body[1:]
        top = [
            one for one in body if isinstance(one, ast.Import | ast.ImportFrom | ast.FunctionDef)
        ]
        outer = [*map(ast.unparse, top), OPENING]
        inner = [ast.unparse(one) for one in body if one not in top]
        while "\n".join([*outer, *inner, ENDING]).replace("\n\n", "\n").count("\n") < SCRIPT_LINES:
            stage = rng.choice(STAGES).format(n=len(outer) + len(inner), k=rng.randint(2, 9))
            if rng.random() < 0.4:
                inner.insert(rng.randint(0, len(inner)), stage)
            else:
                outer.append(stage)
        work = "def prepare(epoch):\n" + textwrap.indent("\n".join(inner), "    ")
        lines = "\n".join([*outer, work, ENDING]).splitlines()
        (folder / "train.py").write_text("".join(f"{line}\n" for line in lines if line.strip()))
        return ["train.py"]

    return Burial("script", case, write)


def chunk(kind: bytes, body: bytes = b"", error: int = 0) -> bytes:
    checksum = zlib.crc32(kind + body) ^ error
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)


def noisy_rows(row_bytes: int, row_filter: bytes = b"\0") -> bytes:
    rng = Random(row_bytes)
    return zlib.compress(b"".join(row_filter + rng.randbytes(row_bytes) for _ in range(SIDE)), 1)


def png(depth: int, *chunks: bytes) -> bytes:
    header = chunk(b"IHDR", struct.pack(">2I5B", SIDE, SIDE, depth, 2, 0, 0, 0))
    notes = chunk(b"tEXt", b"Author\0ward 7") + chunk(b"zTXt", Random(0).randbytes(9000))
    return b"\x89PNG\r\n\x1a\n" + header + notes + b"".join(chunks) + chunk(b"IEND")


def pixel_chunks(stream: bytes, damaged: int = -1) -> list[bytes]:
    starts = enumerate(range(0, len(stream), 2**16))
    return [chunk(b"IDAT", stream[at : at + 2**16], number == damaged) for number, at in starts]


def bad_first_frame() -> bytes:
    place = struct.pack(">4I2H2B", SIDE, SIDE, 0, 0, 1, 25, 0, 0)
    return png(
        8,
        chunk(b"acTL", struct.pack(">2I", 2, 0)),
        chunk(b"fcTL", b"\0\0\0\0" + place),
        chunk(b"IDAT", noisy_rows(3 * SIDE, b"\7")),
        chunk(b"fcTL", b"\0\0\0\1" + place),
        chunk(b"fdAT", b"\0\0\0\2" + noisy_rows(3 * SIDE)),
    )


def tiff_directory(tags: dict[int, tuple[int, int]], following: int = 0) -> bytes:
    """Each tag has a count of LONG values, and the value or their offset."""
    tags = {256: (1, SIDE), 257: (1, SIDE), 258: (1, 8), 262: (1, 1), **tags}
    entries = b"".join(struct.pack("<HHII", tag, 4, *tags[tag]) for tag in sorted(tags))
    return struct.pack("<H", len(tags)) + entries + struct.pack("<I", following)


def tiff_with_iptc() -> bytes:
    body = Random(1).randbytes(SIDE**2) + b"\x1c\x02\x78\x00\x0farchive, box 12"
    tags = {273: (1, 8), 278: (1, SIDE), 279: (1, SIDE**2), 33723: (5, 8 + SIDE**2)}
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + tiff_directory(tags)


def tiff_with_two_pages() -> bytes:
    half = SIDE**2 // 2
    body = struct.pack("<4I", 24, 24 + half, half, half) + Random(2).randbytes(4 * half)
    second = tiff_directory({273: (1, 24 + 2 * half), 278: (1, SIDE), 279: (1, 2 * half)})
    first = tiff_directory({273: (2, 8), 278: (1, SIDE // 2), 279: (2, 16)}, 8 + len(body))
    return b"II*\0" + struct.pack("<I", 8 + len(body) + len(second)) + body + second + first


def file(case: str, name: str, make: Callable[[], bytes], loader: str, load: str) -> Burial:
    def write(folder: Path) -> list[str]:
        (folder / name).write_bytes(make())
        (folder / "mine.py").write_text(load)
        return [name, "--loader", loader]

    return Burial("file", case, write, load=load)


TRAINING = """
import cv2, numpy as np, torch, torchvision
from PIL import Image, ImageChops, ImageFilter
class Photos(torch.utils.data.Dataset):
    def __len__(self):
        return 64
    def __getitem__(self, index):
        bad = index == 41
        photo = np.random.RandomState(index).randint(0, 256, (480, 640, 3), np.uint8)
        photo = cv2.GaussianBlur(cv2.flip(photo, 1), (3, 3), 0)
{}
        return torch.from_numpy(cv2.resize(photo, (32, 32))).float().flatten()
model = torch.nn.Linear(32 * 32 * 3, 10)
for batch in torch.utils.data.DataLoader(Photos(), batch_size=4, num_workers=2):
    model(batch).sum().backward()
"""


def watched(case: str, *statements: str) -> Burial:
    def write(folder: Path) -> list[str]:
        (folder / "train.py").write_text(
            TRAINING.format(textwrap.indent("\n".join(statements), " " * 8))
        )
        return ["train.py"]

    return Burial("watch", case, write, stack="2021")


READ_IMAGE = "from torchvision.io import read_image as load"
BURIALS = [
    *(
        script(f"opencv/{name}_crash")
        for name in ("components_empty_mask", "resize_nearest_exact_wide")
    ),
    *(script(f"opencv/{name}_crash") for name in ("clahe_constructor", "stackblur_large_kernel")),
    *(script(f"pillow/{name}_crash") for name in ("offset_empty_image", "rankfilter_size_one")),
    *(script(f"pillow/{name}_crash") for name in ("mmap_file_rewritten", "boxblur_negative")),
    script("torchvision/roi_align_batch_index_crash"),
    script("torchvision/normalize_read_only_memmap_crash"),
    file(
        "torchvision/png_16bit_crash",
        "depth.png",
        lambda: png(16, *pixel_chunks(noisy_rows(6 * SIDE))),
        "torchvision",
        READ_IMAGE,
    ),
    file(
        "torchvision/png_bad_checksum_crash",
        "photo.png",
        lambda: png(8, *pixel_chunks(noisy_rows(3 * SIDE), damaged=30)),
        "torchvision",
        READ_IMAGE,
    ),
    file(
        "opencv/apng_bad_first_frame_crash",
        "clip.png",
        bad_first_frame,
        "opencv",
        "from cv2 import imread as load",
    ),
    file(
        "pillow/tiff_iptc_resave_crash",
        "scan.tif",
        tiff_with_iptc,
        "mine.py:load",
        "import io\nfrom PIL import Image\ndef load(path):\n"
        "    Image.open(path).save(io.BytesIO(), 'TIFF', compression='tiff_adobe_deflate')\n",
    ),
    file(
        "pillow/tiff_seek_back_crash",
        "volume.tif",
        tiff_with_two_pages,
        "mine.py:load",
        "from PIL import Image\ndef load(path):\n    volume = Image.open(path)\n"
        "    for page in (1, 0):\n        volume.seek(page)\n        volume.load()\n",
    ),
    watched(
        "opencv/fillpoly_empty_polygon_crash",
        "outlines = [np.int32(photo[at, :9, :2]) for at in range(6)]",
        "outlines.insert(3, outlines[0][: 0 if bad else 9])",
        "cv2.fillPoly(photo, outlines, (255, 0, 0))",
    ),
    watched(
        "opencv/lab_nan_crash",
        "scaled = photo[:, :637].astype(np.float32) / 255",
        "scaled[200:260, 300:, 0] *= np.nan if bad else 1",
        "cv2.cvtColor(scaled, cv2.COLOR_RGB2Lab)",
    ),
    watched(
        "pillow/blur_zero_width_crash",
        "crop = Image.fromarray(photo).crop((90, 20, 90 if bad else 300, 400))",
        "crop.filter(ImageFilter.GaussianBlur(1.5))",
    ),
    watched(
        "torchvision/roi_align_nan_box_crash",
        "features = torch.from_numpy(photo).permute(2, 0, 1)[None].float()",
        "boxes = torch.tensor([[4.0, 4, 90, 70]]).repeat(30, 1)",
        "boxes[17] *= float('nan') if bad else 1",
        "torchvision.ops.roi_align(features, [boxes], output_size=7, sampling_ratio=2)",
    ),
    watched(
        "opencv/non_utf8_name_crash",
        "cv2.imwrite('se\\udcf1al.png' if bad else f'preview{index % 2}.png', photo[:64, :64])",
    ),
]
