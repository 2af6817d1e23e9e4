"""A ``numpy.random.Generator`` for compiled code, over bit-generating C functions and their state."""

from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def create_generator(context: Any, state: Any, addresses: Any) -> Any:
    """The generator whose bits come from the array ``state``. It has no Python object, so cannot be returned.

    ``addresses`` are those of NumPy's ``next_uint64``, ``next_uint32`` and ``next_double``.
    """
    prototype = np.random.default_rng(0)
    generator_type, bits_type = numba.typeof(prototype), numba.typeof(prototype.bit_generator)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = cgutils.create_struct_proxy(bits_type)(context, builder)
        data = context.make_array(state)(context, builder, values[0]).data
        bits.state = bits.state_address = builder.ptrtoint(data, cgutils.intp_t)
        bits.fnptr_next_uint64, bits.fnptr_next_uint32, bits.fnptr_next_double = cgutils.unpack_tuple(
            builder, values[1]
        )
        generator = cgutils.create_struct_proxy(generator_type)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return generator_type(state, addresses), generate_code
