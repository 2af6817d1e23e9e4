"""A hash of data, settings and code that is the same in every process, and differs if any of them does."""

import functools
import hashlib
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

import fastmeta


@functools.cache
def _hash_package_sources() -> str:
    # Not the version number, which does not change when a checkout is edited.
    sources = sorted(Path(fastmeta.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sources)).hexdigest()


def _get_library_version(module: str) -> str | None:
    """The version of the library that a module belongs to, or None for a user's own code."""
    package = module.partition(".")[0]
    if package == fastmeta.__name__:
        return _hash_package_sources()
    if package in sys.stdlib_module_names:
        return sys.version
    version = getattr(sys.modules.get(package), "__version__", None)
    return None if version is None or package == "__main__" else str(version)


def _find_referenced_names(code: types.CodeType) -> set[str]:
    inner = (
        _find_referenced_names(constant)
        for constant in code.co_consts
        if isinstance(constant, types.CodeType)
    )
    return set(code.co_names).union(*inner)


def _resolve_names(names: list[str], namespace: dict[str, Any]) -> dict[str, Any]:
    """The values of those ``names`` that are in ``namespace``, with lazy imports resolved."""
    found = {name: namespace[name] for name in names if name in namespace}
    return {name: v.resolve() if isinstance(v, types.LazyImportType) else v for name, v in found.items()}


def _decompose_function(function: types.FunctionType) -> list[Any]:
    parts: list[Any] = [function.__qualname__, [cell.cell_contents for cell in function.__closure__ or ()]]
    if library_version := _get_library_version(function.__module__ or ""):
        return [*parts, function.__module__, function.__code__.co_firstlineno, library_version]
    names = sorted(_find_referenced_names(function.__code__))
    referenced = _resolve_names(names, function.__globals__)
    user_modules = [
        m
        for m in referenced.values()
        if isinstance(m, types.ModuleType) and not _get_library_version(m.__name__)
    ]
    module_attributes = [_resolve_names(names, vars(module)) for module in user_modules]
    return [
        *parts,
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        referenced,
        module_attributes,
    ]


def _decompose_class(cls: type) -> list[Any]:
    if library_version := _get_library_version(cls.__module__):
        return [cls.__module__, cls.__qualname__, library_version]
    members = {
        name: getattr(member, "__func__", None) or getattr(member, "fget", member)
        for name, member in vars(cls).items()
        if isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_"))
    }
    members.pop("__annotate_func__", None)  # it closes over the whole namespace, and changes no result
    return [cls.__qualname__, cls.__bases__, members]


def _decompose_value(value: Any) -> list[Any]:
    """The components that determine a non-scalar ``value``."""
    if type(value) in (list, tuple):
        return list(value)
    if type(value) is dict:
        return [part for pair in value.items() for part in pair]
    if isinstance(value, set | frozenset):
        return sorted(compute_fingerprint(item) for item in value)
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return [value.tolist()]
        flat = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return [str(value.dtype), value.shape, hashlib.sha256(flat.data).digest()]
    if isinstance(value, types.ModuleType):
        return [value.__name__, _get_library_version(value.__name__)]
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, types.FunctionType):
        return _decompose_function(value)
    if isinstance(value, type):
        return _decompose_class(value)
    if hasattr(value, "py_func"):  # compiled by Numba
        return [value.py_func]
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        columns = [(name, np.asarray(column)) for name, column in pandas.DataFrame(value).items()]
        return [np.asarray(value.index), columns, value.attrs]
    try:
        reduced = value.__name__ if isinstance(value, np.ufunc) else value.__reduce_ex__(4)
    except TypeError as error:
        raise ValueError(
            f"Cannot resume: the settings contain a {type(value).__name__}, which cannot be hashed to detect "
            "changes. Remove it, or run without resume."
        ) from error
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def compute_fingerprint(value: Any) -> str:
    """Hash ``value`` by content: a library by its version, and a user's function or class by its code."""
    digest = hashlib.sha256()
    ancestor_ids: list[int] = []

    def update_digest(item: Any) -> None:
        if item is None or isinstance(item, int | float | complex | str | bytes):
            digest.update(f"{item!a};".encode())
        elif id(item) in ancestor_ids:
            digest.update(f"cycle {ancestor_ids.index(id(item))};".encode())
        else:
            ancestor_ids.append(id(item))
            digest.update(f"{type(item).__name__}(".encode())
            for part in _decompose_value(item):
                update_digest(part)
            digest.update(b")")
            ancestor_ids.pop()

    update_digest(value)
    return digest.hexdigest()[:32]
