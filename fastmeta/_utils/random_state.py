"""Integer seeds from whatever a user passes as ``random_state`` or ``rng``."""

import numbers
import secrets
from typing import Any

import numpy as np


def resolve_seed(random_state: Any, name: str = "random_state", *, limit: int = 2**63) -> int:
    """``random_state`` itself if it is an int below 2⁶³, or else a seed below ``limit`` drawn from it.

    For None the seed comes from the operating system. ``name`` is the parameter that an error names.
    """
    if random_state is None:
        return secrets.randbelow(limit)
    if isinstance(random_state, numbers.Integral) and 0 <= int(random_state) < 2**63:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(limit, dtype=np.int64))
    try:
        return int(np.random.default_rng(random_state).integers(limit))
    except TypeError, ValueError:
        raise ValueError(
            f"{name} must be None, a non-negative integer or a NumPy generator; got {random_state!r}."
        ) from None
