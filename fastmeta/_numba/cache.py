"""The disk cache of compiled kernels.

Numba's own cache misses an edit to a callee in another file, and concurrent writers can pair one signature
with another's code. Here each entry is one file, written atomically and named by a hash of its signature and
of every source file that it could have been compiled from.
"""

import contextlib
import functools
import hashlib
import pickle
import re
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.environment import Environment
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

PACKAGE_DIRECTORY = Path(__file__).parent.parent
# Ruff bans relative imports. Parsing the source would be exact, but takes longer than loading the kernels.
_IMPORT_PATTERN = re.compile(
    rf"\b(?:from|import) ({PACKAGE_DIRECTORY.name}[\w.]*)(?: import (\([^)]*\)|.*))?"
)


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _find_source(module: str) -> Path | None:
    stem = PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@functools.cache
def _scan_module(module: str) -> tuple[str, set[str]]:
    """(the hash of a module's source, the package's modules that it imports)."""
    source = path.read_text(encoding="utf-8") if (path := _find_source(module)) else ""
    imported: set[str] = set()
    for origin, names in _IMPORT_PATTERN.findall(source):
        # A package's __init__ may import all of it, so follow only the submodule where one is named.
        members = [f"{origin}.{name}" for name in re.findall(r"\w+", names)]
        is_package = (path := _find_source(origin)) and path.stem == "__init__"
        imported |= {name if is_package and _find_source(name) else origin for name in members} or {origin}
    return _hash_text(source), imported


@functools.cache
def _hash_sources(module: str) -> str:
    """The hash of Numba's version, a module's source and the sources that it imports transitively."""
    digests, pending = {"numba": numba.__version__}, [module]
    while pending:
        if (name := pending.pop()) not in digests:
            digests[name], imported = _scan_module(name)
            pending += imported
    return _hash_text(repr(sorted(digests.items())))


def _drop_empty_environments(field: Any) -> Any:
    """Unpickling an environment imports its module. For Numba's array code that is a third of startup."""
    if isinstance(field, tuple) and all(isinstance(item, Environment) for item in field):
        return tuple(environment for environment in field if environment.consts)
    return field


class _CacheFiles:
    """The cache entries of one function. Numba calls ``load``, ``save`` and ``flush``."""

    def __init__(self, directory: str, name: str, source_hash: str) -> None:
        self.directory, self.name, self.source_hash = Path(directory), name, source_hash

    def _get_path(self, key: Any) -> Path:
        key_hash = _hash_text(repr((key, numba.config.BOUNDSCHECK, numba.config.OPT)))
        return self.directory / f"{self.name}.{self.source_hash}.{key_hash}.nbc"

    def _delete_entries(self, *, only_stale: bool) -> None:
        for path in self.directory.glob(f"{self.name}.*.nbc"):
            if not (only_stale and self.source_hash in path.name):
                path.unlink(missing_ok=True)

    def load(self, key: Any) -> Any:
        try:
            return pickle.loads(self._get_path(key).read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
            return None

    def save(self, key: Any, compile_result: Any) -> None:
        temporary_path = self.directory / f"{uuid.uuid4().hex}.tmp"
        try:
            # A full or read-only disk only costs a compilation in the next process.
            with contextlib.suppress(OSError):
                temporary_path.write_bytes(dumps(tuple(map(_drop_empty_environments, compile_result))))
                temporary_path.replace(self._get_path(key))
                self._delete_entries(only_stale=True)
        finally:
            with contextlib.suppress(OSError):
                temporary_path.unlink()

    def flush(self) -> None:
        self._delete_entries(only_stale=False)


class _KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        python_tag = self._impl.filename_base.rpartition(".")[2]
        name = f"{function.__module__}.{function.__qualname__}.{python_tag}"
        self._cache_file = _CacheFiles(self.cache_path, name, _hash_sources(function.__module__))

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import all its lowering rules, which take 0.2 s and only compilation needs.
        rtsys.initialize(context)
        return self._load_overload(signature, context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # The source hash covers the code, and a closure's variant name covers its free variables.
        return signature, codegen.magic_tuple()


def attach_cache(dispatcher: Any) -> None:
    """Give one of the package's dispatchers its disk cache.

    It stays uncached if no cache directory is writable, or if it is a closure without a ``variant``.
    """
    package = dispatcher.py_func.__module__.partition(".")[0]
    if package == PACKAGE_DIRECTORY.name and "<" not in dispatcher.py_func.__qualname__:
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _KernelCache(dispatcher.py_func)
