"""The compile options. Every compiled function in the package goes through one of these decorators."""

from collections.abc import Callable
from typing import Any, cast, overload

import numba
import numba.extending
from numba.core.registry import CPUDispatcher

from fastmeta._numba.cache import attach_cache
from fastmeta._utils.thread_pool import raise_if_cancelled

# NumPy's error model drops the zero-division check that prevents vectorization.
_DEFAULT_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Never all of fastmath: its "nnan" flag makes isnan false.
_REASSOCIATION_FLAGS = {"reassoc", "contract", "nsz"}


def _disable_literal_typing(dispatcher: Any) -> None:
    """Numba would compile ``f(x, 0)``, ``f(x, 1)`` and ``f(x, i)`` separately."""
    get_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: get_template(
        tuple(map(numba.types.unliteral, args)), kws
    )


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, reassociate: bool = ..., allocates: bool = ..., variant: str = ..., **options: Any
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None,
    /,
    *,
    reassociate: bool = False,
    allocates: bool = True,
    variant: str = "",
    **options: Any,
) -> Any:
    """Compile on the first call, release the GIL, and cache the machine code on disk.

    ``reassociate`` lets sums be regrouped, so that reductions vectorize. ``allocates=False`` declares that
    the function neither creates nor returns an array, and removes its reference counting. A closure needs a
    ``variant`` name that determines all its free variables. Other options go to ``numba.njit``.
    """

    def compile_lazily[Function: Callable[..., Any]](function: Function) -> Function:
        if variant:
            function.__qualname__ = f"{function.__name__}_{variant}"
        # Explicit, or a kernel would inherit the flags of whichever caller compiles it first.
        flags = {"fastmath": reassociate and _REASSOCIATION_FLAGS, "_nrt": allocates, "forceinline": False}
        dispatcher = numba.njit(**_DEFAULT_OPTIONS | flags | options)(function)
        if not numba.config.DISABLE_JIT:
            attach_cache(dispatcher)
            _disable_literal_typing(dispatcher)
        return cast(Function, dispatcher)

    return compile_lazily if function is None else compile_lazily(function)


def get_python_function[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel's own body as plain Python. The kernels that it calls stay compiled."""
    return cast(Any, function).py_func


class _InlineDispatcher(CPUDispatcher):
    python_implementation: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        return self.python_implementation(*arguments)


def inline_in_kernels[Function: Callable[..., Any]](
    function: Function, python_implementation: Callable[..., Any] | None = None
) -> Function:
    """Make ``function`` run interpreted when Python calls it, and inline it into any kernel that calls it.

    Compiling it separately would optimize all its callees once more. If ``python_implementation`` is given,
    calls from Python run that instead.
    """
    dispatcher = _InlineDispatcher(function, targetoptions={"nopython": True, "inline": "always"})
    dispatcher.python_implementation = python_implementation or function
    return cast(Function, dispatcher)


@numba.extending.overload(raise_if_cancelled)
def _skip_cancellation_check() -> Callable[[], None]:
    """A no-op in compiled code. On large inputs, a long kernel is run through ``get_python_function``."""
    return lambda: None
