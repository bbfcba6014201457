"""Install the last commit as a user would, and use it outside the checkout."""

from __future__ import annotations

import argparse
import contextlib
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
JOB = ROOT / "tools/installed_job.py"

#: With the folder and the flags of `./dev build`, ccache has most objects already.
CPU_ONLY = [
    "--config-settings=cmake.define.GRAPHRT_CUDA=OFF",
    "--config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache",
    f"--config-settings=cmake.define.GRAPHRT_WERROR={os.environ.get('CI', 'OFF')}",
    "--config-settings=build-dir=build/dev",
]

#: From conda-forge: the oldest Python with the oldest PyTorch and NumPy, and the newest Python.
ENVIRONMENTS = {
    "oldest": ["python=3.11", "pytorch=2.7.*=cpu*", "numpy=2.1", "pip"],
    "newest": ["python", "numpy", "pip"],
}

#: Processors that qemu emulates, and the best instruction set that each has.
PROCESSORS = {"Nehalem": "baseline", "SandyBridge": "baseline", "Haswell": "avx2"}


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def _pip(python: object, *arguments: object) -> None:
    _run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def _use(python: Path, *package: object) -> None:
    _pip(python, "install", *package)
    _run(python.with_name("graphrt"), "info")
    _run(python, JOB)


def _new_venv(name: str) -> Path:
    _run(sys.executable, "-m", "venv", name)
    return Path(name, "bin/python").absolute()


def _release() -> None:
    python = _new_venv("builder")
    _pip(python, "install", "build")
    _run("git", "clone", "--quiet", ROOT, "clone")
    _run(python, "-m", "build", "--sdist", "--outdir=dist", "clone")
    sdist = next(Path("dist").glob("*.tar.gz"))
    _pip(python, "wheel", "--no-deps", "--wheel-dir=dist", *CPU_ONLY, sdist)
    wheel = next(Path("dist").glob("*.whl"))
    print(f"{wheel.name} takes {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    _use(python, wheel)
    _use(_new_venv("from-sdist"), *CPU_ONLY, sdist)
    for name, packages in ENVIRONMENTS.items():
        prefix = Path(name).absolute()
        _run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
        _use(prefix / "bin/python", wheel)
    for processor, simd in PROCESSORS.items() if platform.machine() == "x86_64" else ():
        _run("qemu-x86_64", "-cpu", f"{processor},check=off", python, JOB, simd)


def main() -> None:
    """Raise if any step fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", action="store_true", help="also check the sdist and the wheel")
    release = parser.parse_args().release
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["CCACHE_BASEDIR"] = tempfile.gettempdir()
        os.environ.setdefault("CXX", "c++")
        _use(_new_venv("from-git"), *CPU_ONLY, f"git+{ROOT.as_uri()}")
        if release:
            _release()


if __name__ == "__main__":
    main()
