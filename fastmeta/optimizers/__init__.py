"""One algorithm a module: its settings, its state, and its ask and tell kernels."""

lazy from fastmeta.optimizers.aco import ACO
lazy from fastmeta.optimizers.acor import ACOR
lazy from fastmeta.optimizers.auto import AutoOptimizer
lazy from fastmeta.optimizers.cmaes import CMAES
lazy from fastmeta.optimizers.dbo import DBO
lazy from fastmeta.optimizers.de import DE
lazy from fastmeta.optimizers.ga import GA
lazy from fastmeta.optimizers.gaaco import GAACO
lazy from fastmeta.optimizers.gwo import GWO
lazy from fastmeta.optimizers.jso import JSO
lazy from fastmeta.optimizers.lshade import LSHADE
lazy from fastmeta.optimizers.lsrtde import LSRTDE
lazy from fastmeta.optimizers.ngo import NGO
lazy from fastmeta.optimizers.pso import PSO
lazy from fastmeta.optimizers.random_search import RandomSearch
lazy from fastmeta.optimizers.ssa import SSA
lazy from fastmeta.optimizers.woa import WOA

# Method name -> name of its settings class.
METHODS = {
    "auto": "AutoOptimizer",
    "ga": "GA",
    "aco": "ACO",
    "gaaco": "GAACO",
    "dbo": "DBO",
    "gwo": "GWO",
    "woa": "WOA",
    "ssa": "SSA",
    "ngo": "NGO",
    "acor": "ACOR",
    "pso": "PSO",
    "de": "DE",
    "lshade": "LSHADE",
    "jso": "JSO",
    "lsrtde": "LSRTDE",
    "cmaes": "CMAES",
    "random": "RandomSearch",
}

__all__ = [
    "ACO",
    "ACOR",
    "CMAES",
    "DBO",
    "DE",
    "GA",
    "GAACO",
    "GWO",
    "JSO",
    "LSHADE",
    "LSRTDE",
    "NGO",
    "PSO",
    "SSA",
    "WOA",
    "AutoOptimizer",
    "RandomSearch",
]
