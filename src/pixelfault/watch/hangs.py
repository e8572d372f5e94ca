"""Find the process that holds a run up, say why, and if asked end the run."""

import contextlib
import resource
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from pixelfault.diagnosis.diagnosis import Cause, Diagnosis
from pixelfault.dumps.native import native_frames
from pixelfault.probe import tree
from pixelfault.probe.recording.record import TO_EXIT
from pixelfault.watch import handles, raised
from pixelfault.watch.evidence import activity, given, sentence, where, with_sample
from pixelfault.watch.folder import ProcessDump, has_ended
from pixelfault.watch.processes import Process, Processes
from pixelfault.watch.records import Phase, Spot

_ABORT_SECONDS = 10.0
_GRACE_SECONDS = 5.0
_LOOP = "Python code runs, but this one sample never returns: look for a loop that retries."
_SPAWN = (
    "A fork copies locks but not the threads that hold them. Start the workers with "
    "`multiprocessing_context='spawn'`, or do not use that library before the fork."
)


@dataclass(frozen=True)
class Hang:
    stuck: Process
    waiter: Process | None
    """The process that waits for its batch."""
    steps: int
    seconds: float
    busy: bool
    effort: str
    lone_wait: bool
    """Its only thread waits for a lock, which no other thread of its own can release."""

    @property
    def is_over(self) -> bool:
        return self.stuck.stalled < self.seconds or self.stuck.record.steps != self.steps


def find_hang(processes: Processes, after: float) -> Hang | None:
    """Time spent outside the DataLoader, as on validation or a checkpoint, is never a hang."""
    stalled = [one for one in processes.living.values() if one.stalled >= after]
    stalled.sort(key=lambda one: -one.stalled)
    for process in stalled:
        if process.record.is_loading or process.record.in_call:
            waiter = _reader_of(process, processes)
            # A worker that reads ahead may wait for the training loop, as on a replay buffer.
            if waiter is None or (waiter.record.waiting and waiter.stalled >= after):
                return hang_of(process, waiter)
    for process in stalled:
        below = processes.below(process)
        if process.record.waiting and not any(_is_moving(one, after) for one in below):
            starting = [one for one in below if one.record.phase is Phase.STARTING]
            return hang_of(starting[0], process) if starting else hang_of(process, None)
    return None


def _reader_of(worker: Process, processes: Processes) -> Process | None:
    ancestor = worker if worker.record.notes.worker else None
    while ancestor := ancestor and processes.living.get(ancestor.parent):
        if ancestor.record.steps:  # a fork server has none
            return ancestor
    return None


def _is_moving(process: Process, after: float) -> bool:
    is_importing = not process.record.steps and process.is_busy  # as a spawned worker does
    return process.stalled < after or is_importing


def hang_of(stuck: Process, waiter: Process | None) -> Hang:
    """Take the process's state now, before asking for its stacks wakes it."""
    waits_in, threads = "", 0
    with contextlib.suppress(OSError, psutil.Error):
        threads = psutil.Process(stuck.pid).num_threads()
        waits_in = Path(f"/proc/{stuck.pid}/wchan").read_text()
    # The threads of a process that waits for its workers may be busy with anything.
    only_waits = stuck.record.waiting and not stuck.record.is_loading and stuck.state != "R"
    busy = stuck.is_busy and not only_waits
    if busy:
        effort = f"it uses {stuck.cpu_share:.0%} of a core"
        if stuck.repeats_itself:
            effort += ", and keeps opening files or calling libraries"
    elif stuck.state == "D":
        effort = "it waits in the kernel, as for a disk or a network file system"
    elif stuck.state in "Tt":
        effort = "it has been stopped, by a signal or a debugger"
    else:
        effort = "it is asleep, waiting for a lock" if "futex" in waits_in else "it is asleep"
    lone_wait = not busy and threads == 1 and "futex" in waits_in
    return Hang(stuck, waiter, stuck.record.steps, stuck.stalled, busy, effort, lone_wait)


