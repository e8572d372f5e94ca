"""What the corpus cannot say about itself: which of its frames and messages are commonplace."""

import re
from dataclasses import dataclass

# Every load, save or wait goes through these, whatever is wrong.
COMMON_FRAMES = frozenset(
    {
        "PIL/Image.py:load",
        "PIL/Image.py:open",
        "PIL/Image.py:save",
        "PIL/Image.py:convert",
        "PIL/Image.py:tobytes",
        "PIL/ImageFile.py:load",
        "PIL/ImageFile.py:_save",
        "PIL/ImageFile.py:_encode_tile",
        "ffcv/loader/epoch_iterator.py:__next__",
        "ffcv/writer.py:_write_common",
        "torch/utils/data/dataloader.py:__next__",
        "torch/utils/data/dataloader.py:_next_data",
        "torch/utils/data/dataloader.py:_get_data",
        "torch/utils/data/dataloader.py:_try_get_data",
    }
)
_IMAGE = "torchvision/io/image.py"
# decode_image picks a decoder in native code, so its frame stands for each of theirs.
STANDS_FOR = {
    f"{_IMAGE}:decode_image": ("decode_png", "decode_jpeg", "decode_gif", "decode_webp"),
}
# By a case's library: what shows, in a stack or near it, that the library took part.
TRACES = {
    "pillow": re.compile(r"\bPIL[/\\.]"),
    "opencv": re.compile(r"\bcv2\b|\bcv::|(?i:opencv)"),
    "torch": re.compile(r"torch[/\\]utils[/\\]data[/\\]|DataLoader worker"),
    "torchvision": re.compile(r"torchvision[/\\.]|\bvision::"),
    "torchcodec": re.compile(r"torchcodec"),
    "ffcv": re.compile(r"\b(?:lib)?ffcv\b"),
}


@dataclass(frozen=True)
class Commonplace:
    causes: tuple[str, ...]
    trace: re.Pattern[str] | None = None
    """What must be near the message, in place of the library's own trace."""
    seldom: bool = False
    """The case is so seldom the cause that the message alone is not even a weak match."""


_DAMAGED = "a file that is damaged or cut short: `pixelfault scan FOLDER` finds it"
_SHARED = "one open file or image that several threads or forked workers read at once"
_OUT_OF_FILES = Commonplace(
    ("files, images or sockets that the program never closes", "a low `ulimit -n`")
)
_MPO = re.compile(r"(?i)\bmpo")
# By a part of the message, or of the exception's name.
COMMON_MESSAGES = {
    "'NoneType' object has no attribute 'shape'": Commonplace(
        (
            "a path that does not exist, for which cv2.imread returns None too",
            "a video or camera that has no more frames",
            "a transform or function of your own that returns nothing",
        ),
        re.compile(
            r"(?i)cv2|imread|_worker_loop|__getitem__|(?:\bim|img|image|pic)\w{0,30}\.shape"
        ),
    ),
    "exited unexpectedly with exit code": Commonplace(
        (
            "any exception while a worker starts, printed further up; num_workers=0 shows it",
            "spawned workers in a script with no `if __name__ == '__main__':`",
            "a dataset that calls sys.exit, or that a spawned worker cannot unpickle",
        )
    ),
    "image file is truncated": Commonplace(
        (_DAMAGED, "a file that is still being written"), _MPO, seldom=True
    ),
    "broken data stream": Commonplace((_DAMAGED, _SHARED), _MPO, seldom=True),
    "unrecognized data stream contents": Commonplace(
        (_DAMAGED,), re.compile(r"(?i)thread"), seldom=True
    ),
    "BadZipFile": Commonplace(
        ("an archive that is damaged or cut short: `python -m zipfile -t FILE` tests it",)
    ),
    "Too many open files": _OUT_OF_FILES,
    "items of ancdata": _OUT_OF_FILES,
    "__array__() takes": Commonplace(
        ("a tensor or other object whose own `__array__` takes no dtype",),
        re.compile(r"(?i)\bPIL|pillow|image|\b(?:im|img|pic)\b|torchvision"),
    ),
    "The truth value of an array": Commonplace(("an array in any `if`, `and` or `or`",)),
    "image has wrong mode": Commonplace(("a filter or conversion that does not take the mode",)),
}
HEAP_CAUSES = (
    "any native code that writes outside its memory: the allocator only notices it later",
    "two copies of one native library, as when pip and conda packages are mixed",
)
OTHER_CAUSES = ("any other input or bug that takes the program to the same place",)


def commonplace(text: str) -> Commonplace | None:
    return next((known for part, known in COMMON_MESSAGES.items() if part in text), None)
