"""Logs as people paste them: noisy, cut short, from many ranks, or about something else."""

import textwrap

import pytest

from pixelfault.diagnosis.diagnosis import Cause
from pixelfault.diagnosis.from_log import diagnose_log

SITE = "/opt/env/lib/python3.10/site-packages"
LIB = "/opt/env/lib/python3.10"
PROGRESS = "".join(f"epoch 3 step {step} loss 0.41\n" for step in range(8))


def traceback(error, *frames):
    """Each frame is `path function`, with its line of code after a colon."""
    lines = ["Traceback (most recent call last):"]
    for frame in frames:
        place, _, code = frame.partition(": ")
        path, function = place.split()
        lines += [f'  File "{path}", line 7, in {function}', f"    {code or 'step()'}"]
    return "\n".join([*lines, error, ""])


def in_main(error, *frames):
    return traceback(error, "train.py <module>", *frames)


def in_worker(error, *frames):
    kind = error.partition(":")[0]
    caught = f"{kind}: Caught {kind.rpartition('.')[2]} in DataLoader worker process 1."
    worker = f"{SITE}/torch/utils/data/_utils/worker.py _worker_loop"
    inner = traceback(error, worker, "data.py __getitem__", *frames)
    return f"{in_main(caught, f'{SITE}/torch/_utils.py reraise')}Original {inner}"


def dump(heading, *frames):
    places = (frame.split() for frame in frames)
    lines = [f'  File "{path}", line 7 in {function}' for path, function in places]
    lines = [line.replace("_frozen_", "<frozen importlib._bootstrap>") for line in lines]
    return "\n".join([heading, "Current thread 0x00007f01 (most recent call first):", *lines, ""])


CHAINED = "\nThe above exception was the direct cause of the following exception:\n\n"
GONE = in_main(
    "RuntimeError: DataLoader worker (pid(s) 41) exited unexpectedly",
    f"{SITE}/torch/utils/data/dataloader.py _try_get_data",
)
OWN_BUG = in_main("KeyError: 'label'", "model.py forward")
GPU_FULL = in_main("torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB")
NCCL = in_main("torch.distributed.DistBackendError: NCCL error in: NCCLUtils.hpp:268, remote error")
UNEQUAL = "RuntimeError: stack expects each tensor to be equal size, but got "
TRUNCATED = in_worker(
    "OSError: image file is truncated (7 bytes not processed)",
    f"{SITE}/PIL/Image.py convert",
    f"{SITE}/PIL/ImageFile.py load",
)
WAITING = (
    f"{SITE}/torch/utils/data/dataloader.py _try_get_data",
    f"{LIB}/multiprocessing/queues.py get",
    f"{LIB}/selectors.py select",
)
WORKER = f"{SITE}/torch/utils/data/_utils/worker.py _worker_loop"


def torchrun(code):
    failed = f"ERROR:torch.distributed.elastic.multiprocessing.api:failed (exitcode: {code})\n"
    error = "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "
    return failed + traceback(error, "/opt/env/bin/torchrun <module>") + f"  exitcode  : {code}\n"


