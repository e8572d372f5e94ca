"""`nox -s crashes` is the main job; `nox -l` lists the rest."""

import os
import shutil
from pathlib import Path

import nox

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["crashes"]
nox.options.reuse_venv = "yes"

ROOT = Path(__file__).parent
ARTIFACTS = Path("artifacts")
PYPROJECT = nox.project.load_toml(ROOT / "pyproject.toml")
MAX_WORKERS = 4  # each worker keeps its own warm copies of torch


def install(session: nox.Session, extras: str, *groups: str) -> None:
    session.install(
        "--quiet", "-e", f".[{extras}]", *nox.project.dependency_groups(PYPROJECT, *groups)
    )


def workers() -> str:
    return f"--numprocesses={min(MAX_WORKERS, len(os.sched_getaffinity(0)))}"


def run_cases(session: nox.Session, artifacts: Path, *arguments: str) -> None:
    """Run the corpus under pytest-forked and pytest-xdist, into a fresh artifacts folder."""
    shutil.rmtree(artifacts, ignore_errors=True)
    session.run(
        *("pytest", "-p", "pixelfault.plugin", "-o", "testpaths=repro corpus"),
        *("--forked", workers(), "--maxschedchunk=4", "-rN"),
        *(f"--artifacts={artifacts}", f"--junitxml={artifacts}/junit.xml", *arguments),
    )


@nox.session
def crashes(session: nox.Session) -> None:
    """Run every case on real, pinned libraries. Arguments go to pytest: -- -k ffcv."""
    install(session, "suite,native")
    run_cases(session, ARTIFACTS / "crashes", *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Test pixelfault itself. Downloads no torch."""
    install(session, "suite,native,dask", "tests")
    session.run("pytest", workers(), *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Run ruff, strict mypy and the import rules."""
    install(session, "suite,dask", "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def bench(session: nox.Session) -> None:
    """Run the scripts in benchmarks/, or one of them: -- startup."""
    install(session, "suite,native")
    names = session.posargs[:1] or [path.stem for path in sorted(ROOT.glob("benchmarks/[!_]*.py"))]
    for name in names:
        session.run("python", f"benchmarks/{name}.py", *session.posargs[1:])
