"""What `ndata`, `edata`, `nodes` and `edges` give."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dgl.base import DGLError
from dgl.frame import Frame


class Features(MutableMapping[str, Any]):
    """Of some rows of one frame."""

    def __init__(self, frame: Frame, device: torch.device, ids: Tensor | None = None) -> None:
        self._frame, self._device, self._ids = frame, device, ids

    def __getitem__(self, name: str) -> Any:
        return self._frame[name] if self._ids is None else self._frame[name][self._ids]

    def __setitem__(self, name: str, value: Any) -> None:
        self._frame.write({name: value}, self._ids, self._device)

    def __delitem__(self, name: str) -> None:
        del self._frame[name]

    def __contains__(self, name: object) -> bool:
        return name in self._frame

    def __iter__(self) -> Iterator[str]:
        return iter(self._frame)

    def __len__(self) -> int:
        return len(self._frame)

    def __repr__(self) -> str:
        return repr(dict(self))


class TypedFeatures(MutableMapping[str, Any]):
    """Of several types: each value is a dict, of the types that have that feature."""

    def __init__(
        self, frames: dict[Any, Frame], device: torch.device, key_of: Callable[[Any], Any]
    ) -> None:
        self._frames, self._device, self._key_of = frames, device, key_of

    def __getitem__(self, name: str) -> Any:
        return {key: frame[name] for key, frame in self._frames.items() if name in frame}

    def __setitem__(self, name: str, values: Any) -> None:
        if not isinstance(values, Mapping):
            raise DGLError(f"the graph has several types, so {name!r} must be a dict by type")
        for key, value in values.items():
            if self._key_of(key) not in self._frames:
                raise DGLError(f"there is no type {key!r}")
            self._frames[self._key_of(key)].write({name: value}, None, self._device)

    def __delitem__(self, name: str) -> None:
        for frame in self._frames.values():
            frame.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return any(name in frame for frame in self._frames.values())

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(name for frame in self._frames.values() for name in frame))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        return repr(dict(self))


class Space(NamedTuple):
    """Some nodes or edges."""

    data: Features


class View:
    """Called, it lists ids. Indexed, it gives features."""

    def __init__(self, call: Callable[..., Any], select: Callable[[Any], Features]) -> None:
        self._call, self._select = call, select

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getitem__(self, key: Any) -> Space:
        if isinstance(key, slice) and key != slice(None):
            raise DGLError("the only slice of nodes or edges is [:]")
        return Space(self._select(None if isinstance(key, slice) else key))
