"""The default method: a sequence of CMA-ES, adaptive DE and local search stages, planned from the budget."""

from fastmeta.optimizers.auto.algorithm import AutoOptimizer

__all__ = ["AutoOptimizer"]
