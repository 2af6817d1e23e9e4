"""A damaged model file raises a ValueError that names it when it is loaded, or else still predicts."""

import copy
import json

import numpy as np
import pytest

import fastmeta
from tests.models.version_1 import VERSION_1_DIRECTORY, compute_outputs, get_fitted_model

DELETED = object()
REPLACEMENTS = [DELETED, None, -1, 2**62 + 1, "text", [], {"list": []}, {"dict": {}}, {"array": "array0"}]


def load_or_reject(path):
    try:
        return fastmeta.load(path)
    except ValueError as error:
        assert str(path) in str(error)
        return None


def iter_key_paths(node, prefix=()):
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*prefix, key)
            yield from iter_key_paths(child, (*prefix, key))


def iter_manifest_mutations(source, path, count):
    """Rewrite ``source`` at ``path`` with one value of the manifest replaced, and yield each mutation."""
    with np.load(source) as archive:
        arrays = dict(archive)
    original = json.loads(arrays["manifest"].tobytes())
    mutations = [(keys, value) for keys in iter_key_paths(original) for value in REPLACEMENTS]
    for index in np.random.default_rng(0).permutation(len(mutations))[:count]:
        keys, value = mutations[index]
        parent = manifest = copy.deepcopy(original)
        for key in keys[:-1]:
            parent = parent[key]
        if value is DELETED:
            del parent[keys[-1]]
        else:
            parent[keys[-1]] = value
        np.savez(path, **arrays | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
        yield keys, value


def test_a_changed_byte_is_rejected_or_harmless(tmp_path):
    content, path = (VERSION_1_DIRECTORY / "LSSVM.npz").read_bytes(), tmp_path / "model.npz"
    expected, rng = (
        compute_outputs(fastmeta.load(VERSION_1_DIRECTORY / "LSSVM.npz")),
        np.random.default_rng(0),
    )
    for offset in rng.choice(len(content), 300, replace=False):
        path.write_bytes(content[:offset] + rng.bytes(1) + content[offset + 1 :])
        if (model := load_or_reject(path)) is not None:
            np.testing.assert_array_equal(compute_outputs(model), expected)


def test_a_changed_header_of_a_large_array_is_rejected(tmp_path):
    fastmeta.save(get_fitted_model("PrePCA"), path := tmp_path / "model.npz", {"values": np.ones(9000)})
    path.write_bytes(path.read_bytes().replace(b"(9000,)", b"(1000,)"))
    assert load_or_reject(path) is None


@pytest.mark.parametrize("kind", ["GABP", "DBOLSSVM"])
def test_an_edited_manifest_is_rejected_or_harmless(tmp_path, kind):
    fastmeta.save(get_fitted_model(kind), source := tmp_path / "source.npz")
    for mutation in iter_manifest_mutations(source, path := tmp_path / "model.npz", 40):
        if (model := load_or_reject(path)) is not None:
            np.testing.assert_array_equal(
                compute_outputs(model), compute_outputs(get_fitted_model(kind)), err_msg=str(mutation)
            )


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("kind", ["BP", "SCGBP", "LSSVM", "MLR", "MapMinMax"])
def test_an_edited_format_1_manifest_never_fails_after_loading(tmp_path, kind):
    for mutation in iter_manifest_mutations(
        VERSION_1_DIRECTORY / f"{kind}.npz", path := tmp_path / "model.npz", 60
    ):
        is_renamed_input = mutation[1] == "text" and "objects" in mutation[0]
        if (model := load_or_reject(path)) is not None and not is_renamed_input:
            assert len(compute_outputs(model)) == 10, mutation
