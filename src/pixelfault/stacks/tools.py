"""Running the installers: with a heartbeat, a readable failure, and nothing left behind."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from pixelfault.errors import BuildError
from pixelfault.paths import cache_dir
from pixelfault.probe.tree import die_with_parent
from pixelfault.stacks.environment import process_variables
from pixelfault.terminal import Progress

POLL_SECONDS = 0.05
_HEARTBEAT_SECONDS = 15
_LOG_LINES = 12
_INDEX_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
_stop_event: ContextVar[threading.Event | None] = ContextVar("stop_event", default=None)


class Stopped(Exception):
    """A build was called off. This is no BuildError, so nothing falls back on another attempt."""


@contextlib.contextmanager
def stopping_when(event: threading.Event) -> Iterator[None]:
    """Make this thread's installers, and its waits for a lock, raise `Stopped` once it is set."""
    token = _stop_event.set(event)
    try:
        yield
    finally:
        _stop_event.reset(token)


def check_stopped() -> None:
    if (event := _stop_event.get()) and event.is_set():
        raise Stopped


def chosen_index() -> str | None:
    """The package index that the user has set for uv or pip, if any."""
    return next(filter(None, map(os.environ.get, _INDEX_VARIABLES)), None)


@dataclass(frozen=True)
class Tools:
    """The installers, working for one stack."""

    stack_name: str
    downloads: Path
    progress: Progress

    def conda(self, doing: str, specs: Sequence[str], prefix: Path | None = None) -> list[str]:
        """Solve, install if there is a prefix, and return the pins."""
        command: list[str | Path] = [sys.executable, "-m", "pixelfault.stacks.conda"]
        command += ["--index-cache", cache_dir() / "conda-index"]
        if prefix:
            command += ["--prefix", prefix, "--downloads", self.downloads / "conda"]
        return self.run(doing, [*command, *specs], dict(os.environ)).splitlines()

    def uv(
        self,
        doing: str,
        arguments: Sequence[str | Path],
        stdin: str = "",
        variables: Mapping[str, str] | None = None,
    ) -> str:
        import uv

        settings = {
            "UV_SYSTEM_CERTS": "1",  # for company certificates
            "UV_HTTP_TIMEOUT": "300",
            **process_variables(managed=True),
            **(variables or {}),
            "UV_CACHE_DIR": str(self.downloads / "uv"),
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_NO_CONFIG": "1",  # the project in the current folder has no say in a stack
        }
        if index := chosen_index():
            settings["UV_DEFAULT_INDEX"] = index
        return self.run(doing, [uv.find_uv_bin(), "--color=never", *arguments], settings, stdin)

    def run(
        self, doing: str, command: Sequence[str | Path], variables: dict[str, str], stdin: str = ""
    ) -> str:
        """Return the tool's stdout. An empty `doing` is a quick step, not worth announcing."""
        check_stopped()
        if doing:
            self.progress(f"{self.stack_name}: {doing}")
        with (
            _file_holding(stdin) as source,
            subprocess.Popen(
                command,
                stdin=source,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=variables,
                cwd="/",
                start_new_session=True,
                preexec_fn=die_with_parent,  # a killed build must not write on under its repair
            ) as tool,
        ):
            try:
                output, log = self._wait(tool, doing or "working")
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(tool.pid, signal.SIGKILL)
        if tool.returncode:
            tail = "\n".join(log.strip().splitlines()[-_LOG_LINES:])
            raise BuildError(tail or f"{Path(command[0]).name} ended with status {tool.returncode}")
        return output

    def _wait(self, tool: "subprocess.Popen[str]", doing: str) -> tuple[str, str]:
        started, next_beat = time.monotonic(), _HEARTBEAT_SECONDS
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return tool.communicate(timeout=POLL_SECONDS)
            check_stopped()
            if (waited := time.monotonic() - started) >= next_beat:
                self.progress(f"{self.stack_name}: {doing} ({waited:.0f} s)")
                next_beat += _HEARTBEAT_SECONDS


@contextlib.contextmanager
def _file_holding(text: str) -> Iterator[IO[bytes]]:
    """A file stands in for a pipe, whose writing would not resume after a timeout."""
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        yield file
