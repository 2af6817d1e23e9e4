"""LSSVMClassifier and the kernel ELMs."""

from dataclasses import replace

from fastmeta.models.persistence.schema import ClassSchema
from fastmeta.models.persistence.schemas import lssvm
from fastmeta.models.persistence.schemas.common import CLASSIFIER_FIELDS

_LSSVM = next(schema for schema in lssvm.SCHEMAS if schema.name == "LSSVM")
_FIELDS = CLASSIFIER_FIELDS | {"regressor": "regressor_"}

SCHEMAS = (
    ClassSchema("LSSVMClassifier", "fastmeta:LSSVMClassifier", _FIELDS),
    ClassSchema("KELMClassifier", "fastmeta:KELMClassifier", _FIELDS),
    replace(_LSSVM, name="KELM", class_path="fastmeta:KELM"),
    replace(_LSSVM, name="ScoreLSSVM", class_path="fastmeta.models.lssvm.classifier:ScoreLSSVM"),
    replace(_LSSVM, name="ScoreKELM", class_path="fastmeta.models.lssvm.kelm:ScoreKELM"),
)
