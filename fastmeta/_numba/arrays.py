"""Array operations whose NumPy versions are slow to compile, or are compiled once for each memory layout."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, typeof_impl

from fastmeta._utils.array_types import Floats


@intrinsic
def copy_array(context: Any, source: Any, target: Any) -> Any:
    """Copy the first ``min(source.size, target.size)`` elements between C-contiguous arrays of one dtype."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(2))
        count = builder.select(builder.icmp_signed("<", a.nitems, b.nitems), a.nitems, b.nitems)
        cgutils.raw_memmove(builder, b.data, a.data, count, a.itemsize)
        return context.get_dummy_value()

    is_supported = source.layout == target.layout == "C" and source.dtype == target.dtype and target.mutable
    return (types.none(source, target), generate_code) if is_supported else None


@intrinsic
def view_flat(context: Any, array: Any) -> Any:
    """A 1-D view of a C-contiguous array. It holds no reference, so ``array`` must outlive it."""
    view_type = array.copy(ndim=1)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view, itemsize = context.make_array(view_type)(context, builder), source.itemsize
        context.populate_array(
            view, data=source.data, shape=[source.nitems], strides=[itemsize], itemsize=itemsize, meminfo=None
        )
        return view._getvalue()

    return (view_type(array), generate_code) if array.layout == "C" else None


class _AnyLayoutMatrix(np.ndarray):
    """Numba gives every instance the same type, whatever its strides and flags."""

    __numba_array_subtype_dispatch__ = True


_ANY_LAYOUT_TYPE = types.Array(types.float64, 2, "A", readonly=True)
typeof_impl.register(_AnyLayoutMatrix)(lambda value, context: _ANY_LAYOUT_TYPE)


def view_any_layout(matrix: Floats) -> Floats:
    """``matrix`` as a read-only float64 argument for which a kernel compiles once, whatever the layout.

    An aligned float64 matrix is not copied, since a DataFrame's values are slow to transpose.
    """
    aligned_matrix = matrix if matrix.flags.aligned else matrix.copy()
    return aligned_matrix.astype(np.float64, copy=False).view(_AnyLayoutMatrix)
