import pytest

from fastmeta._utils.atomic_write import atomic_write, check_target_path, replace_files


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_file_is_replaced_only_when_the_block_succeeds(tmp_path):
    (path := tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as temporary_path:
        temporary_path.write_bytes(b"partial")
        raise KeyboardInterrupt
    assert read_directory(tmp_path) == {"a": b"old"}
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(b"new")
    assert read_directory(tmp_path) == {"a": b"new"}


def test_an_invalid_target_names_the_cause(tmp_path):
    (source := tmp_path / "input").touch()
    (link := tmp_path / "link").hardlink_to(source)
    with pytest.raises(ValueError, match="is an input file"):
        check_target_path(link, [source])
    with pytest.raises(IsADirectoryError, match="is a directory"):
        check_target_path(tmp_path, [])
    with pytest.raises(FileNotFoundError, match="absent does not exist"):
        check_target_path(tmp_path / "absent" / "output", [])


def test_a_failed_replacement_restores_every_target(tmp_path):
    expected = {"source": b"new", "replaced": b"1", "deleted": b"2"}
    for name, content in expected.items():
        (tmp_path / name).write_bytes(content)
    source = tmp_path / "source"
    sources = {"replaced": source, "deleted": None, "created": source, "failed": tmp_path / "absent"}
    with pytest.raises(FileNotFoundError):
        replace_files({tmp_path / name: path for name, path in sources.items()})
    assert read_directory(tmp_path) == expected
