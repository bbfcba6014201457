"""Builds manylinux wheels on any x86-64 Linux, with conda-forge's compilers and an old glibc."""

from __future__ import annotations

import importlib.util
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from commands import HERE, conda, output, pip, run

GLIBC = "2.28"

#: The newest that CUDA 12 accepts.
GCC = "14"


@dataclass(frozen=True)
class Toolchain:
    """A compiler for one architecture, and where it builds."""

    machine: str
    prefix: Path
    build: Path

    @classmethod
    def install(cls, machine: str, build: Path) -> Toolchain:
        """Fetch it, unless it is there already, and have its builds configured afresh."""
        target = _conda_platform(machine)
        packages = [f"gxx_impl_{target}={GCC}", f"sysroot_{target}={GLIBC}"]
        # An old cache would keep another source folder, or the architectures of a trial.
        for cache in build.rglob("CMakeCache.txt"):
            cache.unlink()
        return cls(machine, conda(machine, *packages), build)

    def tool(self, name: str) -> Path:
        """The path of g++, strip or the like."""
        return self.prefix / f"bin/{self.machine}-conda-linux-gnu-{name}"

    @property
    def sysroot(self) -> Path:
        """The system's libraries, as the target has them."""
        return self.prefix / f"{self.machine}-conda-linux-gnu/sysroot"

    @property
    def runtime(self) -> Path:
        """The prefix of the newest libgomp, since the first to be loaded serves every library."""
        name = f"runtime-{self.machine}"
        return conda(name, "libgomp", "libgcc", platform=_conda_platform(self.machine))

    def definitions(self) -> dict[str, object]:
        """CMake's variables. C++20 needs a newer libstdc++ than old systems have: it goes in."""
        hidden = "-static-libstdc++ -Wl,--exclude-libs,libstdc++.a -Wl,--gc-sections"
        ffi = importlib.util.find_spec("tvm_ffi")
        assert ffi is not None
        return {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.machine,
            "CMAKE_CXX_COMPILER": self.tool("g++"),
            "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
            "CMAKE_STRIP": self.tool("strip"),
            "CMAKE_SHARED_LINKER_FLAGS": hidden,
            "CMAKE_MODULE_LINKER_FLAGS": hidden,
            "CMAKE_EXE_LINKER_FLAGS": f"-static-libstdc++ -Wl,-rpath-link,{self.runtime}/lib",
            "GRAPHRT_CUDA": "OFF",
            "GRAPHRT_DLPACK_INCLUDE": Path(str(ffi.origin)).with_name("include"),
            "GRAPHRT_DMLC_INCLUDE": "/usr/include",
        }

    def cmake(self, source: Path, build: Path, *targets: str, **more: object) -> None:
        """Configure a project, and build those targets or else all."""
        options = [f"-D{name}={value}" for name, value in (self.definitions() | more).items()]
        quiet = "--log-level=WARNING", "--no-warn-unused-cli"
        run("cmake", "-S", source, "-B", build, "-G", "Ninja", *quiet, *options)
        run("cmake", "--build", build, "--target", *(targets or ["all"]), "--", "--quiet")


def _conda_platform(machine: str) -> str:
    return "linux-64" if machine == "x86_64" else f"linux-{machine}"


def _finish(tools: Toolchain, tree: Path, dist: Path, *options: str) -> Path:
    """Pack an unpacked wheel, and let auditwheel check and tag it."""
    for library in tree.rglob("libgraphrt*.so"):
        run(tools.tool("strip"), "--strip-unneeded", library)
        run("patchelf", "--set-rpath", "$ORIGIN", library)  # The compiler added its own prefix.
    licenses = next(tree.glob("*.dist-info")) / "licenses"
    licenses.mkdir(exist_ok=True)
    for path in (HERE / "NOTICE", Path("/usr/share/common-licenses/GPL-3")):
        shutil.copy(path, licenses)
    shutil.copy(next(tools.runtime.rglob("RUNTIME.LIBRARY.EXCEPTION")), licenses)
    with tempfile.TemporaryDirectory() as folder:
        run("wheel", "pack", "--dest-dir", folder, tree)
        (packed,) = Path(folder).glob("*.whl")
        # For another architecture it takes no target, and names the oldest glibc that will do.
        run("auditwheel", "repair", "--wheel-dir", Path(folder, "repaired"), *options, packed)
        (repaired,) = Path(folder, "repaired").iterdir()
        needed = min(map(int, re.findall(r"manylinux_2_(\d+)", repaired.name)))
        if needed > int(GLIBC.removeprefix("2.")):
            raise RuntimeError(f"{repaired.name} needs a newer glibc than {GLIBC}")
        tag = f"--platform-tag=manylinux_{GLIBC.replace('.', '_')}_{tools.machine}"
        return Path(shutil.copy(repaired.with_name(output("wheel", "tags", tag, repaired)), dist))


def cpu_wheel(tools: Toolchain, source: Path, python: Path, dist: Path) -> Path:
    """Build the wheel for the ABI of `python`, which runs here whatever the target is."""
    settings = {f"cmake.define.{name}": value for name, value in tools.definitions().items()}
    settings["build-dir"] = tools.build
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pip(
            *(python, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, source),
            *(f"--config-settings={key}={value}" for key, value in settings.items()),
        )
        (built,) = folder.glob("*.whl")
        tags = ["wheel", "tags", f"--platform-tag=linux_{tools.machine}", built]
        run("wheel", "unpack", "--dest", folder / "tree", folder / output(*tags))
        (tree,) = (folder / "tree").iterdir()
        # auditwheel would give its copy a name of its own, and so a second pool of threads. Under
        # the usual name, graphrt and PyTorch share whichever copy is loaded first.
        shutil.copy(tools.runtime / "lib/libgomp.so.1", tree / "graphrt/lib")
        run("patchelf", "--remove-rpath", tree / "graphrt/lib/libgomp.so.1")
        return _finish(tools, tree, dist, "--exclude", "libgomp.so.1")


def cuda_wheel(tools: Toolchain, source: Path, toolkit: str, dist: Path) -> Path:
    """Build the wheel that holds nothing but the CUDA library, which the core looks for."""
    major, host = toolkit.partition(".")[0], tools.tool("g++")
    packages = "cuda-nvcc-impl", "cuda-cudart-static", f"cuda-version={toolkit}"
    nvcc = conda(f"cuda{major}", *packages) / "bin/nvcc"
    tools.cmake(
        *(source, tools.build, "graphrt_cuda"),
        GRAPHRT_CUDA="ON",
        CMAKE_CUDA_COMPILER=nvcc,
        CMAKE_CUDA_HOST_COMPILER=host,
        CMAKE_CUDA_COMPILER_LAUNCHER="ccache",
        Python_EXECUTABLE=sys.executable,
    )
    package, version = f"graphrt_cuda{major}", source.name.removeprefix("graphrt-")
    with tempfile.TemporaryDirectory() as name:
        tree = Path(name)
        info = tree / f"{package}-{version}.dist-info"
        (info / "licenses").mkdir(parents=True)
        (tree / package).mkdir()
        library = tree / package / f"libgraphrt_cuda-{version}.so"
        shutil.copy(tools.build / "libgraphrt_cuda.so", library)
        shutil.copy(source / "LICENSE", info / "licenses")
        metadata = (HERE / "cuda-metadata.txt").read_text()
        (info / "METADATA").write_text(metadata.format(major=major, version=version))
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_{tools.machine}\n"
        )
        return _finish(tools, tree, dist, "--exclude", "libgraphrt.so")
