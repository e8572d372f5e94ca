"""The script of every scan job. In a warm probe its import has happened already."""

import importlib
import sys

folder = sys.argv[1]  # importing the user's code replaces sys.argv
importlib.import_module("_pixelfault_scan.batch").main(folder)
