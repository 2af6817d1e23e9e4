"""The stages that tune an LSSVM: whether to search, the search on a sample, and refinement on more rows."""

import functools
import math
import sys
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import OptimizeResult

from fastmeta._utils.array_types import Floats
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta._utils.validation import check_integer, check_real
from fastmeta.kernels.lssvm.kernel_functions import KernelFamily
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.lssvm.baseline import are_defaults_adequate
from fastmeta.models.lssvm.criteria import Folds, build_folds, create_criterion
from fastmeta.models.lssvm.hyperparameters import Hyperparameters, check_range
from fastmeta.models.lssvm.refinement import (
    NEIGHBORHOOD_ROWS,
    is_proposal_promising,
    narrow_kernel,
    select_on_neighborhoods,
)
from fastmeta.models.lssvm.row_dependence import build_blocked_folds
from fastmeta.models.lssvm.sampling import RowSampler, Sample
from fastmeta.models.tuning.search import SearchConfig, tune_parameters
from fastmeta.models.tuning.space import Real, SearchSpace
from fastmeta.objectives.cost_cache import CostCache
from fastmeta.objectives.lssvm_error import LSSVMProblem

# For a model without a method whose defaults are inadequate, and for the search of a neighborhood.
SHORT_SEARCH, SHORT_SEARCH_ROWS = SearchConfig("dbo", population=12, generations=10, seed=0), 512
LOW_RANK_TOLERANCE = 1e-3
# With more inputs, the search for separate widths starts at the shared width. With fewer, that start costs
# more in diversity than it gains.
MAX_COLD_START_INPUTS = 10
# Separate widths must gain this multiple of their penalty under the Bayesian information criterion, because
# on noisy tables a search gains about one such penalty by overfitting.
ARD_PENALTY_FACTOR = 2.0
NARROWING_ROWS, VALIDATION_NEIGHBORHOOD_COUNT = 3000, 6


class TuningConfig(NamedTuple):
    """The estimator's parameters that affect tuning. Each is validated by the stage that uses it."""

    kernel: str
    input_transform: str | None
    family: KernelFamily
    method: Any
    ard: bool
    cv: Any
    population: int | None
    generations: int
    gamma_range: tuple[float, float]
    sigma2_range: tuple[float, float]
    resolution: float
    search_rows: int | None
    max_landmarks: int | None
    random_state: Any
    n_jobs: int | None


class TuningResult(NamedTuple):
    hyperparameters: Hyperparameters
    search_result: OptimizeResult | None = None
    evaluation_count: int = 0

    def add_stage(self, hyperparameters: Hyperparameters, evaluation_count: int) -> TuningResult:
        return TuningResult(hyperparameters, self.search_result, self.evaluation_count + evaluation_count)


