import numpy as np
import pytest

import fastmeta
from fastmeta.models.persistence.files import load_with_about
from fastmeta.models.persistence.format_1 import migrate_state
from fastmeta.models.persistence.records import build_object, create_record
from tests.models.version_1 import KINDS, VERSION_1_DIRECTORY, compute_outputs, get_fitted_model


@pytest.mark.parametrize("kind", KINDS)
def test_a_released_file_predicts_its_recorded_outputs(kind):
    model, about = load_with_about(VERSION_1_DIRECTORY / f"{kind}.npz")
    np.testing.assert_allclose(compute_outputs(model), about["outputs"], rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_a_migrated_model_has_every_attribute_and_can_be_saved_again(kind, tmp_path):
    model = fastmeta.load(VERSION_1_DIRECTORY / f"{kind}.npz")
    assert vars(model).keys() == vars(get_fitted_model(kind)).keys()
    assert create_record(model).extra == {}
    fastmeta.save(model, path := tmp_path / "model.npz")
    np.testing.assert_array_equal(compute_outputs(fastmeta.load(path)), compute_outputs(model))


@pytest.mark.parametrize(
    ("class_name", "parameters", "expected_gamma"),
    [
        ("LSSVM", {"search": None, "ard": False}, 5.0),
        ("LSSVM", {"search": None, "ard": True}, None),
        ("LSSVM", {"search": "ga", "ard": False}, None),
        ("DBOLSSVM", {"ard": False}, None),
    ],
)
def test_only_hyperparameters_that_the_search_ignored_are_cleared(class_name, parameters, expected_gamma):
    model = build_object(migrate_state(class_name, parameters | {"gamma": 5.0}))
    assert model.gamma == expected_gamma
    assert not [name for name in vars(model) if name.endswith("_")]


def test_the_output_config_and_user_attributes_are_migrated():
    state = {"n_features_in_": 1, "mean_": np.zeros(1), "scale_": np.full(1, 2.0), "site_": "north"}
    state["_sklearn_output_config"] = {"transform": "pandas"}
    model = build_object(migrate_state("PreStd", state))
    assert (model.transform([[3.0]]).iloc[0, 0], model.site_) == (1.5, "north")
