import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import eventually

from pixelfault.stacks.cache import Slot
from pixelfault.stacks.tools import Stopped, Tools, stopping_when


def test_stopping_ends_that_threads_installer_and_nothing_else(tmp_path):
    stop, tools, started = threading.Event(), Tools("demo", tmp_path, print), tmp_path / "started"

    def install():
        with stopping_when(stop):
            tools.run("", ["sh", "-c", f"sleep 600 & touch {started}; wait"], dict(os.environ))

    with ThreadPoolExecutor(1) as pool, subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        building = pool.submit(install)
        eventually(started.exists)
        stop.set()
        assert isinstance(building.exception(timeout=60), Stopped)
        assert other.poll() is None
    assert tools.run("", ["cat"], dict(os.environ), stdin="still works") == "still works"


def test_stopping_ends_a_wait_for_a_lock(tmp_path):
    slot, stop = Slot(tmp_path / "stacks" / "demo"), threading.Event()
    waiting = slot.locked(lambda _: stop.set())
    with slot.locked(), stopping_when(stop), pytest.raises(Stopped), waiting:
        pass