class Tuner:
    """Tunes one LSSVM on its training rows. The searches of its outputs share their factorizations."""

    def __init__(self, sampler: RowSampler, config: TuningConfig) -> None:
        self._sampler, self._config = sampler, config
        self._last_cache: tuple[Any, CostCache] | None = None

    def tune_outputs(self, outputs: list[int], fixed: Hyperparameters) -> TuningResult:
        """The hyperparameters for these columns of Y. The values in ``fixed`` are kept."""
        config, sampler = self._config, self._sampler
        is_width_and_gamma_free = config.family.has_width and fixed.gamma is None and fixed.sigma2 is None
        if config.method is not None:
            generations = check_integer("generations", config.generations, 0)
            search = SearchConfig(config.method, config.population, generations, self._seed)
        elif is_width_and_gamma_free and self._needs_short_search(outputs):
            search = SHORT_SEARCH
        else:
            return TuningResult(fixed.fill_defaults(sampler.input_count))
        max_rows = None if config.search_rows is None else check_integer("search_rows", config.search_rows, 3)
        if config.method is None:
            max_rows = min(max_rows or SHORT_SEARCH_ROWS, SHORT_SEARCH_ROWS)
        result = self._search_sample(sampler.sample_evenly(outputs, max_rows), fixed, search)
        if max_rows is None or sampler.row_count <= max_rows or not is_width_and_gamma_free:
            return result
        if config.cv is not None or config.ard or sampler.is_series(outputs):
            return result
        return self._refine_result(result, outputs, fixed, max_rows)

    @functools.cached_property
    def _seed(self) -> int:
        return resolve_seed(self._config.random_state)

    def _needs_short_search(self, outputs: list[int]) -> bool:
        if self._sampler.is_series(outputs):  # the check uses leave-one-out, which is invalid on a series
            return True
        return not are_defaults_adequate(
            self._sampler.sample_independent_rows(outputs, SHORT_SEARCH_ROWS), self._config.family
        )

    def _refine_result(
        self, result: TuningResult, outputs: list[int], fixed: Hyperparameters, searched_rows: int
    ) -> TuningResult:
        config, sampler, family = self._config, self._sampler, self._config.family
        with ThreadPool(config.n_jobs) as pool:
            if searched_rows < NARROWING_ROWS:
                sample, min_sigma2 = sampler.sample_evenly(outputs, NARROWING_ROWS), config.sigma2_range[0]
                low, high = np.divide(config.gamma_range, sampler.mean_weight).tolist()
                result = result.add_stage(
                    *narrow_kernel(sample, family, result.hyperparameters, (low, high), min_sigma2, pool)
                )
            if sampler.row_count < 2 * max(searched_rows, NEIGHBORHOOD_ROWS):
                return result
            # An even subsample cannot resolve detail that all the rows can, but a neighborhood does.
            centers = subsample_row_indices(sampler.row_count, VALIDATION_NEIGHBORHOOD_COUNT + 1).tolist()
            sample = sampler.sample_neighborhood(outputs, centers.pop(len(centers) // 2), SHORT_SEARCH_ROWS)
            local = self._search_sample(sample, fixed, SHORT_SEARCH)
            if not is_proposal_promising(sample, family, result.hyperparameters, local.hyperparameters):
                return result.add_stage(result.hyperparameters, local.evaluation_count)
            selected = select_on_neighborhoods(
                sampler, outputs, centers, family, result.hyperparameters, local.hyperparameters, pool
            )
        return result.add_stage(selected, local.evaluation_count)

    def _search_sample(self, sample: Sample, fixed: Hyperparameters, search: SearchConfig) -> TuningResult:
        """Search for gamma and the kernel's parameter, and then with ``ard`` for separate widths."""
        config, input_count = self._config, self._sampler.input_count
        fixed_gamma = None if fixed.gamma is None else fixed.gamma * sample.multiplicity
        fixed_parameter = fixed.get_kernel_parameter(config.family)
        if isinstance(fixed_parameter, tuple):
            sample, fixed_parameter = sample._replace(X=sample.X / np.sqrt(fixed_parameter)), 1.0
        space = self._build_space(fixed_gamma, fixed_parameter)
        criterion_name, folds = self._select_criterion(sample)
        allows_surrogate = bool(config.resolution) and fixed_gamma is None and fixed_parameter is None

        def run_search(space: SearchSpace, ard: bool, x0: Floats | None) -> OptimizeResult:
            return tune_parameters(
                space,
                self._get_cache(
                    LSSVMProblem(sample.X, sample.Y, config.family, ard, sample.weights),
                    criterion_name,
                    folds,
                ),
                search,
                outputs=sample.outputs,
                x0=x0,
                use_surrogate=allows_surrogate and len(space.bounds) == 2,
                n_jobs=config.n_jobs,
            )

        # With the defaults in its population, even a short search ends no worse than they are.
        defaults = Hyperparameters().fill_defaults(input_count)._asdict()
        best = run_search(space, False, space.encode_values(defaults) if config.cv is None else None)
        evaluation_count = best.nfev
        if config.ard and fixed_parameter is None:
            space = self._build_space(fixed_gamma, None, input_count)
            shared_x = np.repeat(best.x, (1, input_count))
            separate = run_search(space, True, shared_x if input_count > MAX_COLD_START_INPUTS else None)
            evaluation_count += separate.nfev
            held_out_count = len(sample.X) if folds is None else sum(len(held_out) for _, held_out in folds)
            penalty = ARD_PENALTY_FACTOR * (input_count - 1) * math.log(held_out_count) / held_out_count
            if separate.fun < best.fun * math.exp(-penalty):
                best = separate
            values = space.decode_point(separate.x if best is separate else shared_x)
        else:
            values = space.decode_point(best.x)
        gamma = values["gamma"]
        min_gamma = min(gamma, config.gamma_range[0]) / max(1.0, self._sampler.min_weight)
        values["gamma"] = max(gamma / sample.multiplicity, min_gamma)
        tuned = fixed._replace(
            **{name: value for name, value in values.items() if getattr(fixed, name) is None}
        )
        return TuningResult(tuned.fill_defaults(input_count), best, evaluation_count)

    def _build_space(
        self, fixed_gamma: float | None, fixed_parameter: float | None, width_count: int | None = None
    ) -> SearchSpace:
        """A fixed value keeps its coordinate, with equal limits."""
        config = self._config
        step = check_real("resolution", config.resolution, 0)

        def create_parameter(range_name: str, limits: Any, value: float | None, size: int | None) -> Real:
            limits = check_range(range_name, limits)
            low, high = limits if value is None else (max(value, sys.float_info.min),) * 2  # coef0 may be 0
            return Real(float(low), float(high), log=True, step=step, size=size)

        gamma = create_parameter("gamma_range", config.gamma_range, fixed_gamma, None)
        parameter = create_parameter("sigma2_range", config.sigma2_range, fixed_parameter, width_count)
        name = config.family.parameter_name
        return SearchSpace({"gamma": gamma} if name is None else {"gamma": gamma, name: parameter})

    def _select_criterion(self, sample: Sample) -> tuple[Any, Folds | None]:
        """(the name, the folds) for ``create_criterion``."""
        if (cv := self._config.cv) is not None:
            return cv, build_folds(cv, sample.X, sample.Y)
        if self._sampler.is_series(sample.outputs):
            return "series", build_blocked_folds(len(sample.X))
        return "evidence" if self._config.ard else "blend", None

    def _get_cache(self, problem: LSSVMProblem, criterion_name: Any, folds: Folds | None) -> CostCache:
        """The previous search's cache if it has the same problem and a named criterion, or else a new one."""
        key = (
            problem.X.tobytes(),
            problem.Y.tobytes(),
            problem.get_weights().tobytes(),
            problem.ard,
            criterion_name,
        )
        if self._last_cache is None or not isinstance(criterion_name, str) or self._last_cache[0] != key:
            tolerance = LOW_RANK_TOLERANCE if self._config.resolution else 0.0
            limit = self._config.max_landmarks
            max_landmarks = limit if limit and limit < len(problem.X) / 3 else None
            criterion = create_criterion(criterion_name, problem, folds, tolerance, max_landmarks)
            self._last_cache = key, CostCache(criterion.compute_costs, problem.estimate_solve_seconds())
        return self._last_cache[1]
