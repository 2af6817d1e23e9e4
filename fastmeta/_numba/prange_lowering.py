"""Two changes to how Numba lowers a user's ``prange`` loop, made only if it calls an exported kernel.

Numba sets an exception on the thread that raised it and continues after the loop, so it is lost or becomes a
SystemError. Here the first thread to fail stores its status in the launching function's frame, through the
unused ``data`` argument of the loop's body, and that function raises it.

Numba also compiles the body again for each of its two wrappers. Here they join the launching function's code.
"""

import functools
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils
from numba.np.ufunc import parallel, wrappers
lazy from numba.parfors import parfor_lowering

# The start of the name of the global that each call to an exported kernel declares.
LINK_PREFIX = "_ZN08NumbaEnv_fastmeta_link_"
_STATUS_TYPE = ir.LiteralStructType([callconv.errcode_t, callconv.excinfo_ptr_t])


def _calls_exported_kernel(library: Any) -> bool:
    variables = library._get_module_for_linking().global_variables
    return any(variable.name.startswith(LINK_PREFIX) for variable in variables)


def _get_status_fields(builder: Any, pointer: Any) -> list[Any]:
    """Pointers to the return code and to the exception's description."""
    status = builder.bitcast(pointer, _STATUS_TYPE.as_pointer())
    return [cgutils.gep_inbounds(builder, status, 0, index) for index in range(2)]


def _emit_body_call(wrapper: Any, builder: Any, function: Any, arguments: Any) -> tuple[Any, Any]:
    signature = wrapper.signature
    status, _ = wrapper.call_conv.call_function(
        builder, function, signature.return_type, signature.args, arguments
    )
    with builder.if_then(status.is_error, likely=False):
        code, exception = _get_status_fields(builder, builder.function.args[3])
        exchange = builder.cmpxchg(code, callconv.RETCODE_OK, status.code, "monotonic")
        with builder.if_then(builder.extract_value(exchange, 1)):
            builder.store(status.excinfoptr, exception)
    return status.code, status.is_error


def _find_launch(function: Any, body_name: str) -> Any:
    """The instruction in ``function`` that runs a loop's body on the threads."""
    instructions = (instruction for block in function.blocks for instruction in block.instructions)
    calls = (instruction for instruction in instructions if isinstance(instruction, ir.CallInstr))
    (launch,) = (call for call in calls if call.callee.name.endswith(f"__gufunc__.{body_name}"))
    return launch


def _emit_status_check(context: Any, builder: Any, launch: Any) -> None:
    """Pass a status to the call instruction ``launch``, and propagate it at the builder's position."""
    current_block = builder.block
    builder.position_before(launch)
    pointer = cgutils.alloca_once(builder, _STATUS_TYPE)
    builder.position_before(launch)
    builder.store(_STATUS_TYPE(None), pointer)
    launch.replace_usage(launch.args[3], builder.bitcast(pointer, cgutils.voidptr_t))
    builder.position_at_end(current_block)
    fields = map(builder.load, _get_status_fields(builder, pointer))
    status = context.call_conv._get_return_status(builder, *fields)
    with builder.if_then(status.is_error, likely=False):
        context.call_conv.return_status_propagate(builder, status)


class _MergedLibrary:
    """A wrapper's library that adds its code to ``parent``, and so is never compiled separately."""

    def __init__(self, parent: Any) -> None:
        self.create_ir_module, self.add_ir_module = parent.create_ir_module, parent.add_ir_module

    def add_linking_library(self, library: Any) -> None:
        """A no-op: the launching function links the body."""


@functools.cache
def patch_prange_lowering() -> None:
    emit_default_body_call = wrappers._GufuncWrapper.gen_loop_body
    build_default_wrappers = parallel.build_gufunc_wrapper
    emit_default_launch = parfor_lowering.call_parallel_gufunc

    def emit_body_call(wrapper: Any, builder: Any, python_api: Any, function: Any, arguments: Any) -> Any:
        if wrapper.is_parfors and _calls_exported_kernel(wrapper.library):
            return _emit_body_call(wrapper, builder, function, arguments)
        return emit_default_body_call(wrapper, builder, python_api, function, arguments)

    def build_wrappers(function: Any, body: Any, sin: Any, sout: Any, cache: bool, is_parfors: bool) -> Any:
        if not (is_parfors and _calls_exported_kernel(body.library)):
            return build_default_wrappers(function, body, sin, sout, cache, is_parfors)
        # Numba's global compiler lock is held, so no other thread creates a library meanwhile.
        codegen, parent = body.target_context.codegen(), body.target_context.active_code_library
        codegen.create_library = lambda name: _MergedLibrary(parent)
        try:
            wrapper = build_default_wrappers(function, body, sin, sout, cache, is_parfors)
        finally:
            del codegen.create_library
        return wrapper._replace(library=body.library)

    def emit_launch(lowerer: Any, body: Any, *arguments: Any, **keywords: Any) -> None:
        emit_default_launch(lowerer, body, *arguments, **keywords)
        if _calls_exported_kernel(body.library):
            launch = _find_launch(lowerer.builder.function, body.fndesc.mangled_name)
            _emit_status_check(lowerer.context, lowerer.builder, launch)

    wrappers._GufuncWrapper.gen_loop_body = emit_body_call
    parallel.build_gufunc_wrapper = build_wrappers
    parfor_lowering.call_parallel_gufunc = emit_launch
