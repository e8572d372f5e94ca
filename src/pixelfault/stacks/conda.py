"""Solve and install conda-forge packages with py-rattler.

This runs as a program of its own, which keeps rattler's threads out of a driver that forks and
lets Ctrl-C stop it like any other tool.
"""

import argparse
import asyncio
import os
import sys
from pathlib import Path

import rattler


async def _work(options: argparse.Namespace) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [rattler.MatchSpec(spec, strict=False) for spec in options.specs],  # dots in builds
        gateway=rattler.Gateway(cache_dir=options.index_cache),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if options.prefix:
        await rattler.install(
            records,
            options.prefix,
            cache_dir=options.downloads,
            execute_link_scripts=False,
            show_progress=False,
        )
    for pin in sorted(f"{one.name.normalized} =={one.version} {one.build}" for one in records):
        print(pin, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--index-cache", type=Path, required=True)
    parser.add_argument("--downloads", type=Path)
    parser.add_argument("--prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    status = 0
    try:
        asyncio.run(_work(parser.parse_args()))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads may still call into an interpreter that is shutting down


if __name__ == "__main__":
    main()
