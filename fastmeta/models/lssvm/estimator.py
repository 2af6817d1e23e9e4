"""The least-squares support vector machine, and its searched presets."""

import dataclasses
import warnings
from typing import Any, Self

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.validation import check_choice, check_real
from fastmeta.kernels.lssvm.fit import Cells, TrainingRows
from fastmeta.kernels.lssvm.kernel_functions import KERNEL_FAMILIES, resolve_kernel_family
from fastmeta.models.base import Regressor
from fastmeta.models.lssvm.criteria import GivenFolds
from fastmeta.models.lssvm.hyperparameters import Hyperparameters, TunedSystem, check_hyperparameters
from fastmeta.models.lssvm.intervals import (
    Scores,
    collect_scores,
    compute_conformal_quantile,
    compute_half_widths,
)
from fastmeta.models.lssvm.learnt.features import FeatureMap, create_fixed_map
from fastmeta.models.lssvm.learnt.settings import INPUT_TRANSFORMS, is_learnt, learn_systems
from fastmeta.models.lssvm.machine import KernelMachine
from fastmeta.models.lssvm.sampling import RowSampler, fit_weighted_scaler
from fastmeta.models.lssvm.solver import Solver, create_solver
from fastmeta.models.lssvm.tuner import Tuner, TuningConfig
from fastmeta.models.presets import create_preset_init
from fastmeta.models.scaling import SCALINGS, fit_scaler
from fastmeta.models.splits import create_split_masks
from fastmeta.models.tuning.search import merge_search_results
from fastmeta.objectives.lssvm_error import GAMMA_RANGE, SIGMA2_RANGE

KERNELS = (*KERNEL_FAMILIES, "composite")
# The fitted attributes that the estimator of one output takes from its parent.
_INPUT_ATTRIBUTES = (
    "n_features_in_",
    "feature_names_in_",
    "valid_range_",
    "clip_range_",
    "encoder_",
    "fill_values_",
)


