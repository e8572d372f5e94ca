"""All code for the target interpreter: standard library only, Python 3.7 and newer.

There its name is `_pixelfault.probe` (see `site/_pixelfault.py`), so imports here are relative.
"""
