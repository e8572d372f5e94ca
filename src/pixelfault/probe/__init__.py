"""Runs inside the target interpreter: standard library only, Python 3.7 and newer.

It is loaded by path under the name `_pixelfault_probe`, so imports here are relative.
"""
