"""What every stand-in does about the program around it. Each package links to this one file."""

from __future__ import annotations

import importlib.metadata
import sys
import typing
import warnings
from typing import Any

import torch


def announce(package: str) -> None:
    """Warn if the original is installed too, since the two write to the same folder."""
    for original in importlib.metadata.distributions(name=package):
        warnings.warn(
            f"both {original.name} {original.version} and graphrt's stand-in for it are installed, "
            f"and `import {package}` gave the stand-in: uninstall both, and install one again",
            stacklevel=2,
        )


def let_pyg_import() -> None:
    """PyG 2.8 decorates two classes with torch.jit.script, which the newest PyTorch lacks.

    They work as they are. Only PyG is given this, so that other code still finds it missing.
    """
    if hasattr(torch.jit, "script"):
        return
    before = vars(torch.jit).get("__getattr__")

    def attribute(name: str) -> Any:
        if name == "script" and sys._getframe(1).f_globals.get("__name__", "").startswith(
            "torch_geometric."
        ):
            return lambda target: target
        if before is None:
            raise AttributeError(f"module 'torch.jit' has no attribute {name!r}")
        return before(name)

    vars(torch.jit)["__getattr__"] = attribute


def new_seed() -> int:
    """From PyTorch's generator, which a DataLoader seeds anew in each worker."""
    return int(torch.randint(2**62, (), device="cpu"))


def let_script_call(*functions: Any) -> None:
    """TorchScript, where PyTorch still has it, cannot compile these: it gets operators."""
    for function in functions if hasattr(torch.jit, "script") else ():
        function.__annotations__.update(typing.get_type_hints(function))
        name = f"{__package__}_stand_in::{function.__name__}"
        torch.library.define(name, torch.library.infer_schema(function, mutates_args=()))
        torch.library.impl(name, "CompositeImplicitAutograd", function)
        importlib.import_module("torch.jit._builtins")._register_builtin(function, name)


def also_in(package: str, modules: str) -> None:
    """Let programs import a package's names from these modules of the original's too."""
    sys.modules.update({f"{package}.{name}": sys.modules[package] for name in modules.split()})
