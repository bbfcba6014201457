"""Loads the native libraries and declares every function that is called in them."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable
from typing import Any

from graphrt._ffi import host

#: Holds ``lib`` and ``include``, as an installation prefix does.
PREFIX = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


class ExchangeOptions(ctypes.Structure):
    """``GRTExchangeOptions``. ctypes wraps large numbers silently, so check them first."""

    _fields_ = (
        ("alignment", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("copy", ctypes.c_int32),
        ("contiguous", ctypes.c_int32),
        ("read_only", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
    )


def _load() -> ctypes.PyDLL:
    path = os.path.join(PREFIX, "lib", "libgraphrt_python.so")
    try:
        with host.every_allowed_cpu():
            host.prefer_own_runtimes(os.path.join(PREFIX, "lib", "libgraphrt.so"))
            # A PyDLL call keeps the GIL and raises whatever exception the callee sets.
            return ctypes.PyDLL(path)
    except OSError as error:
        raise ImportError(
            f"graphrt cannot load its native library ({error}). "
            "In a source checkout, build it with ./dev build or pip install ."
        ) from error


_native = _load()


def _declare(name: str, *parameters: Any) -> Callable[..., Any]:
    function = _native[name]
    function.argtypes = parameters
    function.restype = ctypes.py_object
    return function


_address = ctypes.c_void_p
_object = ctypes.py_object
_options = ctypes.POINTER(ExchangeOptions)

base_types = _declare("GRTPyBaseTypes")
bind = _declare("GRTPyBind", _object)
box = _declare("GRTPyBox", _object)
caller = _declare("GRTPyCaller", _object, ctypes.c_int)
describe = _declare("GRTPyDescribe", _object)
export_capsule = _declare("GRTPyExport", _object, ctypes.c_int, _options)
get_function = _declare("GRTPyGetFunction", ctypes.c_char_p)
getter = _declare("GRTPyGetter", _object, _object, _object, _object)
import_capsule = _declare("GRTPyImport", _object, _options)
make_function = _declare("GRTPyMakeFunction", ctypes.c_char_p, _object)
number_keys = _declare(
    "GRTPyNumberKeys", _object, _address, ctypes.c_size_t, _object, _address, ctypes.c_int64
)
rewrap = _declare("GRTPyRewrap", _object, _object)