NAMED = {
    Cause.OUT_OF_MEMORY: [
        "Killed",
        "run.sh: line 28:  8156 Killed                  python3 main.py",
        "[rank: 1] Child process with PID 4102 terminated with code -9. Forcefully terminating",
        "subprocess.CalledProcessError: Command '['python']' died with <Signals.SIGKILL: 9>.",
        "command terminated with exit code 137",
        "Process finished with exit code 137 (interrupted by signal 9: SIGKILL)",
        "trainer_1 exited with code 137",
        "srun: error: gpu20: task 0: Out Of Memory",
        "MemoryError",
        "terminate called after throwing an instance of 'std::bad_alloc'\nAborted (core dumped)",
        "cv2.error: OpenCV(4.5.1) alloc.cpp:73: error: (-4:Insufficient memory) Failed to allocate",
        torchrun(-9),
        NCCL + torchrun(-9),
        in_main("RuntimeError: DataLoader worker (pid 41) is killed by signal: Killed. ")
        + CHAINED
        + GONE,
        GONE + "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.",
        in_worker("numpy.core._exceptions._ArrayMemoryError: Unable to allocate 4.00 MiB for an"),
        in_main("ImportError: DLL load failed: The paging file is too small for this operation"),
    ],
    Cause.SHARED_MEMORY: [
        "ERROR: Unexpected bus error encountered in worker. This might be caused by\n" + GONE,
        "RuntimeError: unable to allocate shared memory(shm) for file </torch_1_2_3>: No space",
        traceback("RuntimeError: unable to write to file </torch_1_2>", f"{LIB}/queues.py _feed")
        + in_main("KeyboardInterrupt", *WAITING),
        "Bus error (core dumped)",
        torchrun(-7),
        "NCCL WARN Call to posix_fallocate failed : No space left on device\n" + NCCL,
    ],
    Cause.OPEN_FILES: [
        traceback("RuntimeError: received 0 items of ancdata", f"{LIB}/reduction.py recvfds")
        + in_main("RuntimeError: Pin memory thread exited unexpectedly"),
        "RuntimeError: unable to open shared memory object </torch_5_3> in read-write mode: "
        "Too many open files (24)",
        "OSError: [Errno 24] Too many open files\n" + in_main("queue.Empty"),
    ],
    Cause.BROKEN_ENVIRONMENT: [
        "A module that was compiled using NumPy 1.x cannot be run in\nNumPy 2.0.0 as it may crash.",
        "ValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 88",
        "OSError: libcudnn.so.8: cannot open shared object file: No such file or directory",
        "python: symbol lookup error: /opt/env/lib/libmkl_core.so: undefined symbol: omp_get_num",
        "ImportError: cannot import name 'PILLOW_VERSION' from 'PIL' (/opt/env/PIL/__init__.py)",
        "AttributeError: module 'numpy' has no attribute 'float'.",
        "AttributeError: module 'cv2.dnn' has no attribute 'DictValue'",
        "image.py:13: UserWarning: Failed to load image Python extension: libc10_cuda.so",
        ">>> import cv2\nIllegal instruction (core dumped)",
        in_main("ImportError: /opt/env/_C.so: undefined symbol: _ZN3c104cuda")
        + CHAINED
        + in_main("RuntimeError: Failed to import transformers.trainer because of an error"),
        in_main("ModuleNotFoundError: No module named 'timm'") + torchrun(1),
        dump("Fatal Python error: Segmentation fault", "_frozen_ create_module", "a.py <module>"),
    ],
    Cause.BAD_FILE: [
        TRUNCATED,
        TRUNCATED + torchrun(1),
        TRUNCATED + "terminate called without an active exception\nAborted (core dumped)\n",
        TRUNCATED
        + "Exception ignored in: <function _MultiProcessingDataLoaderIter.__del__>\n"
        + traceback("AttributeError: 'NoneType' object has no attribute 'x'", "a.py __del__"),
        " 41%|####      | 52/127 [00:09<00:13]Premature end of JPEG file\n" + PROGRESS,
        "WARNING: skipping a sample: OSError: broken data stream when reading image file",
        in_worker(
            "AttributeError: 'NoneType' object has no attribute 'shape'",
            "data.py load_image: height, width = img.shape[:2]",
        ),
        in_worker("av.error.InvalidDataError: [Errno 1094995529] Invalid data found when process"
                  "ing input: 'clips/a.mp4'"),
        in_worker("zipfile.BadZipFile: File is not a zip file"),
        in_main("OSError: Can't read data (inflate() failed)"),
        in_main("ValueError: cannot reshape array of size 9 into shape (8,3)",
                f"{SITE}/numpy/lib/format.py read_array: array.shape = shape"),
    ],
    Cause.MISMATCHED_SAMPLES: [
        in_worker(f"{UNEQUAL}[1, 5] at entry 0 and [2, 5] at entry 1"),
        "RuntimeError: The size of tensor a (4) must match the size of tensor b (3) at "
        "non-singleton dimension 0",
        "RuntimeError: Given groups=1, weight of size [16, 3, 3, 3], expected input[1, 4, 345, "
        "514] to have 3 channels, but got 4 channels instead",
        "ValueError: operands could not be broadcast together with shapes (572,572) (3,) (572,572)",
    ],
    Cause.INHERITED_HANDLE: [
        in_worker("KeyError: 'Unable to open object (bad object header version number)'"),
        in_worker("OSError: Can't synchronously read data (filter returned failure during read)"),
        in_worker("zlib.error: Error -3 while decompressing data", f"{LIB}/zipfile.py _read1"),
        in_main("TypeError: cannot pickle 'Environment' object")
        + traceback("EOFError: Ran out of input", f"{LIB}/multiprocessing/spawn.py _main"),
    ],
    Cause.NATIVE_CRASH: [
        "Segmentation fault (core dumped)",
        "libpng warning: iCCP: known incorrect sRGB profile\nfree(): invalid pointer\nAborted",
        "Process finished with exit code -1073741819 (0xC0000005)",
        in_main("RuntimeError: DataLoader worker (pid 4) is killed by signal: Aborted. ")
        + CHAINED
        + GONE,
        NCCL + torchrun(-11),
        "#0  0x00007f01 in png_read_row () from /opt/env/libpng16.so.16\n"
        "#1  0x00007f02 in cv::PngDecoder::readData(cv::Mat&) () from /opt/env/cv2.so\n",
        dump("Fatal Python error: Bus error", f"{SITE}/PIL/Image.py tobytes", "a.py <module>"),
    ],
    Cause.DEADLOCK: [
        in_main("KeyboardInterrupt", *WAITING),
        in_main("KeyboardInterrupt", f"{LIB}/multiprocessing/popen_fork.py poll"),
        "#0  0x00007f01 in futex_wait (val=4) at futex.h:44\n"
        "#1  0x00007f02 in gomp_team_barrier_wait_end (bar=0x5) at bar.c:112\n"
        "#2  0x00007f03 in at::native::copy_impl() () from /opt/env/libtorch_cpu.so\n",
        dump("Timeout (0:01:00)!", f"{LIB}/logging/__init__.py acquire", "d.py load", WORKER),
    ],
}  # fmt: skip
UNKNOWN = [
    "",
    PROGRESS,
    GONE,
    OWN_BUG,
    OWN_BUG + torchrun(1),
    GPU_FULL,
    GPU_FULL + torchrun(-9),
    "RuntimeError: cuDNN error: CUDA_ERROR_OUT_OF_MEMORY",
    NCCL,
    "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=8)\n" + torchrun(-6),
    "terminate called after throwing an instance of 'c10::Error'\n"
    "  what():  CUDA error: an illegal memory access was encountered\nAborted (core dumped)",
    "slurmstepd: error: *** JOB 7 ON gpu3 CANCELLED AT 10:00 DUE TO TIME LIMIT ***\n"
    "srun: error: gpu3: task 0: Killed",
    '"OOMKilled": false,',
    "RuntimeError: DataLoader worker (pid 41) is killed by signal: Terminated. ",
    in_worker("FileNotFoundError: [Errno 2] No such file or directory: 'a.jpg'"),
    in_worker("TypeError: 'NoneType' object is not subscriptable", "data.py f: return row['id']"),
    in_worker("TypeError: default_collate: batch must contain tensors; found <class 'NoneType'>"),
    in_worker("RuntimeError: Cannot re-initialize CUDA in forked subprocess."),
    in_main("OSError: [Errno 28] No space left on device", f"{SITE}/torch/serialization.py save"),
    in_main(f"{UNEQUAL}[8] at entry 0 and [9] at entry 1", "model.py forward: torch.stack(heads)"),
    in_main("RuntimeError: Sizes of tensors must match except in dimension 1.", "net.py forward"),
    in_main("ImportError: attempted relative import with no known parent package"),
    in_main("AttributeError: module 'numpy' has no attribute 'floatt'"),
    in_main("cv2.error: (-215:Assertion failed) !_src.empty()", "a.py f: cv2.cvtColor(frame, 6)"),
    in_main("KeyboardInterrupt", "model.py forward"),
    in_main("KeyboardInterrupt", f"{LIB}/subprocess.py wait"),
    "W tensorflow/dso_loader.cc:64] Could not load dynamic library 'libcudart.so.11.0'; dlerror: "
    "libcudart.so.11.0: cannot open shared object file: No such file or directory",
    # A notebook lists the code around the failing line.
    "   1140     raise RuntimeError('Too many open files. Communication with the')\n" + GONE,
    # One stack of a worker at work: it may be blocked, looping or slow.
    dump("Timeout (0:01:00)!", *reversed(WAITING))
    + dump("Timeout (0:01:00)!", f"{SITE}/PIL/Image.py resize", "data.py __getitem__", WORKER),
]
NOISE = [
    "Corrupt JPEG data: 2 extraneous bytes before marker 0xd9\n",
    "libpng error: Read Error\n",
    "image.py:13: UserWarning: Failed to load image Python extension: undefined symbol: _ZN3c10\n",
    "WARNING: skipping: cannot identify image file 'old.jpg'\n",
    in_main("AttributeError: _ARRAY_API not found") + PROGRESS,
    in_main("ModuleNotFoundError: No module named 'triton'") + PROGRESS,
]
EVERY_LOG = [(cause, log) for cause, logs in NAMED.items() for log in logs]
EVERY_LOG += [(Cause.UNKNOWN, log) for log in UNKNOWN]


