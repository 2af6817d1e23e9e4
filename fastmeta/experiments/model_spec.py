"""What an experiment needs to know about a model: its task, its seeds, and the inputs that it can take."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from fastmeta._utils.validation import check_choice
from fastmeta.experiments.data.dataset import Dataset
from fastmeta.experiments.data.targets import has_text
from fastmeta.experiments.data.text_columns import is_text_column
from fastmeta.models.tables.transformer import TableTransformer

_TASKS = {"regressor": "regression", "classifier": "classification"}
_EXAMPLES = {"regression": "regressor, such as BP()", "classification": "classifier, such as BPClassifier()"}
# The scikit-learn modules whose transformers show that a pipeline prepares its own table.
_PREPARATION_MODULES = ("sklearn.impute", "sklearn.feature_extraction", "sklearn.compose._column_transformer")


def _is_estimator(model: Any) -> bool:
    return hasattr(model, "get_params") and not isinstance(model, type)


def _list_components(model: Any) -> list[Any]:
    return [part for part in (model, *model.get_params().values()) if _is_estimator(part)]


def _get_task(model: Any) -> str | None:
    has_tags = _is_estimator(model) and hasattr(model, "__sklearn_tags__")
    return _TASKS.get(get_tags(model).estimator_type) if has_tags else None


def resolve_task(task: str | None, models: Mapping[str, Any], y: Any) -> str:
    """``task``, by default "classification" if ``y`` is text or a model is a classifier; all must fit it."""
    tasks = {name: _get_task(model) for name, model in models.items()}
    classifier = next((name for name in tasks if tasks[name] == "classification"), None)
    reason = f"task={task!r}"
    if check_choice("task", task, (None, *_EXAMPLES)) is None:
        task = "classification" if classifier or has_text(y) else "regression"
        reason = f"{classifier} is one" if classifier else "y holds text"
    for name, model_task in tasks.items():
        if model_task not in (None, task):
            raise ValueError(
                f"{name} must be a {_EXAMPLES[str(task)]}, since {reason}; got {models[name]!r}."
            )
    return str(task)


def selects_columns(models: Iterable[Any]) -> bool:
    """Whether any of ``models`` addresses columns by name or index, so that no column may be dropped."""
    return any(
        isinstance(component, ColumnTransformer | FunctionTransformer)
        or np.ndim(getattr(component, "categorical_features", 0))
        or np.ndim(getattr(component, "monotonic_cst", 0))
        for model in filter(_is_estimator, models)
        for component in _list_components(model)
    )


def can_encode_inputs(data: Dataset) -> bool:
    """Whether the inputs are only numbers, categories and missing cells."""
    columns = (column for _, column in pd.DataFrame(data.raw_X).items())
    return all(column.dtype.kind in "biuf" or is_text_column(column) for column in columns)


def _needs_encoding(model: Any, data: Dataset) -> bool:
    """Whether ``model`` is made of scikit-learn estimators that would reject the categories or gaps."""
    if data.X is not None or selects_columns([model]) or not can_encode_inputs(data):
        return False
    leaves = [
        part for part in _list_components(model) if hasattr(part, "fit") and len(_list_components(part)) == 1
    ]
    classes = [type(leaf) for leaf in leaves]
    if not all(cls.__module__.startswith("sklearn.") for cls in classes) or any(
        cls.__module__.startswith(_PREPARATION_MODULES) or cls.__name__.endswith("Encoder") for cls in classes
    ):
        return False
    columns = [column for _, column in pd.DataFrame(data.raw_X).items()]
    text_dtypes = {column.dtype.name for column in columns if column.dtype.kind == "O" and has_text(column)}
    if all(getattr(leaf, "categorical_features", None) is not None for leaf in leaves):
        text_dtypes.discard("category")
    accepts_nan = all(get_tags(leaf).input_tags.allow_nan for leaf in leaves)
    return bool(text_dtypes) or (not accepts_nan and any(column.hasnans for column in columns))


def _find_weight_param(model: Any) -> str | None:
    if isinstance(model, Pipeline):
        name, step = model.steps[-1]
        return (inner := _find_weight_param(step)) and f"{name}__{inner}"
    parameters = inspect.signature(model.fit).parameters.values()
    is_accepted = any(item.name == "sample_weight" or item.kind is item.VAR_KEYWORD for item in parameters)
    return "sample_weight" if is_accepted else None


def check_estimator_interface(name: str, model: Any) -> Any:
    if not _is_estimator(model) or not hasattr(model, "fit") or not hasattr(model, "predict"):
        raise ValueError(
            f"{name} must be a scikit-learn regressor or classifier, such as BP(); got {model!r}."
        )
    return model


def get_final_estimator(model: Any) -> Any:
    """The fitted estimator inside any pipeline or transformation of the target."""
    if isinstance(model, Pipeline):
        return get_final_estimator(model.steps[-1][1])
    return get_final_estimator(model.regressor_) if isinstance(model, TransformedTargetRegressor) else model


@dataclass
class ModelSpec:
    """An unfitted model, with the properties that all its trials share."""

    name: str
    model: Any
    seed_params: list[str]
    is_external: bool
    """Whether its class is from another library, and so gets the inputs with their names and dtypes."""
    has_immutable_params: bool
    """Whether it is a fastmeta model whose parameters no fit can mutate, so that a shallow copy is safe."""
    weight_param: str | None
    """The keyword of ``fit`` that takes the rows' weights, if the rows have any."""

    @classmethod
    def from_model(cls, name: str, model: Any, data: Dataset) -> Self:
        model = clone(check_estimator_interface(name, model))
        if _needs_encoding(model, data):
            model = Pipeline([("encoder", TableTransformer()), ("model", model)])
        params = model.get_params()
        # A search passes the inputs on to an estimator that may be another library's.
        is_external = not all(
            type(part).__module__.startswith("fastmeta.")
            for part in _list_components(model)
            if hasattr(part, "fit")
        )
        seed_params = [key for key in params if key.rpartition("__")[2] == "random_state"]
        is_immutable = all(isinstance(value, str | float | int | tuple | None) for value in params.values())
        weight_param = None if data.weights is None else _find_weight_param(model)
        if data.weights is not None and weight_param is None:
            raise ValueError(f"{name} cannot use the weights: its fit has no sample_weight parameter.")
        return cls(name, model, seed_params, is_external, is_immutable and not is_external, weight_param)

    def clone_with_seed(self, seed: int) -> Any:
        """An unfitted copy in which every ``random_state`` is ``seed``."""
        seeds = dict.fromkeys(self.seed_params, seed)
        if not self.has_immutable_params:
            return clone(self.model).set_params(**seeds)
        model = copy.copy(self.model)  # 20 times faster than clone, which holds the GIL
        vars(model).update(seeds)
        return model


def get_model_settings(model: Any) -> dict[str, Any]:
    """The class of ``model`` and every parameter that affects its result, except the seeds."""
    settings = {
        key: type(value).__name__ if hasattr(value, "get_params") else value
        for key, value in model.get_params().items()
        if key.rpartition("__")[2] not in ("random_state", "n_jobs", "steps")
    }
    return {"class": type(model).__name__} | settings
