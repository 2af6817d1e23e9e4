import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

import fastmeta
from fastmeta import air
from fastmeta.models.persistence.files import _compute_checksum
from tests.models.version_1 import DAYS, KINDS, compute_outputs, get_fitted_model


def rewrite_archive(path, mutate):
    """A copy of a model file after ``mutate(manifest, arrays)``, with a valid checksum."""
    with np.load(path) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays.pop("manifest").tobytes())
    mutate(manifest, arrays)
    if not any(array.dtype.hasobject for array in arrays.values()):
        manifest["checksum"] = _compute_checksum(manifest, arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(rewritten_path := path.with_name("rewritten.npz"), **arrays)
    return rewritten_path


@pytest.fixture
def model_path(tmp_path):
    fastmeta.save(get_fitted_model("GABP"), tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip_keeps_every_attribute_and_predicts_the_same_bits(kind, tmp_path):
    model = get_fitted_model(kind)
    fastmeta.save(model, tmp_path / "model")
    loaded = fastmeta.load(tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(compute_outputs(loaded), compute_outputs(model))


def test_a_round_trip_keeps_the_output_config_and_user_attributes(tmp_path):
    model = fastmeta.PreStd().set_output(transform="pandas").fit(DAYS)
    model.site = "north"
    fastmeta.save(model, path := tmp_path / "model.npz")
    loaded = fastmeta.load(path)
    pd.testing.assert_frame_equal(loaded.transform(DAYS), model.transform(DAYS))
    assert loaded.site == "north"


@pytest.mark.parametrize("kind", ["GABP", "SCGBP", "DBOLSSVM", "MLR", "PreStd", "Forecaster"])
def test_an_array_of_the_wrong_shape_is_rejected_or_unused(kind, tmp_path):
    model = get_fitted_model(kind)
    fastmeta.save(model, path := tmp_path / "model.npz")
    with np.load(path) as archive:
        names = [name for name in archive if name != "manifest"][:40]
    rejected_count = 0
    for name in names:
        damaged_path = rewrite_archive(
            path, lambda _, arrays, name=name: arrays.update({name: arrays[name][..., 1:]})
        )
        try:
            loaded = fastmeta.load(damaged_path)
        except ValueError as error:
            rejected_count += "shapes" in str(error)
        else:
            np.testing.assert_array_equal(compute_outputs(loaded), compute_outputs(model))
    assert rejected_count


def test_a_truncated_file_or_a_flipped_bit_is_rejected(model_path):
    content = model_path.read_bytes()
    offset = content.index(get_fitted_model("GABP").weights_.tobytes())
    flipped = content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]
    for damaged in (flipped, *(content[:length] for length in range(2, len(content), 97))):
        model_path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged or truncated"):
            fastmeta.load(model_path)


def test_a_rewritten_array_fails_the_checksum(model_path):
    with np.load(model_path) as archive:
        arrays = dict(archive)
    np.savez(model_path, **arrays | {"array1": arrays["array1"] + 1})
    with pytest.raises(ValueError, match="does not match its checksum"):
        fastmeta.load(model_path)


def test_foreign_files_are_rejected(tmp_path):
    np.savez(tmp_path / "arrays.npz", x=np.ones(3))
    pd.to_pickle(Ridge(), tmp_path / "model.pkl")
    (tmp_path / "empty").touch()
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as workbook:
        workbook.writestr("sheet.xml", "<sheet/>")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a fastmeta model file"):
            fastmeta.load(path)


def test_a_newer_format_requires_an_upgrade(model_path):
    with pytest.raises(ValueError, match=r"format 3.*upgrade fastmeta"):
        fastmeta.load(rewrite_archive(model_path, lambda manifest, _: manifest.update(version=3)))


@pytest.mark.parametrize(
    ("mutate", "message"),
    [
        (lambda manifest, _: manifest["model"].update({"class": "Ridge"}), "'Ridge', which this release"),
        (lambda manifest, _: manifest["model"]["fields"].update(other=1), "'other', which this release"),
        (lambda _, arrays: arrays.update(array0=np.array([{}])), "allow_pickle"),
    ],
)
def test_unknown_classes_unknown_fields_and_pickles_are_rejected(model_path, mutate, message):
    with pytest.raises(ValueError, match=message):
        fastmeta.load(rewrite_archive(model_path, mutate))


def test_a_failed_save_keeps_the_existing_file(model_path, monkeypatch):
    expected = model_path.read_bytes()
    with pytest.raises(ValueError, match="not fitted"):
        fastmeta.save(fastmeta.BP(), model_path)
    with pytest.raises(ValueError, match=r"cannot hold a sklearn.*Ridge"):
        fastmeta.save(air.Forecaster(1, regressor=Ridge()).fit(air.simulated_city(80)), model_path)

    def interrupt_write(file, **arrays):
        file.write(b"PK")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupt_write)
    with pytest.raises(KeyboardInterrupt):
        fastmeta.save(get_fitted_model("GABP"), model_path)
    assert (list(model_path.parent.iterdir()), model_path.read_bytes()) == ([model_path], expected)


def test_an_unstorable_parameter_becomes_a_placeholder(tmp_path):
    X = np.random.default_rng(0).normal(size=(30, 2))
    model = fastmeta.LSSVM(search=fastmeta.GA(crossover=0.9), generations=1, cv=KFold(3)).fit(X, X[:, 0])
    fastmeta.save(model, tmp_path / "model.npz")
    loaded = fastmeta.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.search == fastmeta.GA(crossover=0.9)
    with pytest.raises(ValueError, match="not saved: KFold"):
        loaded.fit(X, X[:, 0])
