"""What a program can rely on, read from the graphrt that is imported."""

import argparse
import importlib
import inspect
import re
import subprocess
from pathlib import Path

import graphrt as grt
from graphrt import _cli

PREFIX = Path(grt.cmake_prefix_path())
MODULES = ["", ".cuda", ".io", ".torch", ".torch.nn", ".jax", ".distributed"]


def public_objects():
    for suffix in MODULES:
        module = importlib.import_module(f"graphrt{suffix}")
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def _parameters(function):
    """Without annotations, which no program's behaviour depends on."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # A class that only native code makes.
        return []
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]


def _members(cls):
    """Those that graphrt defines, special methods included."""
    for owner in cls.__mro__:
        for name, member in vars(owner).items() if owner.__module__.startswith("graphrt") else ():
            special = name.endswith("__") and inspect.isfunction(member) and name != "__init__"
            special = special or name == "__call__"
            if special or not name.startswith("_"):
                yield name


def _option_parameters(cls):
    """What a constructor's ``**options`` hand on to the constructor of a base class."""
    inits = [vars(base).get("__init__") for base in cls.__mro__[1:]]
    return [
        parameter
        for init in inits
        if getattr(init, "__module__", "").startswith("graphrt")
        for parameter in _parameters(init)
        if parameter[1] == "KEYWORD_ONLY"
    ]


def python_names():
    """Each name's parameters, as [name, kind, default]; None for what is not called."""
    names = {}
    for name, value in public_objects():
        names[name] = _parameters(value) if callable(value) else None
        if inspect.isclass(value):
            names[name] += _option_parameters(value)
            if hasattr(value, "_fields"):  # Unpacking a tuple fixes its length too.
                names[f"{name}[{', '.join(value._fields)}]"] = None
            for member in _members(value):
                found = getattr(value, member)
                names[f"{name}.{member}"] = _parameters(found) if callable(found) else None
    return names


def registered_functions():
    """Each one's argument names."""
    found = {
        name: re.fullmatch(
            rf"<graphrt.Function {re.escape(name)}\((.*)\)>", repr(grt.get_func(name))
        )
        for name in grt.list_funcs()
    }
    return {name: re.findall(r"[^, ]+", match[1]) for name, match in found.items() if match}


def exported_symbols():
    command = ["nm", "-DC", "--defined-only", "--format=just-symbols", PREFIX / "lib/libgraphrt.so"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return sorted({line.partition("(")[0].replace("[abi:cxx11]", "") for line in lines})


def headers():
    include = PREFIX / "include"
    return sorted(str(path.relative_to(include)) for path in include.rglob("*.h"))


def c_declarations():
    """The C header's prototypes, types and enumerators."""
    text = (PREFIX / "include/graphrt/runtime/c_api.h").read_text()
    text = re.sub(r"/\*.*?\*/|^#([^\n]*\\\n)*[^\n]*", "", text, flags=re.S | re.M)
    text = " ".join(text.split())
    enumerators = []
    for body in re.findall(r"enum \{(.*?)\}", text):
        value = -1
        for name, given in re.findall(r"(k\w+)(?: = ([^,]+))?", body):
            value = int(given, 0) if given else value + 1
            enumerators.append(f"{name} = {value}")
    prototypes = re.findall(r"(?:GRT_API [^;]*|typedef [^;{]*\(\*[^;]*);", text)
    structs = re.findall(r"typedef struct \w* ?\{.*?\} GRT\w+;", text)
    return enumerators + prototypes + structs


def commands():
    """Each command's arguments: a flag, or "POSITION: name", and its choices."""

    def arguments(parser):
        positionals = [action for action in parser._actions if not action.option_strings]
        return {
            name: sorted(action.choices or ())
            for action in parser._actions
            for name in action.option_strings or [f"{positionals.index(action)}: {action.dest}"]
        }

    parser = _cli._parser()
    nested = next(a for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    return {"": arguments(parser)} | {name: arguments(p) for name, p in nested.choices.items()}


READERS = [
    python_names,
    registered_functions,
    exported_symbols,
    headers,
    c_declarations,
    commands,
]
