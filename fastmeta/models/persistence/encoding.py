"""Values as JSON nodes and plain arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from fastmeta.models.persistence import format_1
from fastmeta.models.persistence.records import (
    Record,
    UnstorableError,
    build_object,
    create_record,
    is_estimator,
)


def encode_value(value: Any, arrays: dict[str, Any]) -> Any:
    """The JSON node of ``value``. Its arrays are added to ``arrays`` and referred to by name."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": encode_value(value.tolist(), arrays)}
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if type(value) in (list, tuple):
        return {type(value).__name__: [encode_value(item, arrays) for item in value]}
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return {"dict": _encode_mapping(value, arrays)}
    if type(value) is dict:  # such as a class_weight with integer labels
        return {"items": encode_value(list(value.items()), arrays)}
    record = create_record(value)
    encode_parameter = _encode_estimator_parameter if is_estimator(value) else encode_value
    return {
        "class": record.class_name,
        "parameters": _encode_mapping(record.parameters, arrays, encode_parameter),
        "fields": _encode_mapping(record.fields, arrays),
        "extra": _encode_mapping(record.extra, arrays),
    }


def _encode_mapping(
    values: Mapping[str, Any], arrays: dict[str, Any], encode: Callable[..., Any] = encode_value
) -> dict[str, Any]:
    return {name: encode(value, arrays) for name, value in values.items()}


def _encode_estimator_parameter(value: Any, arrays: dict[str, Any]) -> Any:
    try:
        return encode_value(value, arrays)
    except UnstorableError:
        # Prediction needs no generator, splitter or user's class. A refit fails, and quotes this text.
        return f"<not saved: {getattr(value, '__name__', type(value).__name__)}>"


def decode_value(node: Any, arrays: Mapping[str, Any], version: int) -> Any:
    """The inverse of ``encode_value``, for a file of format ``version``."""

    def decode_mapping(nodes: dict[str, Any]) -> dict[str, Any]:
        return {name: decode_value(child, arrays, version) for name, child in nodes.items()}

    if not isinstance(node, dict):
        return node
    if "class" in node:
        if version == 1:
            return build_object(format_1.migrate_state(node["class"], decode_mapping(node["state"])))
        sections = (decode_mapping(node[section]) for section in ("parameters", "fields", "extra"))
        return build_object(Record(node["class"], *sections))
    ((tag, content),) = node.items()
    match tag:
        case "float":
            return float(content)
        case "array":
            return arrays[content]
        case "objects":
            items = decode_value(content, arrays, version)
            # NumPy would take tuples of equal length for a second axis.
            is_nested = bool(items) and all(isinstance(item, list) for item in items)
            return np.array(items, dtype=object) if is_nested else np.fromiter(items, object)
        case "list" | "tuple":
            items = [decode_value(child, arrays, version) for child in content]
            return items if tag == "list" else tuple(items)
        case "dict":
            return decode_mapping(content)
        case "items":
            return dict(decode_value(content, arrays, version))
    raise ValueError(f"it holds a value with the unknown tag {tag!r}")
