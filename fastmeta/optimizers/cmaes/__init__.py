"""CMA-ES with active updates (Hansen's tutorial, 2016) and restarts that double the population (IPOP).

Steps are measured in each variable's scale, normally its range, and sampled in mirrored pairs. A Cholesky
factor replaces the symmetric square root of the covariance, which avoids an eigendecomposition.
"""

from fastmeta.optimizers.cmaes.algorithm import CMAES

__all__ = ["CMAES"]
