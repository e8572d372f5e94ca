"""The entry point, started by path: `python __main__.py MODULE [ARGUMENT ...]`."""

import importlib
import os
import sys

sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
importlib.import_module("fuzzers." + sys.argv[1]).main(*sys.argv[2:])
