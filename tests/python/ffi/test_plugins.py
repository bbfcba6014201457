"""Plugins built outside the tree, against the installed package, and the symbols they may use."""

import shutil
import subprocess
from pathlib import Path

import networkx as nx
import pytest

import graphrt as grt
from support import ROOT, run_python

PREFIX = Path(grt.cmake_prefix_path())


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compile_c(folder, source):
    (folder / "plugin.c").write_text("#include <graphrt/runtime/c_api.h>\n" + source)
    run(
        "cc",
        "-std=c99",
        "-Wpedantic",
        "-Werror",
        "-shared",
        "-fPIC",
        f"-I{PREFIX}/include",
        folder / "plugin.c",
        f"-L{PREFIX}/lib",
        "-lgraphrt",
        "-o",
        folder / "plugin.so",
    )
    return folder / "plugin.so"


@pytest.mark.parametrize(("cc", "cxx"), [("gcc", "g++"), ("clang", "clang++")])
def test_the_examples_build_load_and_run(tmp_path, cc, cxx):
    source, build = (
        shutil.copytree(ROOT / "examples/plugin", tmp_path / "source"),
        tmp_path / "build",
    )
    options = [
        f"-DCMAKE_PREFIX_PATH={PREFIX}",
        f"-DCMAKE_C_COMPILER={cc}",
        f"-DCMAKE_CXX_COMPILER={cxx}",
    ]
    run(
        "cmake",
        "-GNinja",
        "-S",
        source,
        "-B",
        build,
        *options,
        "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror",
    )
    run("cmake", "--build", build)
    assert "graphrt" not in run("nm", "-DC", "--undefined-only", build / "libnormalise.so")
    code = """
        import sys, numpy as np, graphrt as grt
        for name in ("normalise", "count_positive", "normalise"):
            grt.load_library(f"{sys.argv[1]}/lib{name}.so")
        normalise = grt.get_func("example.normalise")
        print(normalise(np.array([[1, 2], [4, 8]]).T, 2).tolist())
        print(grt.get_func("example.count_positive")(np.array([1.0, 5, -1, 5, 2])[::2]))
        for args in ((np.ones(2), 1), (np.ones((1, 1)), None), (np.ones((1, 0)), 1)):
            try:
                normalise(*args)
            except Exception as error:
                print(type(error).__name__, error)
    """
    assert run_python(code, build).splitlines() == [
        "[[0.5, 2.0], [0.5, 2.0]]",
        "2",
        "ValueError example.normalise: x must be a matrix on the CPU",
        "TypeError example.normalise(x, peak): argument 2 must be a number, got None",
        "IndexError amax: axis 1 of shape (1, 0) is empty, and has no maximum",
    ]


@pytest.mark.parametrize("version", ["GRT_ABI_VERSION + 1", "GRT_ABI_VERSION + 65536", "0"])
def test_another_abi_version_is_refused_before_the_plugin_runs(tmp_path, version):
    source = f"""
        uint32_t GRTPluginAbiVersion(void) {{ return {version}; }}
        int GRTFromTheFuture(void);
        int GRTPluginInit(void) {{ return GRTFromTheFuture(); }}
    """
    with pytest.raises(
        RuntimeError, match=r"built for ABI version \d\.\d, but this graphrt has 1\.0"
    ):
        grt.load_library(compile_c(tmp_path, source))


def test_a_failing_entry_point_is_reported_each_time(tmp_path):
    plugin = compile_c(
        tmp_path, 'GRT_PLUGIN_INIT() { return GRTErrorSet(kGRTIndexError, "no", NULL); }'
    )
    for _ in range(2):
        with pytest.raises(IndexError, match="no"):
            grt.load_library(plugin)


def test_files_that_are_no_plugins(tmp_path):
    other = compile_c(tmp_path, "int unrelated;")
    (tmp_path / "short.so").write_bytes(other.read_bytes()[:2000])
    for name, message in [
        ("plugin.so", "lacks GRT_PLUGIN_INIT"),
        ("short.so", "truncated"),
        ("plugin.c", "not a shared library"),
        ("", "not a shared library"),
        ("absent.so", "No such file"),
    ]:
        with pytest.raises(OSError, match=message):
            grt.load_library(tmp_path / name)


def test_exported_symbols_are_the_listed_ones():
    """A new one is a promise, so it is added to the list on purpose; none is ever taken away."""
    symbols = run(
        "nm", "-DC", "--defined-only", "--format=just-symbols", PREFIX / "lib/libgraphrt.so"
    )
    names = {line.partition("(")[0].replace("[abi:cxx11]", "") for line in symbols.splitlines()}
    assert sorted(names) == (ROOT / "tests/exported_symbols.txt").read_text().splitlines()


def test_the_cpp_program_builds_and_runs_without_python(tmp_path):
    build = tmp_path / "build"
    options = f"-DCMAKE_PREFIX_PATH={PREFIX}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"
    run("cmake", "-GNinja", "-S", ROOT / "examples/pagerank", "-B", build, *options)
    run("cmake", "--build", build)
    assert "libpython" not in run("ldd", build / "pagerank")
    expected = nx.pagerank(nx.DiGraph([(0, 1), (0, 2), (1, 2), (2, 0), (3, 2)]), tol=1e-10)
    lines = run(build / "pagerank").splitlines()
    assert lines == [f"node {node}: {score:.4f}" for node, score in expected.items()]
