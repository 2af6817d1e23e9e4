"""The learnt kernels that are worth stacking. Each wins on a different kind of table."""

from fastmeta.kernels.lssvm.kernel_functions import MATERN_32, MATERN_52, RBF
from fastmeta.models.lssvm.learnt.parameters import KernelSpec, count_parameters
from fastmeta.models.lssvm.learnt.table import KernelTable
from fastmeta.models.tuning.search import SearchConfig

# The most valuable first.
MEMBERS = {
    "composite": KernelSpec(RBF, ("standard", "blend"), width_sd=1.0, search=SearchConfig("dbo", 12, 4, 0)),
    "warped": KernelSpec(MATERN_52, ("warp", "warp"), indicators=True, robust=True),
    "projected": KernelSpec(MATERN_52, ("blend", "blend"), projected=True, robust=True),
    "modulated": KernelSpec(MATERN_32, ("warp", "warp"), modulated=True),
    "isotropic": KernelSpec(RBF, ("standard",), width_sd=0.3, evaluation_counts=(12, 8)),
    "heteroscedastic": KernelSpec(MATERN_32, ("warp", "warp"), heteroscedastic=True),
}
# About the number of rows in the tuning cells, which is all that the parameters are fitted to.
MAX_PARAMETER_COUNT = 1700
MAX_SMALL_TABLE_ROWS = 400


def select_members(table: KernelTable) -> dict[str, KernelSpec]:
    """The members that suit the table. One with more parameters than rows would overfit its residuals."""
    row_count, selected = len(table.X), {}
    for name, spec in MEMBERS.items():
        for candidate in (spec, spec._replace(indicators=False)):
            is_always_used = name in ("composite", "isotropic")
            if is_always_used or count_parameters(table, candidate) <= min(row_count, MAX_PARAMETER_COUNT):
                selected[name] = candidate
                break
    if row_count > MAX_SMALL_TABLE_ROWS:
        selected.pop("heteroscedastic", None)
        if "projected" in selected:  # which takes its role
            del selected["composite"]
    return selected
