"""The meaning of ``LSSVM``'s parameters for a learnt kernel: when one is used, and its ``KernelSpec``."""

import math
import warnings
from typing import Any

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta._utils.random_state import resolve_seed
from fastmeta._utils.validation import check_integer
from fastmeta.kernels.affine_scaler import create_identity_scaler
from fastmeta.kernels.lssvm.kernel_functions import MATERN_32, MATERN_52, Similarity
from fastmeta.models.lssvm.hyperparameters import Hyperparameters, TunedSystem, check_range
from fastmeta.models.lssvm.learnt.parameters import MIN_LOG_RATE, KernelSpec
from fastmeta.models.lssvm.learnt.table import KernelTable, build_table
from fastmeta.models.lssvm.learnt.tuning import tune_kernel
from fastmeta.models.lssvm.tuner import SHORT_SEARCH, TuningConfig
from fastmeta.models.tuning.search import SearchConfig
from fastmeta.objectives.lssvm_error import SIGMA2_RANGE

INPUT_TRANSFORMS = (None, "rank", "blend", "warp", "auto")
EVALUATION_COUNTS = (25, 60)


def is_learnt(config: TuningConfig, fixed: Hyperparameters, scaling: str | None) -> bool:
    """Whether the evidence's gradient tunes this model. It warns of a setting that this overrides."""
    kernel, transform, cv = config.kernel, config.input_transform, config.cv
    conflicts = [] if scaling == "standard" else ["scaling"]
    if not (isinstance(cv, str | None) and cv in (None, "evidence")):
        conflicts.append("cv")
    if kernel != "composite" and transform not in ("warp", "auto"):
        is_free = config.family.has_width and fixed.sigma2 is None
        return is_free and not conflicts and (kernel != "rbf" or transform is not None)
    setting = "kernel='composite'" if kernel == "composite" else f"input_transform={transform!r}"
    if not config.family.has_width:
        raise ValueError(f"{setting} needs a kernel with a width; got kernel={kernel!r}.")
    if conflicts:
        warnings.warn(
            f"{setting} is always tuned by the evidence on standardized inputs, so it ignores "
            f"{' and '.join(conflicts)}.",
            stacklevel=4,
        )
    return True


def learn_systems(
    X: Floats,
    Y: Floats,
    weights: Floats | None,
    config: TuningConfig,
    groups: list[tuple[list[int], Hyperparameters]],
) -> list[TunedSystem]:
    """A system for each group of (outputs, their fixed hyperparameters)."""
    seed, systems = 0 if config.method is None else resolve_seed(config.random_state), []
    for outputs, fixed in groups:
        table = build_table(X, Y[:, outputs], weights, weighs_copies=True)
        layout, kernel, result = tune_kernel(
            table, _build_spec(config, fixed, table), seed, n_jobs=config.n_jobs
        )
        sigma2: Any = np.exp(-2 * result.x[layout.slices["rate", 0]])
        if layout.spec.ard:
            widths = np.full(X.shape[1], math.exp(-2 * MIN_LOG_RATE))  # for constant inputs
            widths[layout.basis.sources] = sigma2
            sigma2 = tuple(widths.tolist())
        else:
            sigma2 = sigma2.item()
        values = Hyperparameters(
            fixed.gamma or kernel.gamma / table.multiplicity, fixed.sigma2 or sigma2, fixed.coef0
        )
        systems.append(
            TunedSystem(
                values.fill_defaults(X.shape[1]),
                Similarity(*kernel.similarity),
                create_identity_scaler(kernel.feature_map.feature_count),
                kernel.feature_map,
                result,
                result.nfev,
                kernel.describe_terms(),
                kernel.compute_relevances(table.X),
            )
        )
    return systems


def _build_spec(config: TuningConfig, fixed: Hyperparameters, table: KernelTable) -> KernelSpec:
    transform, search = config.input_transform or "standard", None
    if config.method is not None:
        search = SearchConfig(
            config.method, config.population, check_integer("generations", config.generations, 0), 0
        )
    elif transform == "auto":
        search = SHORT_SEARCH
    gamma_range, sigma2_range = (
        check_range("gamma_range", config.gamma_range),
        check_range("sigma2_range", config.sigma2_range),
    )
    # The default sigma2_range is too narrow to switch an input off, or for a Laplace kernel on many inputs.
    width_range = None if sigma2_range == SIGMA2_RANGE else sigma2_range
    return KernelSpec(
        config.family.kind,
        ("blend" if transform == "auto" else transform,) * (2 if config.kernel == "composite" else 1),
        ard=config.ard if fixed.sigma2 is None or np.ndim(fixed.sigma2) == 0 else True,
        evaluation_counts=EVALUATION_COUNTS,
        max_cell_rows=len(table.X)
        if config.search_rows is None
        else check_integer("search_rows", config.search_rows, 3),
        search=search,
        kind_choices=(MATERN_32, MATERN_52) if config.kernel == "matern" else (),
        transform_choices=("standard", "blend", "rank") if transform == "auto" else (),
        gamma_range=gamma_range if fixed.gamma is None else (fixed.gamma * table.multiplicity,) * 2,
        sigma2_range=width_range if fixed.sigma2 is None else (fixed.sigma2,) * 2,
    )
