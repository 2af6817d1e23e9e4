"""The scaled-conjugate-gradient network on principal components."""

import numpy as np

from fastmeta._utils.array_types import Floats
from fastmeta.models.network.bp import BP
from fastmeta.models.preprocessing import PrePCA
from fastmeta.models.presets import create_preset_init
from fastmeta.models.scaling import fit_scaler


class SCGBP(BP):
    """Standardise, keep the components above ``min_fraction`` of the variance, and train by "scg".

    Every third row is a validation row. After ``compare(split="interleaved")`` has removed its test rows,
    that is the published split: rows 0 and 2 of every four train, row 1 tests and row 3 validates. The study
    has ``calibrate=False``, which also leaves extreme inputs unchanged. The other parameters are BP's.
    ``pca_`` is the fitted ``PrePCA``.
    """

    __init__ = create_preset_init(
        BP,
        hidden=5,
        trainer="scg",
        epochs=100,
        scaling=None,
        validation_fraction=1 / 3,
        validation_split="interleaved",
        calibrate=True,
        multioutput="separate",
        min_fraction=0.01,
    )

    def _fit_projection(self, X: Floats) -> Floats:
        self.standardising_ = fit_scaler(X, "standard")
        self.pca_ = PrePCA(self.min_fraction).fit(self.standardising_.transform(X))
        return self._project_inputs(X)

    def _clips_inputs(self) -> bool:
        return bool(self.calibrate) or super()._clips_inputs()

    def _transforms_inputs(self) -> bool:
        return True

    def _project_inputs(self, X: Floats) -> Floats:
        return np.asarray(self.pca_.transform(self.standardising_.transform(X)))

    def _count_projected_inputs(self) -> int:
        is_consistent = (
            self.standardising_.has_column_count(self._count_encoded_inputs())
            and self.pca_.n_features_in_ == self._count_encoded_inputs()
        )
        return self.pca_.n_components_ if is_consistent else 0
