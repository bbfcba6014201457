"""The base of a data set. None of DGL's own data sets is provided."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from dgl.base import missing

from . import utils
from .utils import Subset as Subset
from .utils import download as download
from .utils import extract_archive as extract_archive
from .utils import get_download_dir as get_download_dir
from .utils import load_graphs as load_graphs
from .utils import load_tensors as load_tensors
from .utils import save_graphs as save_graphs
from .utils import save_tensors as save_tensors
from .utils import split_dataset as split_dataset


class DGLDataset:
    """On construction it calls `load` if `has_cache`, or else `download`, `process` and `save`."""

    def __init__(
        self,
        name: str,
        url: str | None = None,
        raw_dir: str | None = None,
        save_dir: str | None = None,
        hash_key: Any = (),
        force_reload: bool = False,
        verbose: bool = False,
        transform: Any = None,
    ) -> None:
        self._name, self._url, self._verbose, self._transform = name, url, verbose, transform
        self._raw_dir = utils.get_download_dir() if raw_dir is None else raw_dir
        self._save_dir = self._raw_dir if save_dir is None else save_dir
        self._hash, self._force_reload = _digest(str(hash_key)), force_reload
        if not force_reload and self.has_cache():
            self.load()
            return
        if not os.path.exists(self.raw_path):
            utils.makedirs(self.raw_dir)
            self.download()
        self.process()
        self.save()

    name = property(lambda self: self._name)
    url = property(lambda self: self._url)
    verbose = property(lambda self: self._verbose)
    hash = property(lambda self: self._hash)
    raw_dir = property(lambda self: self._raw_dir)
    save_dir = property(lambda self: self._save_dir)
    raw_path = property(lambda self: os.path.join(self.raw_dir, self._folder()))
    save_path = property(lambda self: os.path.join(self.save_dir, self._folder()))

    def _folder(self) -> str:
        return self._name if self._url is None else f"{self._name}_{_digest(self._url)}"

    def has_cache(self) -> bool:
        """Tell whether `load` can be used."""
        return False

    def download(self) -> None:
        """Fetch the raw files."""

    def process(self) -> None:
        """Make the graphs."""
        raise NotImplementedError

    def save(self) -> None:
        """Store them."""

    def load(self) -> None:
        """Read them back."""


def _digest(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()[:8]


__getattr__ = missing(__name__)
