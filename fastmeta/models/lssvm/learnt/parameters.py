"""The structure of a learnt kernel, the layout and priors of its parameters, and their decoded values."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.kernels.lssvm.kernel_functions import LAPLACE, MATERN_32, MATERN_52, PLUS_LAPLACE, RBF
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.learnt.features import SEGMENT_COUNT, FeatureMap, InputBasis
from fastmeta.models.lssvm.learnt.table import KernelTable
from fastmeta.models.tuning.search import SearchConfig

# The prior standard deviation of a projection's entries and of slopes, and the unit of their parameters.
SLOPE_UNIT = 0.3
# The prior standard deviation of the mean log rate of a term.
MEAN_RATE_SD = 2.0
MIN_LOG_RATE, MAX_LOG_RATE = -12.0, 5.0
MAX_COVARIATE, RELEVANCE_ROWS = 3.0, 512
_KIND_NAMES = {RBF: "RBF", MATERN_32: "Matérn 3/2", MATERN_52: "Matérn 5/2", LAPLACE: "Laplace"}


class KernelSpec(NamedTuple):
    """The kernel ``kind`` on the first of ``transforms``, plus a Laplace term on any second one."""

    kind: int
    transforms: tuple[str, ...]
    ard: bool = True  # a width for each input, rather than for each term
    width_sd: float = 1.5  # the prior standard deviation of a log width about its term's mean
    indicators: bool = False  # a 0/1 column for each level of an input that has few
    projected: bool = False  # a learnt linear map of the first term's features
    modulated: bool = False  # y = offset + exp(slopes · x) f(x)
    heteroscedastic: bool = False  # noise = exp(intercept + slopes · x)
    robust: bool = False  # a second solve, with more noise on the outliers of the first
    evaluation_counts: tuple[int, int] = (20, 30)  # of the gradient, for each start and for the best
    max_cell_rows: int = 640  # a larger table is tuned on cells
    search: SearchConfig | None = None  # proposes a second start, with any of the two choices below
    kind_choices: tuple[int, ...] = ()
    transform_choices: tuple[str, ...] = ()
    gamma_range: tuple[float, float] = (math.exp(-8), math.exp(14))
    sigma2_range: tuple[Any, Any] | None = None  # of the first term: numbers, or one for each input


@dataclass(frozen=True)
class LearntKernel:
    """The values of a ``KernelSpec``'s parameters. ``similarity`` is a plain tuple, for files.

    ``slopes`` (2, column_count) are those of the log gain and of the log noise, or None if both are zero.
    """

    feature_map: FeatureMap
    similarity: tuple[int, float, int]
    gamma: float
    slopes: Floats | None
    offsets: Floats  # (output_count,)

    def compute_row_factors(self, X: Floats) -> Floats:
        """(2, len(X)): the gain on each row's target, and the factor on its noise."""
        factors, basis = np.ones((2, len(X))), self.feature_map.basis
        if self.slopes is not None:
            for block in basis.split_rows(len(X)):
                factors[:, block] = np.exp(
                    np.einsum("kj,jn->kn", self.slopes, compute_covariates(basis, X[block]))
                )
        return factors

    def compute_relevances(self, X: Floats) -> Floats:
        """Each input's share of the kernel's decay between random rows of X, if that input alone differed."""
        feature_map, (kind, amplitude, _) = self.feature_map, self.similarity
        sample, basis = X[subsample_row_indices(len(X), RELEVANCE_ROWS)], feature_map.basis
        order = np.argsort(np.sin(np.arange(len(sample)) ** 2.0), kind="stable")
        decays = np.zeros(len(basis.sources))
        for term, scaled in enumerate(
            feature_map.scale_bases(basis.compute_bases(sample[order], feature_map.transforms))
        ):
            distances = np.abs(np.diff(scaled))
            if term == 0 and feature_map.projection is not None:
                distances *= np.sqrt(np.sum(feature_map.projection**2, axis=1))[:, None]
            exponents = distances if term or kind % PLUS_LAPLACE == LAPLACE else distances**2 / 2
            decays -= (amplitude if term else 1.0) * np.expm1(-exponents).mean(axis=1)
        totals = np.bincount(basis.sources, decays, basis.input_count)
        return totals / (totals.sum() or 1.0)

    def describe_terms(self) -> str:
        feature_map, names = self.feature_map, (_KIND_NAMES[self.similarity[0] % PLUS_LAPLACE], "Laplace")
        transforms = list(feature_map.transforms)
        if feature_map.projection is not None:
            transforms[0] = f"projected {transforms[0]}"
        return " + ".join(
            f"{name} on {transform}" for name, transform in zip(names, transforms, strict=False)
        )

    def _has_consistent_shapes(self) -> bool:
        return self.slopes is None or self.slopes.shape == (2, len(self.feature_map.basis.sources))


