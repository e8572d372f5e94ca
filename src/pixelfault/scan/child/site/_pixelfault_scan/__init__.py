"""Runs inside the target interpreter, from its PYTHONPATH: Python 3.7 and newer."""
