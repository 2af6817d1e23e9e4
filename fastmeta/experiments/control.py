"""The control for a searched network: the same network with random restarts of equal cost."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

import fastmeta
from fastmeta.experiments.execution.fingerprint import compute_fingerprint
from fastmeta.experiments.trials import Outcome

_SEARCH_PARAMS = ("search", "population", "generations", "bound", "inner_epochs", "n_restarts")
# A search reuses an existing control that has at most this multiple of its equal-cost restarts.
MAX_SHARED_COST_RATIO = 1.25


def _compute_mean_cost(outcomes: list[Outcome]) -> float:
    return float(np.mean([outcome["cost"] for outcome in outcomes]))


def _get_plain_class(model: Any) -> Any:
    return fastmeta.BPClassifier if is_classifier(model) else fastmeta.BP


def _is_network(model: Any) -> bool:
    return hasattr(model, "n_restarts") and isinstance(model, _get_plain_class(model))


def _get_network_params(model: Any) -> dict[str, Any]:
    """The parameters of ``model`` that BP takes, without those of the search and the seed."""
    params, excluded = model.get_params(deep=False), (*_SEARCH_PARAMS, "random_state")
    return {
        key: params[key]
        for key in _get_plain_class(model)().get_params()
        if key in params and key not in excluded
    }


def build_equal_cost_controls(
    models: Mapping[str, Any],
    outcomes: Mapping[str, list[Outcome]],
    run_models: Callable[[Mapping[str, Any]], dict[str, list[Outcome]]],
) -> tuple[dict[str, Any], dict[str, str]]:
    """The unfitted controls by name, and the name of each searched network's control.

    Cost is an operation count, not a time, so the number of restarts does not depend on the machine. It is
    rounded up, so a search never has the larger budget. ``run_models`` measures the cost of a single start.
    """
    params = {name: _get_network_params(model) for name, model in models.items() if _is_network(model)}
    network_keys = {name: compute_fingerprint(values) for name, values in params.items()}
    searched = [name for name in params if "history" in outcomes[name][0]]
    single_starts = {
        network_keys[name]: outcomes[name]
        for name in params
        if name not in searched and models[name].n_restarts == 1
    }
    # A restart on a subsample costs less than a single start, so such a model counts its own.
    restart_counts = {
        name: math.ceil(np.mean([outcome["equivalent_restarts"] for outcome in outcomes[name]]))
        for name in searched
        if all("equivalent_restarts" in outcome for outcome in outcomes[name])
    }
    uncounted = [name for name in searched if name not in restart_counts]
    unmeasured = [name for name in uncounted if network_keys[name] not in single_starts]
    single_starts |= run_models(
        {network_keys[name]: _get_plain_class(models[name])(**params[name]) for name in unmeasured}
    )
    start_costs = {key: max(1, _compute_mean_cost(runs)) for key, runs in single_starts.items()}
    restart_counts |= {
        name: math.ceil(_compute_mean_cost(outcomes[name]) / start_costs[network_keys[name]])
        for name in uncounted
    }

    controls: dict[str, Any] = {}
    control_names: dict[str, str] = {}
    for name in sorted(searched, key=lambda name: -restart_counts[name]):
        max_restarts = MAX_SHARED_COST_RATIO * restart_counts[name]
        for other, label in control_names.items():
            if network_keys[other] == network_keys[name] and controls[label].n_restarts <= max_restarts:
                break
        else:
            restart_count = max(1, restart_counts[name])
            label = f"BP best of {restart_count}"
            while label in outcomes or label in controls:
                label += f" ({name})"
            controls[label] = _get_plain_class(models[name])(**params[name], n_restarts=restart_count)
        control_names[name] = label
    return controls, {name: control_names[name] for name in searched}