def last_line(value):
    return value.strip().rpartition("\n")[2][:50]


@pytest.mark.parametrize(("cause", "log"), EVERY_LOG, ids=last_line)
def test_the_cause_is_named_or_else_unknown(cause, log):
    assert diagnose_log(log).cause is cause


@pytest.mark.parametrize("prefix", ["[rank3]: ", "2024-05-01T10:00:00.123Z ", "trainer_1  | "])
def test_a_prefix_on_each_line_changes_nothing(prefix):
    for cause, log in EVERY_LOG:
        if "Traceback" in log:
            assert diagnose_log(textwrap.indent(log, prefix)).cause is cause, log


def test_windows_line_ends_change_nothing():
    for _, log in EVERY_LOG:
        assert diagnose_log(log.replace("\n", "\r\n")) == diagnose_log(log)


@pytest.mark.parametrize("noise", NOISE, ids=last_line)
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (OWN_BUG, Cause.UNKNOWN),
        (GPU_FULL, Cause.UNKNOWN),
        (GONE, Cause.UNKNOWN),
        ("Killed\n", Cause.OUT_OF_MEMORY),
        ("Segmentation fault (core dumped)\n", Cause.NATIVE_CRASH),
        (in_worker(f"{UNEQUAL}[3] at entry 0 and [4] at entry 1"), Cause.MISMATCHED_SAMPLES),
    ],
    ids=["own bug", "gpu", "worker gone", "killed", "segfault", "collate"],
)
def test_the_final_failure_outranks_what_the_run_survived(noise, ending, cause):
    assert diagnose_log(noise + ending).cause is cause


