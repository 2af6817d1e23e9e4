"""Lets ``import fastmeta.GAACOBP`` and ``from fastmeta.GAACOBP import GAACOBP`` both give the class."""

import sys

from fastmeta.models.network.hybrids import GAACOBP

# Python binds whatever is in sys.modules to ``fastmeta.GAACOBP``, and looks up imported names on it.
GAACOBP.GAACOBP = GAACOBP
sys.modules[__name__] = GAACOBP
