"""Powers of SIMD vectors."""

from typing import Any

from fastmeta._numba.decorator import kernel
from fastmeta._numba.vector_math import log
from fastmeta.kernels.network.activations import exp


@kernel(forceinline=True, allocates=False, no_cpython_wrapper=True)
def power(base: Any, exponent: float) -> Any:
    """``base ** exponent`` for ``base >= 0`` and ``exponent != 0``."""
    return exp(log(base) * exponent)