@pytest.mark.parametrize(
    ("shapes", "word"),
    [
        ("[3, 480, 640] at entry 0 and [3, 640, 480] at entry 5", "EXIF"),
        ("[480, 640, 3] at entry 0 and [640, 480, 3] at entry 5", "EXIF"),
        ("[224, 224] at entry 0 and [3, 224, 224] at entry 5", "channels"),
        ("[32, 32] at entry 0 and [32, 32, 3] at entry 5", "channels"),
        ("[3, 480, 640] at entry 0 and [3, 500, 640] at entry 5", "shape"),
    ],
)
def test_two_shapes_tell_how_samples_differ(shapes, word):
    diagnosis = diagnose_log(in_worker(UNEQUAL + shapes))
    assert word in diagnosis.summary
    assert diagnosis.index is None  # an entry's number counts within its batch


@pytest.mark.parametrize(
    ("log", "path"),
    [
        ("PIL.UnidentifiedImageError: cannot identify image file 'my cats/1'", "my cats/1"),
        ("OSError: cannot identify image file <_io.BufferedReader name='a/b.png'>", "a/b.png"),
        ("OSError: cannot identify image file <_io.BytesIO object at 0x7f00>", None),
        ("Mismatched (W,H) for image /d/7.jpg, got (4, 3), expect (3, 4)", "/d/7.jpg"),
        ("Error reading /d/9.jpeg\n" + in_main("OSError: image file is truncated"), "/d/9.jpeg"),
        ("saved samples/grid.png\n" + in_main("OSError: image file is truncated"), None),
    ],
)  # fmt: skip
def test_the_file_is_named_where_the_log_blames_it(log, path):
    assert diagnose_log(log).path == path


def test_the_sample_is_named_where_the_log_blames_it():
    assert diagnose_log("Failed to load sample 412: image file is truncated").index == 412


def test_the_call_is_the_one_by_which_the_program_entered_the_library():
    assert diagnose_log(TRUNCATED).call == "PIL.Image.convert"
    empty = in_main("cv2.error: (-215) !ssize.empty()", "a.py f: small = cv2.resize(img, size)")
    assert diagnose_log(empty).call == "cv2.resize"
    assert diagnose_log(OWN_BUG).call is None


def test_a_broken_import_names_its_package_and_sends_nobody_to_scan():
    log = in_main("AttributeError: _ARRAY_API not found", f"{SITE}/cv2/__init__.py bootstrap")
    diagnosis = diagnose_log(log)
    assert diagnosis.summary.startswith("cv2 was built for NumPy 1")
    assert "scan" not in " ".join(diagnosis.advice)
