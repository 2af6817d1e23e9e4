"""The optimizers' settings classes. They have only constructor parameters, so a new one needs no entry."""

from fastmeta import optimizers
from fastmeta.models.persistence.schema import ClassSchema

SCHEMAS = (
    *(ClassSchema(name, f"{optimizers.__name__}:{name}") for name in optimizers.__all__),
    ClassSchema("Variant", "fastmeta.optimizers.variant:Variant"),
)
