"""Bayesian optimization, for budgets of tens of evaluations, in which a population has no time to evolve."""

import math

import numpy as np
from scipy import special
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta.models.tuning.space import SearchSpace

# The model is refitted about this many times. The batches, and so the result, do not depend on n_jobs.
BATCH_COUNT, MAX_MODEL_POINTS = 30, 150
UNIFORM_CANDIDATES, LOCAL_CANDIDATES, PARENT_COUNT = 100, 200, 4
# Normal priors, as (mean, standard deviation), on the log of each length scale and of the noise variance.
LENGTH_PRIOR, NOISE_PRIOR, MIN_NOISE = (math.log(0.5), 1.0), (math.log(1e-3), 2.5), 1e-6
HYPERPARAMETER_TRIALS = 4
# The costs become log(cost - minimum + offset), where the offset is this fraction of (median - minimum).
WARP_OFFSET = 0.3


class BayesianSearch:
    """Expected improvement under a Gaussian process with a Matérn 5/2 kernel, with ``Search``'s interface.

    It starts from a Latin hypercube, proposes no point twice, and ends early if it finds no new point.
    """

    def __init__(self, space: SearchSpace, max_evals: int, seed: int) -> None:
        self._space, self._max_evals, self._rng = space, max_evals, np.random.default_rng(seed)
        margins = space.integrality / 2
        self._lower = space.bounds[:, 0] - margins
        self._widths = np.maximum(space.bounds[:, 1] + margins - self._lower, 1e-300)
        dim = len(self._lower)
        self._priors = np.array([LENGTH_PRIOR] * dim + [NOISE_PRIOR]).T
        self._hyperparameters = self._priors[0].copy()
        self._points, self._costs = np.empty((0, dim)), np.empty(0)
        self._seen: set[tuple[float, ...]] = set()
        self._history: list[tuple[int, float]] = []
        count = min(max_evals, max(2 * dim + 2, min(10, max_evals // 2), max_evals // 6))
        strata = self._rng.permuted(np.tile(np.arange(count), (dim, 1)), axis=1).T
        self._pending = self._create_new_points((strata + self._rng.random((count, dim))) / count)

    @property
    def done(self) -> bool:
        return not len(self._pending)

    def ask(self) -> Floats:
        return self._pending

    def tell(self, costs: Floats) -> None:
        self._points, self._costs = np.vstack([self._points, self._pending]), np.append(self._costs, costs)
        self._seen.update(map(tuple, self._pending.tolist()))
        self._history.append((len(self._costs), float(self._costs.min())))
        count = min(max(1, self._max_evals // BATCH_COUNT), self._max_evals - len(self._costs))
        self._pending = self._propose_points(count) if count else self._points[:0]

    def result(self) -> OptimizeResult:
        evaluation_counts, history = map(np.array, zip(*self._history, strict=True))
        is_exhausted = len(self._costs) < self._max_evals
        return OptimizeResult(
            x=self._points[self._costs.argmin()],
            fun=float(history[-1]),
            nfev=len(self._costs),
            nit=len(history) - 1,
            success=True,
            message="No new point was found." if is_exhausted else "max_evals was reached.",
            history=history,
            history_nfev=evaluation_counts,
        )

    def _create_new_points(self, unit_points: Floats) -> Floats:
        """Return the distinct points of the space at ``unit_points`` that have not been evaluated."""
        points = self._space.round_points(self._lower + self._widths * unit_points)
        keys = [key for key in dict.fromkeys(map(tuple, points.tolist())) if key not in self._seen]
        return np.array(keys).reshape(-1, points.shape[1])

    def _draw_candidates(self, parents: Floats) -> Floats:
        """Return uniform points, and mutations of ``parents`` at several scales."""
        rng, shape = self._rng, (LOCAL_CANDIDATES, parents.shape[1])
        steps = rng.normal(size=shape) * 10 ** rng.uniform(-2, -0.5, (LOCAL_CANDIDATES, 1))
        local = parents[rng.integers(len(parents), size=LOCAL_CANDIDATES)] + steps
        local = np.where(rng.random(shape) < 0.3 / shape[1], rng.random(shape), local)
        return self._create_new_points(np.vstack([local, rng.random((UNIFORM_CANDIDATES, shape[1]))]))

    def _propose_points(self, count: int) -> Floats:
        order = np.argsort(self._costs, kind="stable")
        if len(order) > MAX_MODEL_POINTS:  # the best ones, and a sample of the others
            others = self._rng.permutation(order[MAX_MODEL_POINTS // 2 :])
            order = np.r_[order[: MAX_MODEL_POINTS // 2], others[: MAX_MODEL_POINTS // 2]]
        observed = (self._points[order] - self._lower) / self._widths
        candidates, targets = self._draw_candidates(observed[:PARENT_COUNT]), _warp_costs(self._costs[order])
        if targets is None or len(candidates) <= count:
            return candidates[::-1][:count]
        inverse_factor, whitened = self._fit_model(observed, targets)
        scaled = self._scale_points((candidates - self._lower) / self._widths, self._hyperparameters)
        covariances = _compute_kernel(scaled, self._scale_points(observed, self._hyperparameters))
        projections = covariances @ inverse_factor.T
        means, amplitude = projections @ whitened, math.sqrt(whitened @ whitened / len(whitened))
        variances, indices = 1 - np.einsum("ij,ij->i", projections, projections), list[int]()
        incumbent = targets[0]
        while True:
            deviations = amplitude * np.sqrt(np.maximum(variances, 1e-12))
            z = (incumbent - means) / deviations
            improvements = deviations * (z * special.ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi))
            improvements[indices] = -np.inf
            indices.append(index := int(improvements.argmax()))
            if len(indices) == count:
                return candidates[indices]
            # The rest of the batch assumes that this point's cost is its predicted mean.
            update = _compute_kernel(scaled, scaled[[index]])[:, 0] - projections @ projections[index]
            update /= math.sqrt(max(variances[index], 0.0) + MIN_NOISE)
            projections, variances = np.column_stack([projections, update]), variances - update**2
            incumbent = min(incumbent, means[index])

    def _fit_model(self, observed: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """Take random steps up the hyperparameters' posterior. Return L⁻¹ and L⁻¹ targets, for K = L Lᵀ."""
        best: tuple[float, Floats, Floats] | None = None
        for trial in range(HYPERPARAMETER_TRIALS + 1):
            steps = self._rng.normal(size=self._priors.shape[1]) / math.sqrt(self._priors.shape[1])
            values = self._hyperparameters + bool(trial) * 0.7 * self._priors[1] * steps
            scaled = self._scale_points(observed, values)
            matrix = _compute_kernel(scaled, scaled)
            matrix.flat[:: len(matrix) + 1] += math.exp(values[-1]) + MIN_NOISE
            factor = lapack.dpotrf(matrix, lower=True)[0]
            whitened = lapack.dtrtrs(factor, targets, lower=True)[0]
            loss = len(targets) / 2 * math.log(whitened @ whitened) + np.log(factor.diagonal()).sum()
            loss += np.square((values - self._priors[0]) / self._priors[1]).sum() / 2
            if best is None or loss < best[0]:
                best, self._hyperparameters = (loss, factor, whitened), values
        assert best is not None
        return lapack.dtrtri(best[1], lower=True)[0], best[2]

    def _scale_points(self, unit_points: Floats, hyperparameters: Floats) -> Floats:
        """Divide by the length scales. An unordered choice becomes one-hot, so that all are equidistant."""
        inverse_lengths = np.exp(-hyperparameters[:-1])
        if not (is_nominal := self._space.is_nominal).any():
            return unit_points * inverse_lengths
        blocks = [unit_points[:, ~is_nominal] * inverse_lengths[~is_nominal]]
        for axis in np.flatnonzero(is_nominal):
            choices = (unit_points[:, axis, None] * self._widths[axis]).astype(np.intp)
            blocks.append((choices == np.arange(self._widths[axis])) * (inverse_lengths[axis] / 2))
        return np.hstack(blocks)


def _warp_costs(costs: Floats) -> Floats | None:
    """Return centered costs whose bad end is compressed, or None if they are all equal.

    The first cost is the minimum. A failure counts as twice the largest gap to it.
    """
    gaps = np.sort(costs[np.isfinite(costs)] - costs[0])
    if not len(gaps) or (gaps[-1] == 0 and len(gaps) == len(costs)):
        return None
    worst = gaps[-1] or 1.0
    median = gaps[len(gaps) // 2] or worst
    warped = np.log(np.minimum(costs - costs[0], 2 * worst) / median + WARP_OFFSET)
    # A few diverged fits would otherwise set the amplitude.
    warped = np.minimum(warped, 5.0)
    return warped - warped.mean()


def _compute_kernel(first: Floats, second: Floats) -> Floats:
    distances = math.sqrt(5) * cdist(first, second)
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)
