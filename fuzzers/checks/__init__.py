"""The building blocks of reproducers.

These modules are never imported. The driver copies the definitions that an example uses into one
standalone script, so all top-level names in this folder share a namespace and must differ.
"""