def compute_covariates(basis: InputBasis, X: Floats) -> Floats:
    """(column_count, len(X)) values for the slopes, clipped so that an exponential stays moderate."""
    return basis.compute_bases(X, ["blend"])[0][:, 0].clip(-MAX_COVARIATE, MAX_COVARIATE)


class ParameterLayout:
    """The groups of a parameter vector, with their normal priors and bounds. Positive values are logarithms.

    ``slices`` has the keys ("rate", term), ("warp", term), "projection", "amplitude", "noise", "gain_slopes",
    "noise_slopes" and "offsets". A group that the spec does not use is empty.
    """

    def __init__(self, table: KernelTable, spec: KernelSpec) -> None:
        self.spec, self.basis = spec, table.basis if spec.indicators else table.basis.drop_indicators()
        self.slices: dict[Any, slice] = {}
        self._output_count, count = table.Y.shape[1], len(self.basis.sources)
        groups: list[Floats] = []

        def add_group(
            key: Any, size: int, mean: float, sd: float, bounds: Any = (-8.0, 8.0), step: float = 1.0
        ) -> None:
            first = sum(map(len, groups))
            self.slices[key] = slice(first, first + size)
            groups.append(np.column_stack(np.broadcast_arrays(np.full(size, mean), sd, *bounds, step)))

        for term, transform in enumerate(spec.transforms):
            # Either start puts two random rows at a distance of about 1.
            mean = -math.log(count) if term or spec.kind == LAPLACE else -0.5 * math.log(count) - 0.3
            add_group(
                ("rate", term), count if spec.ard else 1, mean, spec.width_sd, self._get_rate_bounds(term)
            )
            add_group(("warp", term), count * SEGMENT_COUNT * (transform == "warp"), 0.0, 0.7, step=0.5)
        add_group("projection", count**2 * spec.projected, 0.0, 1.0, step=0.5)
        add_group("amplitude", len(spec.transforms) - 1, -2.0, 4.0, (-14.0, 8.0))
        add_group("noise", 1, -3.0, 5.0, -np.log(spec.gamma_range[::-1]))
        add_group("gain_slopes", count * spec.modulated, 0.0, 1.0)
        add_group("noise_slopes", count * spec.heteroscedastic, 0.0, 1.0)
        add_group("offsets", self._output_count * spec.modulated, 0.0, 1.0)
        # L-BFGS works on parameters divided by ``steps``, which evens out their curvature.
        means, self._deviations, self.lower, self.upper, self.steps = np.concatenate(groups).T.copy()
        self.start = means.clip(self.lower, self.upper)

    def _get_rate_bounds(self, term: int) -> Any:
        if term or self.spec.sigma2_range is None:
            return MIN_LOG_RATE, MAX_LOG_RATE
        bounds = -0.5 * np.log(self.spec.sigma2_range[::-1])
        return bounds if bounds.ndim == 1 else bounds[:, self.basis.sources]

    def evaluate_prior(self, x: Floats) -> tuple[float, Floats]:
        """(the negative log prior less a constant, its gradient). Rates shrink toward their term's mean."""
        offsets = x - self.start
        gradient = offsets / self._deviations**2
        for term in range(len(self.spec.transforms)):
            rates = offsets[group := self.slices["rate", term]]
            mean = rates.sum() / len(rates)
            gradient[group] = (rates - mean) / self.spec.width_sd**2 + mean / (MEAN_RATE_SD**2 * len(rates))
        return 0.5 * float((gradient * offsets).sum()), gradient

    def decode_point(self, x: Floats) -> LearntKernel:
        spec, slices, count, rates = self.spec, self.slices, len(self.basis.sources), []
        for term, transform in enumerate(spec.transforms):
            warp = x[slices["warp", term]].reshape(count, -1) if transform == "warp" else np.zeros((count, 1))
            rates.append(np.exp(x[slices["rate", term], None] + warp))
        projection = slopes = None
        if spec.projected:
            projection = np.eye(count) + SLOPE_UNIT * x[slices["projection"]].reshape(count, count)
        if spec.modulated or spec.heteroscedastic:
            groups = x[slices["gain_slopes"]], x[slices["noise_slopes"]]
            slopes = SLOPE_UNIT * np.array([group if len(group) else np.zeros(count) for group in groups])
        similarity = spec.kind, 1.0, 1
        if len(spec.transforms) == 2:
            similarity = spec.kind + PLUS_LAPLACE, math.exp(x[slices["amplitude"].start]), 1
        return LearntKernel(
            FeatureMap(self.basis, spec.transforms, tuple(rates), projection),
            similarity,
            math.exp(-x[slices["noise"].start]),
            slopes,
            x[slices["offsets"]].copy() if spec.modulated else np.zeros(self._output_count),
        )


def count_parameters(table: KernelTable, spec: KernelSpec) -> int:
    return len(ParameterLayout(table, spec).start)
