import ast
import dataclasses
import inspect
import json

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import fastmeta
from fastmeta import air, optimizers
from fastmeta.models.persistence.encoding import decode_value, encode_value
from fastmeta.models.persistence.files import VERSION
from fastmeta.models.persistence.records import create_record
from fastmeta.models.persistence.schemas import SCHEMAS
from fastmeta.optimizers.base import Optimizer
from tests.models.version_1 import KINDS, get_fitted_model


@dataclasses.dataclass
class RenamedScaler:
    origin: np.ndarray
    divisor: np.ndarray


def find_fitted_attributes(cls):
    """The names with a trailing underscore that the package's source of ``cls`` and its bases assigns."""
    sources = [inspect.getsource(base) for base in cls.__mro__ if base.__module__.startswith("fastmeta.")]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store}
    return {name for name in names if name.endswith("_") and not name.startswith("_")}


def test_every_public_estimator_has_a_schema():
    exported = [getattr(package, name) for package in (fastmeta, air) for name in package.__all__]
    estimators = {cls for cls in exported if isinstance(cls, type) and issubclass(cls, BaseEstimator)}
    assert estimators - {schema.import_class() for schema in SCHEMAS.values()} == set()


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_lists_every_fitted_attribute_of_its_class(name):
    schema = SCHEMAS[name]
    cls, attributes = schema.import_class(), set(schema.fields.values())
    assert isinstance(cls, type) and schema.describes_class(cls)
    assert len(attributes) == len(schema.fields) and schema.defaults.keys() <= schema.fields.keys()
    if dataclasses.is_dataclass(cls) and not issubclass(cls, Optimizer):
        assert attributes == {field.name for field in dataclasses.fields(cls)}
    else:
        assert find_fitted_attributes(cls) - attributes == set()


@pytest.mark.parametrize("kind", KINDS)
def test_a_fitted_model_and_its_schema_have_the_same_attributes(kind):
    record = create_record(get_fitted_model(kind))
    assert record.extra == {}
    assert SCHEMAS[kind].fields.keys() - record.fields.keys() <= {"output_config"}


@pytest.mark.parametrize("name", optimizers.__all__)
def test_optimizer_settings_round_trip(name):
    settings = getattr(optimizers, name)()
    assert decode_value(json.loads(json.dumps(encode_value(settings, {}))), {}, VERSION) == settings


def test_renaming_a_class_and_its_attributes_does_not_change_the_file(monkeypatch):
    scaler = get_fitted_model("BP").x_scaling_
    node = encode_value(scaler, arrays := {})
    monkeypatch.setattr(fastmeta, "RenamedScaler", RenamedScaler, raising=False)
    renamed_schema = dataclasses.replace(
        SCHEMAS["AffineScaler"],
        class_path="fastmeta:RenamedScaler",
        fields={"offset": "origin", "scale": "divisor"},
    )
    monkeypatch.setitem(SCHEMAS, "AffineScaler", renamed_schema)
    loaded = decode_value(node, arrays, VERSION)
    np.testing.assert_array_equal([loaded.origin, loaded.divisor], [scaler.offset, scaler.scale])
    assert encode_value(loaded, {}) == node
