"""Which cost a fitted model's search minimised. Only the curves of one cost can share an axis."""

from typing import Any

from sklearn.base import is_classifier

from fastmeta.search.arguments import resolve_optimizer

# Models of one family minimise the same cost if they agree in these.
_COST_PARAMS = (
    *("scaling", "loss", "inner_epochs", "validation_fraction", "class_weight", "input_transform"),
    *("kernel", "cv", "ard", "scoring", "search_rows", "resolution"),
)


def describe_search_cost(model: Any) -> dict[str, str]:
    """``search_cost``, an axis label, and ``search_cost_key``, which is equal for comparable costs."""
    params, label = model.get_params(deep=False), "Best cost"
    searches_untrained_weights = params.get("inner_epochs") == 0
    if searches_untrained_weights and is_classifier(model):
        label = "Best cost (cross-entropy)"
    elif searches_untrained_weights and "fitness" in params:
        is_ant_colony = resolve_optimizer(model._get_search_method()).name in ("aco", "gaaco")
        label = f"Sum of {params['fitness'] or ('squared' if is_ant_colony else 'absolute')} errors"
    # The presets share their family's fit.
    key = [type(model).fit.__qualname__, label, *(repr(params.get(name)) for name in _COST_PARAMS)]
    return {"search_cost": label, "search_cost_key": "; ".join(key)}