class LSSVM(Regressor):
    """Least-squares support vector regression, with given or searched hyperparameters.

    Parameters
    ----------
    kernel
        "rbf", exp(-‖x - z‖² / (2 sigma2)); "linear"; "poly", (xᵀz + coef0) ** degree; "laplace",
        exp(-‖x - z‖₁ / √sigma2); "matern32" or "matern52"; "matern", which is 3/2 unless a search prefers
        5/2; or "composite", "rbf" plus a multiple of "laplace" with widths of its own. The Matérn, Laplace
        and composite kernels are learnt: the gradient of the evidence tunes their widths and gamma.
    input_transform
        None; "rank"; "blend", the mean of standardized values and ranks; "warp", a learnt monotone function
        of each input; or "auto", a searched choice of the first three. With one, "rbf" is learnt too.
    gamma, sigma2, coef0
        The weight of the errors against smoothness; the squared width on scaled inputs, or one for each
        input; and the polynomial's offset. A given value is always used, and a search tunes the others.
        Without a search they default to 10, the number of inputs and 1. If the rbf kernel is given neither
        gamma nor sigma2, and these defaults do not clearly beat ridge regression on the training rows or the
        rows are a time series, a short deterministic search replaces them. Each also takes one value for each
        output, sigma2 as a matrix with one row an output.
    search
        None, or any method of ``minimize``. It tunes gamma, and sigma2 or coef0, on the training rows. For
        a learnt kernel it picks the discrete choices, and a second start for the gradient.
    ard
        Tune a width for each input. Unless the kernel is learnt, DBO does so if no search is named, and the
        widths stay equal unless separate ones gain more than overfitting would.
    population, generations, gamma_range, sigma2_range
        The size of the search and its limits. It moves in log10, and ``sigma2_range`` also serves coef0.
    cv
        The criterion: "loo" (leave-one-out), a number of contiguous folds, "forward" (the last
        quarter of the rows, for time series), a scikit-learn splitter, a list of index pairs, or "evidence"
        (the marginal likelihood). The default is the geometric mean of "loo" and "evidence", or with ``ard``
        or a learnt kernel the evidence, with near-duplicate rows merged; on a time series with autocorrelated
        errors, a search alone uses four contiguous folds with gaps between them.
    tune_each_output
        Whether each output has hyperparameters of its own. If False they share one search and one solve.
    resolution
        The search's grid in log10, so that a converged population repeats points. 0 turns off this grid, the
        surrogate for unpromising points and the low-rank approximation of wide kernels.
    search_rows
        The search uses at most this many evenly spaced rows, or all if None. The final fit uses all. With
        the default ``cv``, narrower kernels are then tried on more rows, and on a dense neighborhood.
        A learnt kernel is tuned on a few compact cells of at most this many rows.
    landmarks
        The maximum number of Nyström landmarks, None for the exact system, or "auto": exact up to 4,000 rows,
        then up to 512 landmarks if they suffice, or else more landmarks or exact solves on overlapping cells.
    scaling
        Of the inputs: "standard", "range" or None. The target is always standardised.
    leave_one_out
        Whether to compute ``loo_residuals_``, which is half of the cost of an exact fit.
    random_state, n_jobs
        Only the search is random. A seed gives the same bits for any number of threads.

    Attributes
    ----------
    gamma_, sigma2_, coef0_, search_result_, n_evaluations_
        The hyperparameters used, and the search that found them, whose costs are on the scaled target.
        If the outputs' hyperparameters differ, each of the three has one row an output.
    kernel_, input_relevances_
        A learnt kernel's terms as text, and each encoded input's share of its decay. Otherwise None.
    feature_map_
        None, or the transform and the learnt widths, which apply before ``x_scaling_``.
    support_, alpha_, bias_, n_landmarks_
        The solution, between scaled values. ``n_landmarks_`` is None if it is exact.
    cells_
        None, or the local solutions that replace the landmarks' own in predictions.
    estimators_
        None, or one LSSVM for each output if their hyperparameters differ. ``support_`` and ``alpha_`` are
        then None unless they all have the same support.
    loo_residuals_
        Each training row's error when left out, in the target's units. None for landmarks past 10,000 rows,
        or without ``leave_one_out``.
    """

    def __init__(
        self,
        kernel: str = "rbf",
        gamma: Any = None,
        sigma2: Any = None,
        search: Any = None,
        ard: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        input_transform: str | None = None,
        degree: int = 3,
        coef0: Any = None,
        population: int | None = 30,
        generations: int = 50,
        gamma_range: tuple[float, float] = GAMMA_RANGE,
        sigma2_range: tuple[float, float] = SIGMA2_RANGE,
        cv: Any = None,
        tune_each_output: bool = True,
        resolution: float = 0.05,
        search_rows: int | None = 1024,
        landmarks: int | str | None = "auto",
        scaling: str | None = "standard",
        leave_one_out: bool = True,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.sigma2 = sigma2
        self.search = search
        self.ard = ard
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.input_transform = input_transform
        self.degree = degree
        self.coef0 = coef0
        self.population = population
        self.generations = generations
        self.gamma_range = gamma_range
        self.sigma2_range = sigma2_range
        self.cv = cv
        self.tune_each_output = tune_each_output
        self.resolution = resolution
        self.search_rows = search_rows
        self.landmarks = landmarks
        self.scaling = scaling
        self.leave_one_out = leave_one_out

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Tune the hyperparameters, then solve on all the rows. A weight multiplies its row's gamma."""
        with self._rollback_on_error():
            X, Y, weights = self._prepare_weighted_data(X, y, sample_weight)
            if self.kernel in ("linear", "poly") and np.array_equal(
                self._get_input_limits(), self.valid_range_
            ):
                self.clip_range_ = None  # these kernels extrapolate, unless training cells needed clipping
            solver = create_solver(self.landmarks, len(X), self.leave_one_out, self.n_jobs)
            if isinstance(cv := self.cv, list):
                is_kept = np.greater(sample_weight, 0) if np.ndim(sample_weight) else np.ones(len(X), bool)
                cv = GivenFolds(create_split_masks(cv, len(is_kept))[is_kept])
            systems = self._tune_systems(X, Y, weights, cv, solver.max_landmarks)
            if len({(system.hyperparameters, id(system.feature_map)) for system in systems}) == 1:
                self._fit_system(X, Y, weights, systems[0], solver)
            else:
                self._fit_each_output(X, Y, weights, systems, solver)
            results = [system.search_result for system in systems if system.search_result is not None]
            self.search_result_ = merge_search_results(results)
            self.n_evaluations_ = sum(system.evaluation_count for system in systems)
        return self

    def predict(self, X: Any) -> Floats:
        """Predictions in the target's units."""
        self._check_fitted("bias_")
        X = self._prepare_inputs(X)
        parts = [
            model._predict_rows(model._map_features(X), self.n_jobs) for model in self.estimators_ or [self]
        ]
        return self._restore_target_shape(parts[0] if len(parts) == 1 else np.hstack(parts))

    def predict_interval(self, X: Any, confidence: float = 0.8) -> Floats:
        """The lower and upper limits that hold a new target with the probability ``confidence``.

        The shape is (n_rows, 2), or (n_rows, n_outputs, 2) if y had two dimensions. Each call factorizes the
        system again, so pass many rows at once.
        """
        self._check_fitted("bias_")
        confidence, X = check_real("confidence", confidence, above=0, below=1), self._prepare_inputs(X)
        limits = []
        for model in self.estimators_ or [self]:
            features = model._map_features(X)
            centers = model._predict_rows(features, self.n_jobs)
            half_widths = model._compute_half_widths(features, confidence, self.n_jobs)
            limits.append(np.stack([centers - half_widths, centers + half_widths], axis=-1))
        return limits[0][:, 0] if self.flat_output_ else np.hstack(limits)

    def _map_features(self, X: Floats) -> Floats:
        return X if self.feature_map_ is None else self.feature_map_.transform(X)

    def _get_machine(self) -> KernelMachine:
        return KernelMachine(
            self.x_scaling_,
            self.similarity_,
            self.gamma_,
            self.support_,
            self.alpha_,
            self.bias_,
            self.weights_,
            self.moments_,
            self.cells_,
        )

    def _predict_rows(self, features: Floats, n_jobs: int | None) -> Floats:
        return self.y_scaling_.inverse_transform(self._get_machine().predict(features, n_jobs))

    def _compute_half_widths(self, features: Floats, confidence: float, n_jobs: int | None) -> Floats:
        if self.n_landmarks_ is not None and self.interval_scores_ is None:  # from a file of format 1
            if self.loo_residuals_ is None:
                raise ValueError(
                    "This model's file has landmarks but no leave-one-out residuals, which intervals need. "
                    "Fit it again."
                )
            return compute_conformal_quantile(
                np.abs(self.loo_residuals_).reshape(-1, len(self.bias_)), confidence
            )
        parameter_count = 0 if self.search_result_ is None else self.search_result_.x.shape[-1]
        half_widths = compute_half_widths(
            self._get_machine(), self.interval_scores_, features, confidence, parameter_count, n_jobs
        )
        return half_widths * self.y_scaling_.get_inverse_factor()

    def _has_consistent_shapes(self) -> bool:
        if not self._has_valid_range_shapes():
            return False
        input_count = self._count_encoded_inputs()
        if self.estimators_ is not None:
            return self.bias_.shape == (len(self.estimators_),) and all(
                type(model) is LSSVM
                and model.estimators_ is None
                and (model._count_encoded_inputs(), model.bias_.shape) == (input_count, (1,))
                for model in self.estimators_
            )
        feature_map, scores = self.feature_map_, self.interval_scores_
        return (
            self._get_machine()._has_consistent_shapes()
            and self.support_.shape[1] == (input_count if feature_map is None else feature_map.feature_count)
            and (feature_map is None or feature_map.basis.input_count == input_count)
            and self.y_scaling_.has_column_count(len(self.bias_))
            and (scores is None or scores["scores"].shape == (*scores["weights"].shape, len(self.bias_)))
        )

    def _get_method(self) -> Any:
        return self.search

    def _tune_systems(
        self, X: Floats, Y: Floats, weights: Floats | None, cv: Any, max_landmarks: int | None
    ) -> list[TunedSystem]:
        """A system for each output, or a single one if the outputs share one search."""
        fixed = check_hyperparameters(
            Hyperparameters(self.gamma, self.sigma2, self.coef0), X.shape[1], Y.shape[1]
        )
        has_separate_widths = self.ard or any(isinstance(values.sigma2, tuple) for values in fixed)
        kernel = check_choice("kernel", self.kernel, KERNELS)
        config = TuningConfig(
            kernel=kernel,
            input_transform=check_choice("input_transform", self.input_transform, INPUT_TRANSFORMS),
            family=resolve_kernel_family(
                "rbf" if kernel == "composite" else kernel, self.degree, ard=has_separate_widths
            ),
            method=self._get_method(),
            ard=self.ard,
            cv=cv,
            population=self.population,
            generations=self.generations,
            gamma_range=self.gamma_range,
            sigma2_range=self.sigma2_range,
            resolution=self.resolution,
            search_rows=self.search_rows,
            max_landmarks=max_landmarks,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        groups = [([output], values) for output, values in enumerate(fixed)]
        if not self.tune_each_output and len(set(fixed)) == 1:
            groups = [(list(range(Y.shape[1])), fixed[0])]
        if is_learnt(config, fixed[0], check_choice("scaling", self.scaling, SCALINGS)):
            return learn_systems(X, Y, weights, config, groups)
        return self._search_systems(
            X, Y, weights, config._replace(method=config.method or ("dbo" if self.ard else None)), groups
        )

    def _search_systems(
        self,
        X: Floats,
        Y: Floats,
        weights: Floats | None,
        config: TuningConfig,
        groups: list[tuple[list[int], Hyperparameters]],
    ) -> list[TunedSystem]:
        """As ``learn_systems``, by the search alone."""
        family, gamma = config.family, groups[0][1].gamma
        if (
            config.method is not None
            and gamma is not None
            and groups[0][1].get_kernel_parameter(family) is not None
        ):
            warnings.warn(
                f"gamma={gamma:g} and the kernel's parameter are both fixed, so the search has nothing to "
                "tune. Leave gamma, sigma2 or coef0 as None to search for it.",
                stacklevel=4,
            )
        feature_map = None if config.input_transform is None else create_fixed_map(X, config.input_transform)
        X = X if feature_map is None else feature_map.transform(X)
        scalers = fit_weighted_scaler(X, self.scaling, weights), fit_weighted_scaler(Y, "standard", weights)
        training = TrainingRows(X, Y, np.ones(len(X)) if weights is None else weights, *scalers)
        tuner, systems = Tuner(RowSampler(training, config.cv), config), []
        for outputs, fixed in groups:
            values, search_result, evaluation_count = tuner.tune_outputs(outputs, fixed)
            x_scaler, parameter = training.x_scaler, values.get_kernel_parameter(family)
            if isinstance(parameter, tuple):
                # A width for each input becomes part of the scaler, which leaves a kernel of width 1.
                x_scaler, parameter = (
                    dataclasses.replace(x_scaler, scale=x_scaler.scale * np.sqrt(parameter)),
                    1.0,
                )
            similarity = family.create_similarity(parameter)
            systems.append(
                TunedSystem(values, similarity, x_scaler, feature_map, search_result, evaluation_count)
            )
        return systems

    def _fit_system(
        self, X: Floats, Y: Floats, weights: Floats | None, system: TunedSystem, solver: Solver
    ) -> None:
        """Solve one system for all the columns of Y."""
        gamma, sigma2, coef0 = system.hyperparameters
        self.gamma_: Any = gamma
        self.sigma2_: Any = np.array(sigma2) if isinstance(sigma2, tuple) else sigma2
        self.coef0_: Any = coef0
        self.kernel_: Any = system.description
        self.input_relevances_: Any = system.relevances
        self.feature_map_: FeatureMap | None = system.feature_map
        self.x_scaling_, self.y_scaling_ = system.x_scaler, fit_scaler(Y, "standard")
        row_weights = np.ones(len(X)) if weights is None else weights.copy()
        training = TrainingRows(self._map_features(X), Y, row_weights, self.x_scaling_, self.y_scaling_)
        solution = solver.solve_system(training, system.similarity, gamma)
        self.similarity_: Any = tuple(system.similarity)
        self.support_: Any = solution.support
        self.alpha_: Any = solution.alpha
        self.bias_ = solution.bias
        self.moments_: Floats | None = solution.moments
        self.cells_: Cells | None = solution.cells
        self.estimators_: list[LSSVM] | None = None
        self.n_landmarks_ = None if solution.moments is None else len(solution.support)
        self.weights_: Floats | None = None
        if weights is not None:
            has_only_landmarks = solution.moments is not None and solution.cells is None
            self.weights_ = row_weights.mean(keepdims=True) if has_only_landmarks else row_weights
        self.loo_residuals_: Any = None
        self.interval_scores_: Scores | None = None
        if (leave_one_out := solution.leave_one_out) is not None and solver.leave_one_out:
            self.loo_residuals_ = self._restore_target_shape(
                leave_one_out.residuals * self.y_scaling_.get_inverse_factor()
            )
        if leave_one_out is not None and solution.moments is not None:
            self.interval_scores_ = collect_scores(leave_one_out, gamma, row_weights)

    def _fit_each_output(
        self, X: Floats, Y: Floats, weights: Floats | None, systems: list[TunedSystem], solver: Solver
    ) -> None:
        models = [self._create_output_estimator(system) for system in systems]
        for output, (model, system) in enumerate(zip(models, systems, strict=True)):
            # Not ``fit``, which would clip the clipped inputs again.
            model._fit_system(X, Y[:, [output]], weights, system, solver)
        self.estimators_, self.similarity_, self.cells_ = models, None, None
        self.feature_map_ = self.moments_ = self.weights_ = self.interval_scores_ = None
        self.x_scaling_, self.y_scaling_ = (
            fit_weighted_scaler(X, self.scaling, weights),
            fit_scaler(Y, "standard"),
        )
        self.gamma_ = np.array([model.gamma_ for model in models])
        self.coef0_ = np.array([model.coef0_ for model in models])
        self.sigma2_ = np.array(np.broadcast_arrays(*(np.atleast_1d(model.sigma2_) for model in models)))
        are_learnt = models[0].kernel_ is not None
        self.kernel_ = [model.kernel_ for model in models] if are_learnt else None
        self.input_relevances_ = (
            np.array([model.input_relevances_ for model in models]) if are_learnt else None
        )
        self.bias_ = np.concatenate([model.bias_ for model in models])
        shares_support = all(np.array_equal(model.support_, models[0].support_) for model in models)
        self.support_ = models[0].support_ if shares_support else None
        self.alpha_ = np.hstack([model.alpha_ for model in models]) if shares_support else None
        self.n_landmarks_ = max(model.n_landmarks_ or 0 for model in models) or None
        residuals = [model.loo_residuals_ for model in models]
        self.loo_residuals_ = np.column_stack(residuals) if solver.leave_one_out else None

    def _create_output_estimator(self, system: TunedSystem) -> LSSVM:
        """An LSSVM for one output, with the attributes that ``_fit_system`` does not set."""
        model = LSSVM(
            kernel=self.kernel,
            **system.hyperparameters._asdict(),
            input_transform=self.input_transform,
            degree=self.degree,
            landmarks=self.landmarks,
            scaling=self.scaling,
            leave_one_out=self.leave_one_out,
            n_jobs=self.n_jobs,
        )
        model.__dict__.update(
            (name, value) for name, value in vars(self).items() if name in _INPUT_ATTRIBUTES
        )
        model.flat_output_, model.target_names_in_ = True, None
        model.search_result_, model.n_evaluations_ = system.search_result, system.evaluation_count
        return model


class DBOLSSVM(LSSVM):
    """LSSVM tuned by the dung beetle optimizer."""

    __init__ = create_preset_init(LSSVM, without="search")

    def _get_method(self) -> str:
        return "dbo"


class GWOLSSVM(LSSVM):
    """LSSVM tuned by the grey wolf optimizer."""

    __init__ = create_preset_init(LSSVM, without="search")

    def _get_method(self) -> str:
        return "gwo"
