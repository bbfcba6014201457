"""Files and splits, for a data set of your own."""

from __future__ import annotations

import gzip
import hashlib
import os
import pickle
import shutil
import tarfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dgl._files import load_graphs as load_graphs
from dgl._files import load_labels as load_labels
from dgl._files import load_tensors as load_tensors
from dgl._files import save_graphs as save_graphs
from dgl._files import save_tensors as save_tensors
from dgl.base import DGLError, missing


class Subset:
    """Some items of a data set."""

    def __init__(self, dataset: Any, indices: Any) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, item: Any) -> Any:
        return self.dataset[self.indices[item]]

    def __len__(self) -> int:
        return len(self.indices)


def split_dataset(
    dataset: Any, frac_list: Any = None, shuffle: bool = False, random_state: Any = None
) -> list[Subset]:
    """Split by these shares, by default 0.8, 0.1 and 0.1. The last part takes the rest."""
    shares = np.array([0.8, 0.1, 0.1] if frac_list is None else frac_list)
    if not np.isclose(shares.sum(), 1):
        raise DGLError(f"frac_list must add up to 1, got {shares.sum()}")
    order = (
        np.random.RandomState(random_state).permutation(len(dataset))
        if shuffle
        else np.arange(len(dataset))
    )
    return [
        Subset(dataset, ids)
        for ids in np.split(order, (len(dataset) * shares[:-1]).astype(int).cumsum())
    ]


def generate_mask_tensor(mask: Any) -> torch.Tensor:
    """Turn an array into bools."""
    return torch.tensor(mask, dtype=torch.bool)


def makedirs(path: Any) -> None:
    """Make a folder, and those above it."""
    Path(path).expanduser().mkdir(parents=True, exist_ok=True)


def get_download_dir() -> str:
    """Give the folder for downloads, which DGL_DOWNLOAD_DIR may name."""
    folder = os.environ.get("DGL_DOWNLOAD_DIR", str(Path.home() / ".dgl"))
    makedirs(folder)
    return folder


def _get_dgl_url(file_url: str) -> str:
    return f"{os.environ.get('DGL_REPO', 'https://data.dgl.ai').rstrip('/')}/{file_url}"


def check_sha1(filename: Any, sha1_hash: str) -> bool:
    """Tell whether a file has this hash."""
    with open(filename, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest() == sha1_hash


def download(
    url: str,
    path: Any = None,
    overwrite: bool = True,
    sha1_hash: str | None = None,
    retries: int = 5,
    verify_ssl: bool = True,
    log: bool = True,
) -> str:
    """Fetch a file to `path`, which may be a folder, and give its name. It tries once."""
    if not verify_ssl:
        raise DGLError("verify_ssl=False is not provided by graphrt's stand-in for DGL")
    target = Path(path or ".").expanduser()
    target = target / url.rpartition("/")[2] if target.is_dir() else target
    if overwrite or not target.exists() or (sha1_hash and not check_sha1(target, sha1_hash)):
        makedirs(target.parent)
        torch.hub.download_url_to_file(url, str(target), progress=log)
        if sha1_hash and not check_sha1(target, sha1_hash):
            raise DGLError(f"{target} does not have the hash {sha1_hash}")
    return str(target)


def extract_archive(file: Any, target_dir: Any, overwrite: bool = True) -> None:
    """Unpack a zip, tar or gzip file."""
    source = Path(file)
    if os.path.exists(target_dir) and not overwrite:
        return
    makedirs(target_dir)
    if source.suffix == ".zip":
        shutil.unpack_archive(source, target_dir)
    elif tarfile.is_tarfile(source):
        shutil.unpack_archive(source, target_dir, "tar", filter="data")
    else:
        with gzip.open(source) as packed, Path(target_dir, source.stem).open("wb") as out:
            shutil.copyfileobj(packed, out)


def save_info(path: Any, info: Any) -> None:
    """Pickle a value."""
    Path(path).write_bytes(pickle.dumps(info))


def load_info(path: Any) -> Any:
    """Unpickle it. That can run code, so read only files that you trust."""
    return pickle.loads(Path(path).read_bytes())


__getattr__ = missing(__name__)
