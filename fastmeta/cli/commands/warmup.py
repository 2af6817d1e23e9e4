"""``fastmeta warmup``."""

from typing import Annotated

from typer import Option

from fastmeta.cli.console import print_note, show_progress
from fastmeta.cli.options.common import split_names
from fastmeta.cli.options.execution import Jobs
from fastmeta.experiments.warmup import WARMUP_PARTS, check_warmup_parts, compile_parts


def run_warmup(
    only: Annotated[str | None, Option(metavar="A,B,...", help=f"Any of {', '.join(WARMUP_PARTS)}.")] = None,
    jobs: Jobs = -1,
) -> None:
    """Compile the kernels of the models and optimizers now, so that later runs start at once."""
    parts = split_names(only) or list(WARMUP_PARTS)
    check_warmup_parts(parts)
    with show_progress("Warming up", parts, jobs) as progress:
        compile_parts(parts, progress)
    print_note("The kernels are compiled.")