def is_own_loop(hang: Hang, dump: ProcessDump | None) -> bool:
    """The program's code goes round, so the library call that a look happens on is innocent."""
    record = hang.stuck.record
    in_python = dump is not None and not dump.in_native_code
    return in_python and hang.busy and record.is_loading and not record.notes.when_asked.call


def diagnose_hang(hang: Hang, dump: ProcessDump | None, processes: Processes) -> Diagnosis:
    stuck = hang.stuck
    place = where(dump.text) if dump else None
    in_native_code = dump is not None and dump.in_native_code
    cause, state = (Cause.BUSY_LOOP, "busy") if hang.busy else (Cause.DEADLOCK, "blocked")
    notes = stuck.record.notes
    spot = notes.at_fault if in_native_code else notes.when_asked if dump else Spot()
    found = with_sample(Diagnosis(cause, ""), stuck, spot)
    call = None if is_own_loop(hang, dump) else found.call
    doing = (f" in {call}" if call else "") + (activity(stuck) or _waiting_for(stuck))
    found = replace(
        found,
        summary=sentence(
            f"{stuck.name} is {state}{doing}, with no progress for {hang.seconds:.0f} s"
        ),
        evidence=given(hang.effort, place),
        call=call,
        native_frames=tuple(map(str, native_frames(dump.text))) if dump else (),
    )
    if not activity(stuck) and (lost := _lost_work(found, stuck, processes)):
        return lost
    if is_own_loop(hang, dump):
        return replace(found, advice=(_LOOP,))
    handle = handles.shared_handle(stuck, place or "")
    if handle and handle.reader_failed and in_native_code and found.path in (None, handle.path):
        return handles.blamed_on(handle, found)
    if hang.lone_wait and notes.forked:
        alone = "it was forked, and has no other thread that could release that lock"
        found = replace(found, evidence=(*found.evidence, alone), advice=(_SPAWN,))
    return handles.mentioning(handle, found)


def _waiting_for(process: Process) -> str:
    if process.record.waiting == TO_EXIT:
        return " at exit, closing the queues to its DataLoader workers"
    return " waiting for its DataLoader" if process.record.waiting else ""


def _lost_work(found: Diagnosis, waiter: Process, processes: Processes) -> Diagnosis | None:
    """A batch or a worker that was lost to an error leaves the main process waiting for good."""
    began = time.time() - waiter.stalled - 5
    children = [one for one in processes.ended.values() if one.parent in (0, waiter.pid)]
    for process in (*processes.below(waiter), *children):
        notes = process.record.notes
        if notes.lost_batch and process.ended_at is None:
            error, event = notes.lost_batch, "could not send a batch, and dropped it"
        elif notes.uncaught and notes.uncaught.time > began:
            error, event = notes.uncaught, "ended with an error"
        else:
            continue
        why = raised.diagnose_error(error, processes)
        if why.cause is not Cause.UNKNOWN:
            return replace(why, evidence=(*why.evidence, found.summary))
        lost = f"{process.name} {event}: {error.headline}"
        return replace(found, evidence=(lost, *found.evidence))
    return None


def end_run(pids: Sequence[int], aborted: int | None) -> None:
    """First abort one process, which makes it write its native stack and the call's arguments."""
    # Stopped, the others cannot take that for the run's failure and tell of it.
    tree.send([pid for pid in pids if pid != aborted], signal.SIGSTOP)
    if aborted:
        with contextlib.suppress(OSError):
            resource.prlimit(aborted, resource.RLIMIT_CORE, (1, 1))  # 0 does not stop a piped core
        tree.send([aborted], signal.SIGABRT)
        _wait_until(lambda: has_ended(aborted), _ABORT_SECONDS)
    tree.send(list(pids), signal.SIGTERM)
    tree.send(list(pids), signal.SIGCONT)
    _wait_until(lambda: all(map(has_ended, pids)), _GRACE_SECONDS)
    tree.send([pid for pid in pids if not has_ended(pid)], signal.SIGKILL)


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
