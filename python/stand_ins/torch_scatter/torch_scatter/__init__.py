"""A stand-in for torch-scatter, on graphrt. graphrt's docs/stand-ins.md lists the differences."""

import sys

import graphrt

from . import _host
from . import utils as utils
from ._reduce import *
from ._reduce import __all__ as __all__

#: The release whose behaviour it follows, and the graphrt that it runs on.
__version__, __graphrt__ = "2.1.2", graphrt.__version__

_host.announce(__name__)
_host.let_pyg_import()
_host.also_in(__name__, "composite composite.logsumexp composite.softmax composite.std")
_host.also_in(__name__, "scatter segment_coo segment_csr")
composite = sys.modules[__name__]
