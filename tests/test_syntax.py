import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pixelfault.syntax import parse_expression, parse_module


@pytest.fixture
def threads_switch_inside_the_parser():
    """A collection is where a thread can lose its turn while it builds a tree."""
    thresholds = gc.get_threshold()
    gc.callbacks.append(lambda *_: time.sleep(1e-5))
    gc.set_threshold(50, 10**6, 10**6)
    yield
    gc.set_threshold(*thresholds)
    gc.callbacks.pop()


def test_threads_can_parse_at_once(threads_switch_inside_the_parser):
    def length(count):
        source = f"[{'f(x, [y]),' * count}]"
        tree = parse_expression(source) if count % 2 else parse_module(source).body[0].value
        return len(tree.elts)

    counts = list(range(100, 140))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(length, counts)) == counts
