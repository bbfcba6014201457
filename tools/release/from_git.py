"""Install the last commit from its git URL, as a user would, and use it outside the checkout."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

from checks import check_stand_in, use
from commands import ROOT, new_venv, pip

#: With the folder and the flags of `./dev build`, ccache has most objects already.
CPU_ONLY = [
    "--config-settings=cmake.define.GRAPHRT_CUDA=OFF",
    "--config-settings=cmake.define.CMAKE_CXX_COMPILER_LAUNCHER=ccache",
    f"--config-settings=cmake.define.GRAPHRT_WERROR={os.environ.get('CI', 'OFF')}",
    "--config-settings=build-dir=build/dev",
]


def main() -> None:
    """Raise if any step fails."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["CCACHE_BASEDIR"] = tempfile.gettempdir()
        os.environ.setdefault("CXX", "c++")
        python, url = new_venv(Path("from-git")), f"git+{ROOT.as_uri()}"
        pip(python, "install", *CPU_ONLY, url)
        use(python)
        for project in ROOT.glob("python/stand_ins/*/pyproject.toml"):
            path = project.parent.relative_to(ROOT)
            check_stand_in(python, project.parent, f"{url}#subdirectory={path}")


if __name__ == "__main__":
    main()
