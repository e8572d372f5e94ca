"""Follow one running job: drain its output, and stop it at its deadline or memory limit."""

import contextlib
import os
import select
import signal
import socket
import time
from dataclasses import dataclass
from pathlib import Path

from pixelfault.cases.outcome import Outcome
from pixelfault.probe import script, tree
from pixelfault.probe.dumping import DUMP_SIGNAL
from pixelfault.runner.job import Job
from pixelfault.runner.memory import MemoryWatch
from pixelfault.runner.native import end_stalled

IMPORT_SECONDS = 300.0
"""How long importing the libraries may take, outside of any deadline."""
_TICK_SECONDS = 0.04
_DUMP_SECONDS = 2.0
_STOP_SECONDS = 60.0
KEPT_BYTES = 256 * 1024  # of each end of an output


class Output:
    """A child's output, kept in bounded memory however much it prints."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def read(self) -> bool:
        """Take what is waiting. False once every writer has closed the pipe."""
        try:
            data = os.read(self.descriptor, 2**20)
        except BlockingIOError:
            return True
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES]
        self._total += len(data)
        return bool(data)

    def text(self) -> str:
        dropped = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")


@dataclass(frozen=True)
class Ending:
    pid: int | None
    status: int | None
    """As from waitpid. None if the probe died before it could tell."""
    stopped_for: Outcome | None
    stdout: str
    stderr: str
    seconds: float


class Supervisor:
    def __init__(
        self, job: Job, scratch: Path, probe_pid: int, reply: socket.socket, pipes: list[int]
    ) -> None:
        self._job = job
        self._scratch = scratch
        self._probe_pid = probe_pid
        self._reply = reply
        self._outputs = {pipe: Output(pipe) for pipe in pipes}
        self._answers: list[int] = []
        self._over = False
        self._poll = select.poll()
        for source in (reply.fileno(), *pipes):
            self._poll.register(source, select.POLLIN)

    def follow(self) -> Ending:
        started = time.monotonic()
        memory = MemoryWatch(self._probe_pid, self._job.memory)
        stopped_for = self._until_limit(memory)
        if stopped_for:
            self._stop(_DUMP_SECONDS if stopped_for is Outcome.HANG else _TICK_SECONDS)
        pid, status, peak, faults = [*self._answers, None, None, None, None][:4]
        if pid and status is None:  # the probe is gone, and cannot clear up
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        if not stopped_for and peak and memory.peak_exceeded(peak, faults):
            stopped_for = Outcome.MEMORY
        for output in self._outputs.values():
            output.read()
        stdout, stderr = (output.text() for output in self._outputs.values())
        return Ending(pid, status, stopped_for, stdout, stderr, time.monotonic() - started)

    def _until_limit(self, memory: MemoryWatch) -> Outcome | None:
        running = importing = unchecked = 0.0
        while True:
            waited = self._listen(_TICK_SECONDS)
            if self._over:
                return None
            if importing < IMPORT_SECONDS and (self._scratch / script.IMPORTING).is_symlink():
                importing += waited
            else:
                running += waited
            if (unchecked := unchecked + waited) > 1:
                unchecked = 0.0
                end_stalled(self._scratch / script.DUMPS, tree.descendants(self._probe_pid))
            if self._job.made_progress and self._job.made_progress():
                running = 0.0
            if memory.exceeded():
                return Outcome.MEMORY
            if running > self._job.timeout:
                return Outcome.HANG

    def _listen(self, seconds: float) -> float:
        """Read for that long, or until the job is over. Return how long it was."""
        started = time.monotonic()
        while not self._over and (left := started + seconds - time.monotonic()) > 0:
            for source, _ in self._poll.poll(left * 1000):
                if source not in self._outputs:
                    answer = self._reply.recv(256)
                    self._answers += map(int, answer.split())
                    self._over = not answer or len(self._answers) > 1
                elif not self._outputs[source].read():
                    self._poll.unregister(source)
        return time.monotonic() - started

    def _stop(self, patience: float) -> None:
        """Ask each Python process for its stacks, wait until they stop growing, then end it all."""
        tree.note_unreaped(self._probe_pid, str(self._scratch / script.DUMPS))
        dumps = [
            (pid, path)
            for pid in tree.descendants(self._probe_pid)
            if (path := self._scratch / script.DUMPS / f"{pid}.txt").exists()
        ]
        tree.send([pid for pid, _ in dumps], DUMP_SIGNAL)
        before = None
        while patience > 0 and not self._over:
            patience -= self._listen(_TICK_SECONDS)
            sizes = [path.stat().st_size for _, path in dumps]
            if all(sizes) and sizes == before:
                break
            before = sizes
        self._reply.shutdown(socket.SHUT_WR)
        self._listen(_STOP_SECONDS)
