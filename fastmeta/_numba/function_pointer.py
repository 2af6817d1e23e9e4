"""Calls to a kernel by its address. Unlike a kernel passed as an argument, one keeps the caller cacheable."""

import functools
from typing import Any

from numba import types
from numba.extending import intrinsic, is_jitted


def _accepts_type(declared: Any, actual: Any) -> bool:
    # An explicit signature may declare any layout where the caller has a contiguous array.
    return actual == declared or (isinstance(actual, types.Array) and actual.copy(layout="A") == declared)


@functools.lru_cache(maxsize=256)
def _find_overload_address(dispatcher: Any, argument_types: tuple[Any, ...], return_type: Any) -> int:
    if argument_types not in dispatcher.overloads and dispatcher._can_compile:
        dispatcher.compile(argument_types)
    for declared_types, compiled in dispatcher.overloads.items():
        if (
            len(declared_types) == len(argument_types)
            and all(map(_accepts_type, declared_types, argument_types, strict=True))
            and types.unliteral(compiled.signature.return_type) == return_type
            and not compiled.objectmode
        ):
            return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    return 0


def get_function_address(function: Any, argument_types: tuple[Any, ...], return_type: Any) -> int:
    """The address of ``function`` compiled for these Numba types or ``Struct`` classes.

    It is 0 if ``function`` is plain Python or has another signature.
    """
    if not is_jitted(function):
        return 0
    numba_types = tuple(getattr(declared, "_numba_type_", declared) for declared in argument_types)
    return _find_overload_address(function, numba_types, return_type)


@intrinsic
def call_function_pointer(context: Any, address: Any, arguments: Any, result_like: Any) -> Any:
    """Call the kernel at ``address`` with the tuple ``arguments``, and propagate its exceptions.

    The result has the type of ``result_like``.
    """
    return_type, argument_types = types.unliteral(result_like), tuple(arguments)

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function_type = convention.get_function_type(return_type, argument_types)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        operands = [builder.extract_value(values[1], i) for i in range(len(argument_types))]
        status, result = convention.call_function(builder, function, return_type, argument_types, operands)
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return result

    return return_type(types.int64, arguments, return_type), generate_code
