"""Kernels for users' compiled code, which calls them by symbol instead of optimizing a copy of each.

Numba stores the environments that a function's globals name in its disk cache, also those of its callees.
Each call site declares such a global for a ``_KernelLink``. So loading a user's cached function defines the
symbols that it needs, or misses if the package has changed.
"""

import copy
import functools
import pickle
from collections.abc import Callable
from typing import Any, cast

import llvmlite.binding
from numba import types
from numba.core import imputils, serialize
from numba.core.environment import Environment
from numba.extending import models, register_model

from fastmeta._numba.cache import _hash_sources, _hash_text
from fastmeta._numba.prange_lowering import LINK_PREFIX, patch_prange_lowering

type Locator = tuple[Callable[..., Any], tuple[Any, ...]]


class _KernelLink:
    """One overload of an exported kernel, as Numba lowers a call to it and as its cache stores that."""

    def __init__(self, exported: ExportedKernel, argument_types: tuple[Any, ...]) -> None:
        patch_prange_lowering()
        dispatcher: Any = exported.func
        dispatcher.compile(argument_types)
        compiled = dispatcher.overloads[argument_types]
        self._exported, self._argument_types = exported, argument_types
        self._source_hash = _hash_sources(exported.exporting_module)
        descriptor, libraries = compiled.fndesc, [compiled.library]
        digest = _hash_text(
            repr((self._source_hash, descriptor.modname, descriptor.qualname, argument_types))
        )
        if not dispatcher.targetoptions["forceinline"]:
            # Numba's own name for the function differs between processes.
            address = compiled.library.get_pointer_to_function(descriptor.llvm_func_name)
            descriptor, libraries = copy.copy(descriptor), []
            descriptor.mangled_name = f"fastmeta_{descriptor.qualname}_{digest}"
            llvmlite.binding.add_symbol(descriptor.mangled_name, address)
        self._emit_call, self.libs = imputils.user_function(descriptor, libraries), libraries
        self.env_name = LINK_PREFIX + digest
        Environment._memo[self.env_name] = self
        dispatcher.targetctx.insert_func_defn([(self, self, argument_types)])

    def __call__(self, context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.declare_env_global(builder.module, self.env_name)
        return self._emit_call(context, builder, signature, values)

    def can_cache(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        # Nested, so that nothing in it is imported before the hashes have been compared.
        payload = serialize.dumps((self._exported, self._argument_types))
        return restore_link, (self._exported.exporting_module, self._source_hash, payload)


_get_link = functools.cache(_KernelLink)


def restore_link(module: str, source_hash: str, payload: bytes) -> Any:
    """Unpickle a ``_KernelLink``. Users' caches name this function, so it must never move or be renamed."""
    if source_hash != _hash_sources(module):
        # Numba treats an OSError as a cache miss.
        raise OSError(f"{module} has changed since this function was cached.")
    return _get_link(*pickle.loads(payload))


class _ExportedKernelType(types.Dispatcher):
    def __init__(self, exported: ExportedKernel) -> None:
        super().__init__(exported)

    def get_impl_key(self, signature: Any) -> Any:
        return _get_link(self.dispatcher, tuple(signature.args))


register_model(_ExportedKernelType)(models.OpaqueModel)


class ExportedKernel(functools.partial[Any]):
    """A kernel with its dispatcher's attributes. A ``partial`` adds no Python frame to a call."""

    exporting_module: str
    locator: Locator

    @functools.cached_property
    def _numba_type_(self) -> Any:
        return _ExportedKernelType(self)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.func, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.locator

    def __repr__(self) -> str:
        return f"<fastmeta kernel {self.__name__}>"


def export_kernel[Function: Callable[..., Any]](
    dispatcher: Function, module: str, locator: Locator
) -> Function:
    """``dispatcher`` for users' compiled code. Only a ``forceinline`` kernel is copied into its callers.

    ``locator`` is a (function, arguments) pair that returns the result in any process. A change to the source
    of ``module``, or of one that it imports, invalidates the callers' disk caches.
    """
    exported = ExportedKernel(dispatcher)
    functools.update_wrapper(exported, cast(Any, dispatcher).py_func, updated=())
    exported.exporting_module, exported.locator = module, locator
    return cast(Function, exported)
