"""Tries what was built, each time in a new environment with no compiler on the path."""

from __future__ import annotations

import itertools
import shutil
import sys
import sysconfig
from pathlib import Path

from commands import HERE, conda, new_venv, pip, run, site_packages
from wheels import GLIBC, Toolchain

JOB = HERE / "installed_job.py"
MOST_BYTES = 5_000_000

#: Processors that qemu emulates, and the best instruction set that each has.
PROCESSORS = {"Nehalem": "baseline", "SandyBridge": "baseline", "Haswell": "avx2"}


def _alone(python: Path) -> dict[str, object]:
    return {"PATH": python.parent, "PYTHONPATH": ""}


def use(python: Path) -> None:
    """Run the command and the main job."""
    run(python.with_name("graphrt"), "info", env=_alone(python))
    run(python, JOB, env=_alone(python))


def _install(name: str, base: object, *packages: object, sharing: bool = False) -> Path:
    options = ["--system-site-packages"] if sharing else []
    python = new_venv(Path(name), base, *options)
    pip(python, "install", "--only-binary=:all:", *packages, env=_alone(python))
    return python


def _beside(python: Path, *others: str) -> None:
    for order in itertools.permutations(["graphrt", *others]):
        run(python, HERE / "one_pool.py", *order, env=_alone(python))


def check_stand_in(python: Path, project: Path, package: object) -> None:
    """Without PyTorch, so it checks only that every module is there, the linked ones too."""
    pip(python, "install", "--no-deps", package)
    site = site_packages(python)
    for module in project.glob(f"{project.name}/**/*.py"):
        if (site / module.relative_to(project)).read_bytes() != module.read_bytes():
            raise RuntimeError(f"the installed {project.name} has another {module.name}")


def check_size(wheel: Path) -> None:
    """A CPU wheel stays small."""
    if (size := wheel.stat().st_size) > MOST_BYTES:
        raise RuntimeError(f"{wheel.name} has grown to {size} bytes")


def check_x86(tools: Toolchain, wheel: Path) -> None:
    """On the oldest and newest Python, beside other users of OpenMP, and on old processors."""
    beside = ["scikit-learn", "scipy"]
    oldest = conda("oldest", "python=3.11", "pytorch=2.7.*=cpu*", "numpy=2.1", *beside)
    python = _install("oldest", oldest / "bin/python", wheel, sharing=True)
    use(python)
    _beside(python, "torch", "sklearn")

    newest = conda("newest", "python-gil", "libopenblas=*=openmp*", *beside)
    python = _install("newest", newest / "bin/python", wheel, sharing=True)
    use(python)
    _beside(python, "scipy", "sklearn")

    python = _install("pypi", sys.executable, wheel)
    for processor, simd in PROCESSORS.items():
        run("qemu-x86_64", "-cpu", f"{processor},check=off", python, JOB, simd)
    # PyPI's PyTorch takes gigabytes, so it is borrowed from the environment that runs this.
    (site_packages(python) / "borrowed.pth").write_text(sysconfig.get_path("platlib"))
    use(python)
    _beside(python, "torch", "sklearn")

    print(f"With glibc {GLIBC} itself:", flush=True)
    python = _install("old-glibc", oldest / "bin/python", wheel)
    libraries = f"{tools.sysroot}/lib64:{oldest}/lib"
    run(tools.sysroot / "lib64/ld-linux-x86-64.so.2", "--library-path", libraries, python, JOB)


def check_free_threaded(base: Path, wheel: Path) -> None:
    """The main job, and many threads at once."""
    python = _install("free-threaded", base, wheel)
    use(python)
    run(python, HERE / "many_threads.py", env=_alone(python))


def _emulator(tools: Toolchain) -> list[object]:
    libraries = f"LD_LIBRARY_PATH={tools.runtime}/lib"
    return [shutil.which("qemu-aarch64"), "-L", tools.sysroot, "-E", libraries]


def check_arm_wheel(tools: Toolchain, wheel: Path, version: str) -> None:
    """Run the main job under qemu. `version` is a Python's, such as 3.11 or 3.14t."""
    number = version.removesuffix("t")
    abi = f"cp{version.replace('.', '')}"
    spec = f"python={number}.*=*_{abi}" if version != number else f"python={number}"
    prefix = conda(f"arm-{version}", spec, platform="linux-aarch64")
    site = Path(f"arm-{version}").absolute()
    shutil.rmtree(site, ignore_errors=True)
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in (17, 27, 28)]
    target = [f"--python-version={number}", f"--abi={abi}", *platforms, f"--target={site}"]
    pip(sys.executable, "install", "--only-binary=:all:", "--no-compile", *target, wheel)
    python = prefix / "bin/python"
    run(*_emulator(tools), python, JOB, "baseline", env=_alone(python) | {"PYTHONPATH": site})


def check_arm_suite(tools: Toolchain, source: Path) -> None:
    """Run the C++ tests under qemu, on the objects that are in the wheel."""
    gtest = tools.build.with_name("gtest")
    tools.cmake(
        *(Path("/usr/src/googletest"), gtest, "install"),
        CMAKE_C_COMPILER=tools.tool("gcc"),
        CMAKE_INSTALL_PREFIX=gtest / "prefix",
        CMAKE_INSTALL_MESSAGE="NEVER",
        BUILD_GMOCK="OFF",
    )
    tools.cmake(
        *(source, tools.build, "public_tests", "internal_tests"),
        GRAPHRT_TESTS="ON",
        GRAPHRT_PYTHON="OFF",
        CMAKE_PREFIX_PATH=gtest / "prefix",
        CMAKE_CROSSCOMPILING_EMULATOR=";".join(map(str, _emulator(tools))),
    )
    run("ctest", "--test-dir", tools.build, "--output-on-failure", "--timeout", 1800)


def check_cuda(major: int, dist: Path) -> None:
    """Install by the extra. With no GPU, that shows only that the core loads the library."""
    (wheel,) = dist.glob("graphrt-*-abi3-*x86_64.whl")
    python = _install("cuda", sys.executable, f"--find-links={dist}", f"{wheel}[cuda{major}]")
    use(python)
