"""The script of every scan job. In a warm probe its import has happened already."""

import importlib
import sys

importlib.import_module("_pixelfault_scan.batch").main(sys.argv[1])
