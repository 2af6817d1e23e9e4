"""The search for a network's hidden size, activation and input transform."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.network.activations import RELU
from fastmeta.kernels.network.forward import Net
from fastmeta.models.tuning.search import SearchConfig, tune_parameters
from fastmeta.models.tuning.space import Categorical, SearchSpace
from fastmeta.objectives.cost_cache import CostCache

AUTO = "auto"
INPUT_TRANSFORMS = (None, "rank")
HIDDEN_SIZES = (3, 10, 20, 32)
# Taken off the cost for each doubling of the units: at equal evidence, a wider network has less test error.
WIDTH_PRIOR = 0.1
# In order of similarity, since a search moves between neighbouring choices.
ACTIVATION_CHOICES = ("logsig", "tansig", "relu")
POPULATION, MAX_CANDIDATE_ROWS, MAX_CANDIDATE_EPOCHS = 6, 2048, 60


class Structure(NamedTuple):
    hidden: Any
    activation: Any
    input_transform: Any


DEFAULT_STRUCTURE = Structure(10, "tansig", None)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def compute_width_correction(net: Net, row_count: int) -> float:
    """Return the amount by which -2 log evidence / row_count overstates the cost of ``net``'s units.

    The evidence is that of one optimum, whose permutations and sign changes are equivalent (MacKay 1992).
    """
    log_optimum_count = math.lgamma(net.hidden + 1) + (net.activation != RELU) * net.hidden * math.log(2)
    return 2.0 * log_optimum_count / row_count + WIDTH_PRIOR * math.log2(net.hidden)


def search_structure(
    settings: Structure,
    hidden_sizes: Sequence[int],
    compute_cost: Callable[[Structure], float],
    config: SearchConfig,
    n_jobs: int | None,
) -> list[tuple[Structure, float]]:
    """Search over the fields of ``settings`` that are AUTO, and return each candidate's cost, lowest first.

    The default structure is always a candidate. After the search, each field's other choices are tried in
    turn on the best candidate. ``compute_cost`` must be pure and thread-safe.
    """
    choices: Mapping[str, Any] = Structure(hidden_sizes, ACTIVATION_CHOICES, INPUT_TRANSFORMS)._asdict()
    names = [name for name in choices if is_auto(getattr(settings, name))]
    space = SearchSpace({name: Categorical(choices[name]) for name in names})
    costs: dict[Structure, float] = {}

    def compute_costs(points: Floats) -> Floats:
        structures = [settings._replace(**space.decode_point(point)) for point in points]
        for structure in structures:
            cost = compute_cost(structure)
            costs[structure] = math.inf if math.isnan(cost) else cost
        return np.array([[costs[structure]] for structure in structures])

    def rank_candidates() -> list[tuple[Structure, float]]:
        # Threads finish in any order, so ties are broken by the structure.
        return sorted(costs.items(), key=lambda item: (item[1], item[0].hidden, repr(item[0])))

    cache, x0 = CostCache(compute_costs), space.encode_values(DEFAULT_STRUCTURE._asdict())
    tune_parameters(space, cache, config, x0=x0, n_jobs=n_jobs)
    with ThreadPool(n_jobs) as pool:
        for name in names:
            best = rank_candidates()[0][0]._asdict()
            points = [space.encode_values(best | {name: choice}) for choice in choices[name]]
            cache.get_mean_costs(np.array(points), (0,), pool)
    return rank_candidates()
