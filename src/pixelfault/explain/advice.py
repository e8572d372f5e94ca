"""What to do about a failure that matches no case."""

from collections.abc import Iterator

from pixelfault.cases.outcome import Outcome
from pixelfault.dumps.failure import Failure
from pixelfault.dumps.frames import Origin
from pixelfault.explain import common
from pixelfault.explain.explanation import Explanation

_SHOWN_LEADS = 6
_IMAGE_CODE = ("PIL/", "cv2/", "torchvision/io/", "torchcodec/", "ffcv/")
_GET_DUMP = (
    "Get a dump: `pixelfault watch -- python train.py` shows the frame that failed, in workers "
    "too. (`python -X faulthandler train.py` does it for the main process only.)"
)
_GET_HANG_DUMP = (
    "For a hang, run it under `pixelfault watch`, then `kill -s RTMIN+8 PID` with the pid of "
    "`pixelfault watch` dumps every process."
)
_GET_BACKTRACE = "`gdb -batch -ex run -ex bt --args python train.py` names the native function."
_SCAN = "If it was reading images, `pixelfault scan FOLDER` finds the file that does it."
_REPORT = (
    "Cut it down to a script: `pixelfault bisect SCRIPT --package NAME` finds the release that "
    "broke it. Report a new memory fault to the library's maintainers privately."
)


def next_steps(explanation: Explanation) -> Iterator[str]:
    failure = explanation.failure
    if failure is None:
        yield "Give the whole log, with stderr (`2>&1`), as plain text."
        yield _GET_DUMP
        yield _GET_HANG_DUMP
        return
    if failure.kind is Outcome.CRASH:
        yield from _after_crash(failure, explanation.heap_damage)
    elif failure.kind is Outcome.HANG:
        yield (
            "Dump it again: a process that is in the same frame both times is stuck there."
            if failure.dumped
            else _GET_HANG_DUMP
        )
    else:
        yield from _after_exception(failure)
    if explanation.leads:
        names = ", ".join(case.name for case in explanation.leads[:_SHOWN_LEADS])
        yield (
            "These cases look alike, but the log holds too little to tell. Rule them out with "
            f"`pixelfault run CASE --python python`: {names}."
        )


def _after_crash(failure: Failure, heap_damage: str | None) -> Iterator[str]:
    if failure.signal == "SIGKILL":
        yield (
            "SIGKILL leaves no dump, and most often means that memory ran out: see `dmesg`, or the "
            "job's memory limit. Try fewer workers or a smaller batch."
        )
        yield "One small file can decode to gigabytes: `pixelfault scan FOLDER` finds those."
        return
    if failure.signal == "SIGBUS":
        yield (
            "A bus error most often means that /dev/shm is full (in Docker, raise --shm-size), or "
            "that a memory-mapped file has shrunk."
        )
    if heap_damage:
        yield (
            f'"{heap_damage}" means that the heap was damaged earlier, so the frame may be '
            "innocent. `pixelfault check` lists the known bugs that are live in your environment."
        )
    if not failure.located:
        if failure.dumped:
            yield "The dump has no current thread: it is cut off, or a native thread faulted."
        yield _GET_BACKTRACE if failure.dumped else _GET_DUMP
        return
    if failure.frames and failure.frames[0].origin is Origin.SCRIPT:
        yield (
            "The fault is in native code that this line calls. If that is OpenCV, "
            "`pixelfault list opencv/*crash` names its known crashes by function."
        )
    if not failure.native:
        yield _GET_BACKTRACE + " Set num_workers=0 for that." * failure.in_worker
    yield _SCAN
    yield _REPORT


def _after_exception(failure: Failure) -> Iterator[str]:
    if known := common.commonplace(f"{failure.exception} {failure.message}"):
        yield from (f"A common cause is {cause}." for cause in known.causes)
    elif failure.is_echo:
        yield (
            "This only says that a worker failed. Its own error is further up, or was lost; "
            "num_workers=0 shows a DataLoader's."
        )
        yield _GET_DUMP
    elif any(frame.file.startswith(_IMAGE_CODE) for frame in failure.frames):
        yield _SCAN
    elif failure.in_worker:
        yield "Run with num_workers=0, so that a debugger can stop at the frame above."
    elif failure.located:
        yield "Start from the frame above: no image library is on its stack."
    else:
        yield "Give the whole traceback, not only its last line."
