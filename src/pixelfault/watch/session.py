"""One watched command, from its start to the explanation of its death."""

import contextlib
import os
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pixelfault import files
from pixelfault.dumps.faulthandler import SIGNALS
from pixelfault.probe import watched
from pixelfault.probe.dumping import DUMP_SIGNAL
from pixelfault.terminal import say
from pixelfault.watch.folder import DumpFolder, ProcessDump
from pixelfault.watch.relay import Relay

_SWEEP_SECONDS = 2.0
_SHOWN_DUMPS = 3
_FAULTS = {-signal.Signals[name]: name for name in SIGNALS.values()}
_OUT_OF_REACH = (
    "Out of reach are other languages, Python before 3.7 or with -I, -E or -S, and a process whose "
    "PYTHONPATH was replaced. If there is a dump in the output, give it to `pixelfault explain`."
)


@dataclass(frozen=True)
class Reading:
    """What the front end makes of some dumps."""

    text: str
    notable: bool
    """They show a known bug, or a worker's death."""


def watch(command: Sequence[str], artifacts: Path, read: Callable[[str], Reading]) -> int:
    """Return the command's ending, for `end_as`. Nothing is printed or kept if all goes well."""
    with tempfile.TemporaryDirectory(prefix="pixelfault-", ignore_cleanup_errors=True) as scratch:
        folder = DumpFolder(Path(scratch).resolve())
        session = _Session(folder, artifacts.absolute(), read)
        relay = Relay(command, watched.variables_for_children(scratch))
        next_sweep = time.monotonic() + _SWEEP_SECONDS
        while (ending := relay.ending()) is None:
            number = relay.next_signal(_SWEEP_SECONDS)
            if number == DUMP_SIGNAL:
                with _harmlessly():
                    session.dump_everything()
            elif number:
                relay.pass_on(number)
            elif time.monotonic() >= next_sweep:
                next_sweep = time.monotonic() + _SWEEP_SECONDS
                with _harmlessly():
                    session.keep_crashes()
        with _harmlessly():
            session.finish(ending)
    return ending


@contextlib.contextmanager
def _harmlessly() -> Iterator[None]:
    """No trouble of ours, such as a full disk, may end the command or change its status."""
    try:
        yield
    except Exception as error:
        _tell(f"could not report: {error}")


class _Session:
    def __init__(self, folder: DumpFolder, artifacts: Path, read: Callable[[str], Reading]) -> None:
        self._folder = folder
        self._kept = artifacts / f"watch-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        self._read = read
        self._crashes: list[ProcessDump] = []
        self._names: Counter[int] = Counter()

    def keep_crashes(self, everything: bool = False) -> None:
        """At once, since a run that has lost a worker may hang until it is killed, and we too."""
        for dump in self._folder.sweep(everything):
            self._crashes.append(dump)
            _tell(f"process {dump.pid} {dump.state}: {self._keep(dump)}")

    def dump_everything(self) -> None:
        self.keep_crashes()
        living = self._folder.ask_the_living()
        for dump in living:
            _tell(f"process {dump.pid} is {dump.state}: {self._keep(dump)}")
        if not living:
            _tell(f"no Python process could be asked for a dump. {_OUT_OF_REACH}")
        if self._crashes or living:
            _say(self._reading(self._crashes + living).text)

    def finish(self, ending: int) -> None:
        self.keep_crashes(everything=True)
        exceptions = self._folder.exceptions if ending else []
        if self._crashes:
            for dump in self._crashes[:_SHOWN_DUMPS]:
                _say(f"\n{dump}".rstrip())
            for dump in exceptions:
                self._keep(dump)
            _say(self._reading(self._crashes).text)
        elif exceptions and (reading := self._reading(exceptions)).notable:
            for dump in exceptions:
                _tell(f"process {dump.pid} {dump.state}: {self._keep(dump)}")
            _say(reading.text)
        elif ending == -signal.SIGKILL:
            _tell(
                "the command died of SIGKILL, which leaves no dump. Unless somebody killed it, "
                "it ran out of memory: see `dmesg`, or the job's memory limit."
            )
        elif name := _FAULTS.get(ending):
            _tell(f"the command died of {name}, and left no dump here. {_OUT_OF_REACH}")

    def _reading(self, dumps: list[ProcessDump]) -> Reading:
        reading = self._read("\n".join(map(str, dumps)))
        return Reading(f"\n{reading.text}", reading.notable)

    def _keep(self, dump: ProcessDump) -> str:
        """Return where it is. A process that is dumped again gets another file."""
        self._names[dump.pid] += 1
        again = f"-{self._names[dump.pid]}" if self._names[dump.pid] > 1 else ""
        path = self._kept / f"{dump.pid}{again}.txt"
        try:
            files.write_text(path, str(dump))
        except OSError as error:
            return f"cannot write {path} ({error.strerror}; use --artifacts), so here it is\n{dump}"
        return str(path)


def _tell(message: str) -> None:
    _say(f"pixelfault: {message}")


def _say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal or the pipe may be gone
        say(text)
