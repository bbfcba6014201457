"""Runs scripts in new processes, forked from one that has spent the seconds to import PyTorch."""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path

START_METHOD = "forkserver"
multiprocessing.set_forkserver_preload(["torch", "torch._dynamo"])


def _main(script, arguments, environment, folder):
    for stream, name in [(1, "out"), (2, "err")]:
        os.dup2(os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT), stream)
    os.environ.update(environment, OMP_NUM_THREADS="1")
    sys.modules["torch"].set_num_threads(1)
    sys.argv, sys.path[:0] = [script, *arguments], [os.path.dirname(script)]
    runpy.run_path(script, run_name="__main__")


def run_scripts(*commands, environment=os.environ):
    """Each is a path and its arguments. They run at once, and must succeed. Gives their outputs."""
    with tempfile.TemporaryDirectory() as root:
        folders, processes = [Path(tempfile.mkdtemp(dir=root)) for _ in commands], []
        try:
            for (script, *arguments), folder in zip(commands, folders, strict=True):
                given = str(script), list(map(str, arguments)), dict(environment), folder
                processes.append(
                    multiprocessing.get_context(START_METHOD).Process(target=_main, args=given)
                )
                processes[-1].start()
            for process in processes:
                process.join(600)
            statuses = [process.exitcode for process in processes]
        finally:
            for process in processes:
                process.kill()
        outputs = [[(folder / name).read_text() for name in ("out", "err")] for folder in folders]
    assert statuses == [0] * len(commands), outputs
    return outputs
