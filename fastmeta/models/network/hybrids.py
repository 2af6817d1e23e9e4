"""The published hybrids: BP with a preset search. Each takes BP's parameters and those of its optimizer."""

from fastmeta.models.network.bp import BP
from fastmeta.models.presets import create_preset_init
from fastmeta.optimizers.aco import ACO
from fastmeta.optimizers.ga import GA
from fastmeta.optimizers.gaaco import GAACO

_HYBRID_DEFAULTS = {"n_restarts": 6}


class GABP(BP):
    """BP with initial weights from a genetic algorithm with ``crossover`` and ``mutation`` probabilities."""

    __init__ = create_preset_init(
        BP, without="search", crossover=GA.crossover, mutation=GA.mutation, **_HYBRID_DEFAULTS
    )

    def _get_search_method(self) -> GA:
        return GA(crossover=self.crossover, mutation=self.mutation)


class ACOBP(BP):
    """BP with initial weights from ant colony optimization over ``set_size`` values per weight."""

    __init__ = create_preset_init(
        BP, without="search", set_size=ACO.set_size, evaporation=ACO.evaporation, **_HYBRID_DEFAULTS
    )

    def _get_search_method(self) -> ACO:
        return ACO(set_size=self.set_size, evaporation=self.evaporation)


class GAACOBP(BP):
    """BP with initial weights from ant colony optimization, with genetic operators on the worse half."""

    __init__ = create_preset_init(
        BP,
        without="search",
        crossover=GAACO.crossover,
        mutation=GAACO.mutation,
        set_size=GAACO.set_size,
        evaporation=GAACO.evaporation,
        **_HYBRID_DEFAULTS,
    )

    def _get_search_method(self) -> GAACO:
        return GAACO(
            crossover=self.crossover,
            mutation=self.mutation,
            set_size=self.set_size,
            evaporation=self.evaporation,
        )
