"""Estimators by the names that papers give them: FAMILY or METHOD-FAMILY, such as SSA-LSSVM.

Importing this module imports no estimator.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import fastmeta
from fastmeta.optimizers import METHODS
lazy from fastmeta.models.external import build_external_model
lazy from fastmeta.search.arguments import resolve_optimizer

PUBLISHED_MODELS = ("BP", "GA-BP", "ACO-BP", "GA-ACO-BP", "DBO-LSSVM")
# The names of each family's regressor and classifier in the package's namespace.
FAMILIES = {
    "BP": ("BP", "BPClassifier"),
    "LSSVM": ("LSSVM", "LSSVMClassifier"),
    "ELM": ("ELM", "ELMClassifier"),
    "KELM": ("KELM", "KELMClassifier"),
    "auto": ("AutoRegressor", "AutoClassifier"),
}
# scikit-learn's estimators, which a model file cannot hold.
EXTERNAL_FAMILIES = ("SVR", "SVM", "SVC", "RF")
NAME_FORMAT = (
    f"one of {', '.join([*FAMILIES, *EXTERNAL_FAMILIES])}, with an optional search method before it, as in "
    "GA-ACO-BP or SSA-LSSVM"
)
# The regressors that have a class of their own.
_PRESETS = ("GA-BP", "ACO-BP", "GA-ACO-BP", "SCG-BP", "DBO-LSSVM", "GWO-LSSVM")
_METHOD_LABELS = {"gaaco": "GA-ACO", "random": "Random", "scg": "SCG", "bayes": "BO"}
_NAME = re.compile(r"(?i)(?P<method>.*?)[-_ .]*(?P<family>BP(NN)?|LS[-_ ]?SV[MR]|K?ELM|auto|SV[RMC]|RF)")


class ModelName(NamedTuple):
    label: str
    """The name in its standard spelling."""
    family: str
    method: str | None


def _normalize_name(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


def parse_model_name(name: str) -> ModelName:
    """Case and punctuation are ignored, except in the text form of a variant."""
    if not (match := _NAME.fullmatch(name.strip())):
        raise ValueError(f"Unknown model {name!r}: expected {NAME_FORMAT}.")
    key = _normalize_name(match["family"]).removesuffix("nn").replace("lssvr", "lssvm")
    family = next(family for family in (*FAMILIES, *EXTERNAL_FAMILIES) if family.lower() == key)
    if not match["method"]:
        return ModelName(family, family, None)
    method = _normalize_name(match["method"])
    method = "bayes" if method == "bo" else method
    is_own_method = (method, family) == ("scg", "BP") or (method == "bayes" and family in EXTERNAL_FAMILIES)
    if method in METHODS or is_own_method:
        return ModelName(f"{_METHOD_LABELS.get(method) or METHODS[method]}-{family}", family, method)
    try:
        resolve_optimizer(method := match["method"].lower())
    except ValueError as error:
        raise ValueError(f"Unknown model {name!r}. {error}") from None
    return ModelName(f"{match['method']}-{family}", family, method)


def build_model(name: ModelName, has_classes: bool = False, target_count: int = 1) -> Any:
    """The unfitted regressor, or with ``has_classes`` the classifier."""
    if name.family in EXTERNAL_FAMILIES:
        return build_external_model(name.family, name.method, has_classes, target_count)
    if name.label in _PRESETS and not has_classes:
        return getattr(fastmeta, name.label.replace("-", ""))()
    model = getattr(fastmeta, FAMILIES[name.family][has_classes])()
    if name.family == "auto":
        model.set_params(verbose=False, n_jobs=1)  # the commands show progress and assign the threads
    if name.family == "BP" and has_classes:
        model.set_params(input_transform="auto")  # heavy-tailed inputs, such as dissolved gases, need ranks
    if name.method is None:
        return model
    if name.method == "scg":
        return model.set_params(trainer="scg")
    if name.family == "BP" and not has_classes:
        model.set_params(n_restarts=fastmeta.GABP().n_restarts)  # the same budget as the published hybrids
    return model.set_params(search=name.method)


def _list_setting_keys(model: Any, setting: str) -> list[str]:
    """The model's own parameter named ``setting``, or else those of its components."""
    params = model.get_params()
    return [setting] if setting in params else [key for key in params if key.endswith(f"__{setting}")]


def build_models(
    names: Iterable[str],
    settings: Mapping[str, Any] | None = None,
    has_classes: bool = False,
    target_count: int = 1,
) -> dict[str, Any]:
    """The estimators by name. Each of ``settings`` is applied to every estimator that has that parameter."""
    models = {
        name.label: build_model(name, has_classes, target_count) for name in map(parse_model_name, names)
    }
    if not models:
        raise ValueError(f"The list of models is empty: expected {NAME_FORMAT}.")
    for setting, value in (settings or {}).items():
        keys = {name: _list_setting_keys(model, setting) for name, model in models.items()}
        if not any(keys.values()):
            known = sorted(
                {key.rpartition("__")[2] for model in models.values() for key in model.get_params()}
            )
            raise ValueError(
                f"Unknown setting {setting!r} for {', '.join(models)}: expected one of {', '.join(known)}."
            )
        for name, model in models.items():
            model.set_params(**dict.fromkeys(keys[name], value))
    return models
