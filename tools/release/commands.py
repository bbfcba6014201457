"""Running programs, and making the environments that they run in."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HERE = Path(__file__).resolve().parent


def run(*command: object, env: Mapping[str, object] | None = None) -> None:
    """Raise if it fails. `env` adds to this process's variables."""
    added = {name: str(value) for name, value in (env or {}).items()}
    subprocess.run(list(map(str, command)), check=True, env=os.environ | added)


def output(*command: object) -> str:
    """What it prints."""
    return subprocess.check_output(list(map(str, command)), text=True).strip()


def pip(python: object, *arguments: object, env: Mapping[str, object] | None = None) -> None:
    """Run that Python's pip, quietly."""
    run(python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments, env=env)


def new_venv(folder: Path, python: object = sys.executable, *options: str) -> Path:
    """Make an empty virtual environment, and give its interpreter."""
    run(python, "-m", "venv", "--clear", *options, folder)
    return folder.absolute() / "bin/python"


def site_packages(python: Path) -> Path:
    """Where that Python installs."""
    return Path(output(python, "-c", "import sysconfig; print(sysconfig.get_path('platlib'))"))


def conda(name: str, *packages: str, platform: str = "linux-64") -> Path:
    """The prefix of an environment from conda-forge, which is kept until its packages change."""
    prefix = Path(sys.prefix).parent / "release" / name
    record, wanted = prefix / "packages.txt", " ".join(packages)
    if not record.exists() or record.read_text() != wanted:
        where = ["--prefix", prefix, "--platform", platform]
        run("micromamba", "create", "-qy", *where, "-c", "conda-forge", *packages)
        record.write_text(wanted)
    return prefix
