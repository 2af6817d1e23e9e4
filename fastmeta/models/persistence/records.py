"""Conversion between an object and its record: its state under the names of its schema."""

import dataclasses
import inspect
from typing import Any, NamedTuple

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas import SCHEMAS


class UnstorableError(ValueError):
    """A value that only pickle could store."""


class Record(NamedTuple):
    """``extra`` has the attributes that a user has set on an estimator, under their own names."""

    class_name: str
    parameters: dict[str, Any]
    fields: dict[str, Any]
    extra: dict[str, Any]


def get_schema(class_name: str) -> ClassSchema:
    if (schema := SCHEMAS.get(class_name)) is None:
        raise ValueError(f"it holds a {class_name!r}, which this release does not know")
    return schema


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params")


def has_fitted_attribute(state: dict[str, Any]) -> bool:
    return any(name.endswith("_") for name in state)


def create_record(instance: Any) -> Record:
    """The record of an estimator, a dataclass or a dict subclass that has a schema."""
    cls = type(instance)
    if (schema := next((schema for schema in SCHEMAS.values() if schema.describes_class(cls)), None)) is None:
        raise UnstorableError(
            f"A model file cannot hold a {cls.__module__}.{cls.__name__}; use pickle for it, or "
            "joblib.dump(model, path)."
        )
    if dataclasses.is_dataclass(cls):
        state = {field.name: getattr(instance, field.name) for field in dataclasses.fields(cls) if field.init}
    else:
        state = dict(instance if isinstance(instance, dict) else vars(instance))
    fields = {name: state.pop(attribute) for name, attribute in schema.fields.items() if attribute in state}
    if not is_estimator(instance):
        return Record(schema.name, state, fields, {})
    parameters = {name: state.pop(name) for name in instance.get_params(deep=False) if name in state}
    return Record(schema.name, parameters, fields, state)


def build_object(record: Record) -> Any:
    """The inverse of ``create_record``. Raises ValueError if a fitted object's shapes are inconsistent."""
    schema = get_schema(record.class_name)
    cls = schema.import_class()
    if unknown := record.fields.keys() - schema.fields.keys():
        raise ValueError(f"its {schema.name} has a field {min(unknown)!r}, which this release does not know")
    state = {schema.fields[name]: value for name, value in record.fields.items()}
    is_fitted = not is_estimator(cls) or has_fitted_attribute(state)
    defaults = {schema.fields[name]: value for name, value in schema.defaults.items() if is_fitted}
    state = record.extra | record.parameters | defaults | state
    if is_estimator(cls):
        # Parameters that are newer than the file keep their defaults.
        parameters = inspect.signature(cls).parameters.values()
        instance = cls(**{item.name: state[item.name] for item in parameters if item.default is item.empty})
        vars(instance).update(state)
    else:
        instance = cls(**state)
    if is_fitted and hasattr(instance, "_has_consistent_shapes") and not instance._has_consistent_shapes():
        raise ValueError(f"the shapes of its {schema.name}'s arrays are inconsistent")
    return instance
