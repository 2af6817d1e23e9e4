"""jSO (Brest, Maučec and Bošković, 2017): L-SHADE with schedules for F, CR and the p-best term."""

import math
from dataclasses import dataclass

from fastmeta.optimizers.lshade import LSHADE


@dataclass(frozen=True)
class JSO(LSHADE):
    """jSO. The settings are those of ``LSHADE``; ``greed`` decreases linearly to half its value."""

    greed: float = 0.25
    memory: int = 5
    archive: float = 1.0

    name = "jso"
    _is_jso = True

    def get_default_population(self, dim: int) -> int:
        dim = max(dim, 2)  # the paper's formula gives 0 for one variable
        return round(25 * math.log(dim) * math.sqrt(dim))
