"""Classification by LSSVM regression on one-hot targets, calibrated on the leave-one-out scores."""

import numbers
from typing import Any, Self

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.classification import Classifier
from fastmeta.models.lssvm.estimator import LSSVM
from fastmeta.models.lssvm.hyperparameters import TunedSystem
from fastmeta.models.lssvm.solver import Solver
from fastmeta.models.lssvm.tuner import SHORT_SEARCH, SHORT_SEARCH_ROWS
from fastmeta.models.network.rows import merge_repeated_rows
from fastmeta.models.presets import create_preset_init
from fastmeta.models.probability import fit_calibration
from fastmeta.models.splits import MaskSplitter, create_split_masks


class ScoreLSSVM(LSSVM):
    """The regressor within an ``LSSVMClassifier``, which has already checked and clipped its inputs."""

    def _skips_range_checks(self) -> bool:
        return True

    def _clips_inputs(self) -> bool:
        return False

    def _fit_system(
        self, X: Floats, Y: Floats, weights: Floats | None, system: TunedSystem, solver: Solver
    ) -> None:
        # The calibration needs the residuals for any number of rows.
        super()._fit_system(X, Y, weights, system, solver._replace(leave_one_out=True))


class _LabelSplitter:
    """Gives a splitter such as ``StratifiedKFold`` class indices in place of the standardized 0/1 targets."""

    def __init__(self, splitter: Any) -> None:
        self._splitter = splitter

    def split(self, X: Floats, Y: Floats) -> Any:
        return self._splitter.split(X, Y.argmax(axis=1) if Y.shape[1] > 1 else Y[:, 0] > 0)


def _delegate_attribute(name: str) -> property:
    return property(lambda self: getattr(self.regressor_, name), doc=f"``regressor_.{name}``")


class LSSVMClassifier(Classifier):
    """Least-squares support vector classification, each class against the rest, with probabilities.

    All the classes share one kernel, one search and one factorization. Their scores become probabilities by a
    softmax that is fitted to the leave-one-out scores, so calibration needs no further fit.

    Parameters
    ----------
    kernel, gamma, sigma2, search, ard, random_state, n_jobs
        These and the keyword parameters are those of ``LSSVM``. A search minimizes its criterion on the 0/1
        targets, which is smoother than the error rate. The folds of an integer ``cv`` are shuffled. If the
        rbf kernel has no search, gamma or sigma2, a short deterministic search tunes it.
    class_weight
        None, "balanced", or a dict from label to weight. It multiplies the probabilities.

    Attributes
    ----------
    classes_, regressor_, calibration_
        The sorted labels, the fitted regressor of the scores, and their mapping to probabilities.
    gamma_, sigma2_, coef0_, search_result_, n_evaluations_
        Those of ``regressor_``.
    """

    __init__ = create_preset_init(
        LSSVM, without=("tune_each_output", "leave_one_out"), search_rows=SHORT_SEARCH_ROWS, class_weight=None
    )
    _regressor_class: Any = ScoreLSSVM

    gamma_ = _delegate_attribute("gamma_")
    sigma2_ = _delegate_attribute("sigma2_")
    coef0_ = _delegate_attribute("coef0_")
    search_result_ = _delegate_attribute("search_result_")
    n_evaluations_ = _delegate_attribute("n_evaluations_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X (n_rows, n_inputs) and labels y (n_rows,). A weight multiplies its row's gamma."""
        with self._rollback_on_error():
            if np.ndim(self.gamma) or np.ndim(self.coef0) or np.ndim(self.sigma2) > 1:
                raise ValueError(
                    "gamma, sigma2 and coef0 are shared by the classes, and take no value for each."
                )
            X, Y, weights = self._prepare_weighted_data(X, y, sample_weight)
            parameters = self._get_regressor_parameters()
            if isinstance(self.cv, list | tuple):
                is_kept = np.asarray(1 if sample_weight is None else sample_weight) > 0
                is_kept = is_kept if is_kept.ndim else np.ones(len(X), bool)
                masks: Any = create_split_masks(self.cv, len(is_kept))[is_kept]
                # As further inputs, the masks follow their rows, and keep copies in other folds apart.
                table, Y, weights = _merge_and_shuffle_rows(np.hstack([X, masks]), Y, weights)
                X, masks = np.hsplit(table, [X.shape[1]])
                parameters |= {"cv": MaskSplitter(masks), "search_rows": None}
            elif self.cv in (None, "loo", "evidence") or isinstance(self.cv, numbers.Integral):
                X, Y, weights = _merge_and_shuffle_rows(X, Y, weights)
            elif not isinstance(self.cv, str) and hasattr(self.cv, "split"):
                parameters["cv"] = _LabelSplitter(self.cv)
            # The two columns of a binary target have mirrored solutions.
            targets = Y[:, 1:] if Y.shape[1] == 2 else Y
            self.regressor_ = self._regressor_class(**parameters)
            self.regressor_.fit(X, targets, sample_weight=weights)
            scores = _expand_binary_scores(targets - self.regressor_.loo_residuals_)
            self.calibration_ = fit_calibration(
                scores, Y, None if weights is None else weights / weights.mean()
            )
        return self

    def _get_regressor_parameters(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False) | {"tune_each_output": False}
        del parameters["class_weight"]
        is_unset = all(parameters[name] is None for name in ("search", "gamma", "sigma2", "input_transform"))
        if is_unset and self.kernel == "rbf" and not self.ard:
            # LSSVM keeps its defaults if they beat ridge regression, which is too weak a test for classes.
            parameters |= zip(
                ("search", "population", "generations", "random_state"), SHORT_SEARCH, strict=True
            )
        return parameters

    def _compute_probabilities(self, X: Any) -> Floats:
        scores = self.regressor_._predict_rows(
            self.regressor_._map_features(self._prepare_inputs(X)), self.n_jobs
        )
        return self.calibration_.compute_probabilities(_expand_binary_scores(scores))

    def _has_consistent_shapes(self) -> bool:
        return (
            self._has_valid_range_shapes()
            and type(self.regressor_) is self._regressor_class
            and self.regressor_.n_features_in_ == self._count_encoded_inputs()
            and self._has_valid_class_shapes(max(2, len(self.regressor_.bias_)))
        )


def _expand_binary_scores(scores: Floats) -> Floats:
    return np.hstack([1 - scores, scores]) if scores.shape[1] == 1 else scores


def _merge_and_shuffle_rows(
    X: Floats, Y: Floats, weights: Floats | None
) -> tuple[Floats, Floats, Floats | None]:
    """Return rows whose leave-one-out scores are not inflated by copies, in a fixed random order.

    A table that is sorted by class would be tuned as a time series, on folds that lack whole classes.
    """
    total_weight = len(X) if weights is None else weights.sum()
    X, Y, shares = merge_repeated_rows(X, Y, weights, keeps_order=False)
    order = np.random.default_rng(0).permutation(len(X))
    if shares is None and total_weight == len(X):
        return X[order], Y[order], None
    weights = (np.ones(len(X)) if shares is None else shares[order]) * (total_weight / len(X))
    return X[order], Y[order], weights
