"""Build from the last commit all that a release uploads, into dist, and test it."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import checks
from commands import ROOT, conda, new_venv, pip, run
from wheels import Toolchain, cpu_wheel, cuda_wheel

WORK, DIST = ROOT / "build/release", ROOT / "dist"
OLDEST, FREE_THREADED = "3.11", "3.14"

#: The newest toolkit of CUDA 12 is the first to know every card. 13.0 asks least of the driver.
TOOLKITS = {12: "12.9", 13: "13.0"}


def _build(project: Path, folder: Path, *what: str) -> list[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    run(sys.executable, "-m", "build", "--quiet", *what, "--outdir", folder, project)
    return sorted(folder.iterdir())


@functools.cache
def _clone() -> Path:
    shutil.rmtree(WORK / "clone", ignore_errors=True)
    run("git", "clone", "--quiet", ROOT, WORK / "clone")
    return WORK / "clone"


@functools.cache
def _sdist() -> Path:
    return _build(_clone(), WORK / "sdist", "--sdist")[0]


@functools.cache
def _source() -> Path:
    """Every wheel is built from the source distribution, which shows that it is complete."""
    folder = WORK / _sdist().name.removesuffix(".tar.gz")
    shutil.rmtree(folder, ignore_errors=True)
    # The archive's times are fixed, and would hide a change from the build.
    run("tar", "--extract", "--touch", "--file", _sdist(), "--directory", WORK)
    return folder


def _python(name: str, package: str) -> Path:
    """From conda-forge. Debian's and Ubuntu's headers work only with the system's own compiler."""
    python = conda(name, package, "pip") / "bin/python"
    pip(python, "install", "scikit-build-core")
    return python


def _free_threaded_python() -> Path:
    return _python("free-threaded", f"python-freethreading={FREE_THREADED}")


def _cpu_wheels(tools: Toolchain) -> list[Path]:
    """For the stable ABI, and for free-threaded Python."""
    pythons = [_python("stable-abi", f"python={OLDEST}"), _free_threaded_python()]
    wheels = [cpu_wheel(tools, _source(), python, DIST) for python in pythons]
    for wheel in wheels:
        checks.check_size(wheel)
    return wheels


def _sources() -> None:
    shutil.copy(_sdist(), DIST)
    python = new_venv(WORK / "stand-ins")
    for project in _clone().glob("python/stand_ins/*/pyproject.toml"):
        wheel, sdist = _build(project.parent, WORK / "stand-in")
        checks.check_stand_in(python, project.parent, wheel)
        for path in (wheel, sdist):
            shutil.copy(path, DIST)


def _x86_64() -> None:
    tools = Toolchain.install("x86_64", WORK / "x86_64")
    stable, free_threaded = _cpu_wheels(tools)
    checks.check_x86(tools, stable)
    checks.check_free_threaded(_free_threaded_python(), free_threaded)


def _aarch64() -> None:
    tools = Toolchain.install("aarch64", WORK / "aarch64")
    stable, free_threaded = _cpu_wheels(tools)
    checks.check_arm_wheel(tools, stable, OLDEST)
    checks.check_arm_wheel(tools, stable, FREE_THREADED)
    checks.check_arm_wheel(tools, free_threaded, f"{FREE_THREADED}t")
    checks.check_arm_suite(tools, _source())


def _cuda(major: int) -> None:
    cuda_wheel(Toolchain.install("x86_64", WORK / f"cuda{major}"), _source(), TOOLKITS[major], DIST)
    checks.check_cuda(major, DIST)


STEPS: dict[str, Callable[[], None]] = {
    "sources": _sources,
    "x86_64": _x86_64,
    "aarch64": _aarch64,
    **{f"cuda{major}": functools.partial(_cuda, major) for major in TOOLKITS},
}


def main() -> None:
    """Raise if any step fails."""
    parser = argparse.ArgumentParser(prog="./dev release", description=__doc__)
    some = f"some of {', '.join(STEPS)}; the CUDA steps need the wheel of x86_64 in dist"
    parser.add_argument("steps", nargs="*", help=some)
    steps = parser.parse_args().steps
    if unknown := set(steps) - set(STEPS):
        parser.error(f"unknown step {unknown.pop()!r}; choose from {', '.join(STEPS)}")
    if shutil.which("micromamba") is None:
        parser.error("it needs micromamba on the PATH, to fetch conda-forge's compilers")
    if not steps:
        shutil.rmtree(DIST, ignore_errors=True)
    for folder in (WORK, DIST):
        folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(WORK):
        os.environ["CCACHE_BASEDIR"] = str(WORK)
        for name in steps or STEPS:
            print(f"==> {name}", flush=True)
            STEPS[name]()
    run("twine", "--no-color", "check", "--strict", *sorted(DIST.iterdir()))
    for path in sorted(DIST.iterdir()):
        print(f"{path.stat().st_size / 1e6:6.2f} MB  {path.name}")


if __name__ == "__main__":
    main()
