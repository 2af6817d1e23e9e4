import numba
import pytest

from fastmeta._numba import cache
from fastmeta._numba.cache import _CacheFiles

SOURCES = {
    "__init__.py": "lazy from fastmeta.unrelated import name",
    "caller.py": "from fastmeta.package import (\n    callee,\n)",
    "package/__init__.py": "from fastmeta.unrelated import name",
    "package/callee.py": "lazy from fastmeta.constants import SIZE\nimport fastmeta.caller",
    "constants.py": "SIZE = 1",
    "unrelated.py": "name = 1",
}


def clear_source_caches():
    for function in (cache._find_source, cache._scan_module, cache._hash_sources):
        function.cache_clear()


@pytest.fixture
def package_directory(tmp_path, monkeypatch):
    (tmp_path / "fastmeta" / "package").mkdir(parents=True)
    for name, source in SOURCES.items():
        (tmp_path / "fastmeta" / name).write_text(source, encoding="utf-8")
    monkeypatch.setattr(cache, "PACKAGE_DIRECTORY", tmp_path / "fastmeta")
    clear_source_caches()
    yield tmp_path / "fastmeta"
    clear_source_caches()


@pytest.mark.parametrize("name", SOURCES)
def test_the_source_hash_covers_exactly_the_transitive_imports(package_directory, name):
    original_hash = cache._hash_sources("fastmeta.caller")
    (package_directory / name).write_text(f"{SOURCES[name]}\n# edited", encoding="utf-8")
    clear_source_caches()
    is_dependency = name in ("caller.py", "package/callee.py", "constants.py")
    assert (cache._hash_sources("fastmeta.caller") != original_hash) == is_dependency


def test_saving_deletes_only_the_stale_entries_of_the_same_function(tmp_path):
    stale, current = _CacheFiles(tmp_path, "f", "hash1"), _CacheFiles(tmp_path, "f", "hash2")
    other = _CacheFiles(tmp_path, "g", "hash1")
    for files, key in ((stale, "a"), (other, "a"), (current, "a"), (current, "b")):
        files.save(key, (key,))
    assert [stale.load("a"), other.load("a"), current.load("a")] == [None, ("a",), ("a",)]
    current.flush()
    assert list(tmp_path.iterdir()) == [other._get_path("a")]


def test_a_truncated_entry_or_a_missing_directory_is_a_cache_miss(tmp_path):
    files, unwritable = _CacheFiles(tmp_path, "f", "hash"), _CacheFiles(tmp_path / "absent", "f", "hash")
    files.save("key", ("code",))
    files._get_path("key").write_bytes(files._get_path("key").read_bytes()[:-3])
    unwritable.save("key", ("code",))
    assert files.load("key") is unwritable.load("key") is None


def test_bounds_checked_code_has_its_own_entry(tmp_path, monkeypatch):
    (files := _CacheFiles(tmp_path, "f", "hash")).save("key", ("code",))
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert files.load("key") is None
