"""The only classes that a model file can hold. A new model family adds one module and one entry here."""

from importlib import import_module

from fastmeta.models.persistence.schema import ClassSchema

_FAMILIES = (
    "common",
    "network",
    "lssvm",
    "lssvm_classifiers",
    "linear",
    "auto",
    "search_cv",
    "optimizers",
    "forecaster",
)

SCHEMAS: dict[str, ClassSchema] = {
    schema.name: schema for family in _FAMILIES for schema in import_module(f"{__name__}.{family}").SCHEMAS
}
