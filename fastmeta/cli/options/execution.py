"""Options for how a command runs: seed, threads, cluster and checkpoints."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fastmeta.cli.console import show_progress
from fastmeta.cli.options.common import check_writable_directory
lazy from fastmeta.experiments.execution.cluster import connect_cluster

Jobs = Annotated[
    int, Option("--jobs", metavar="N", help="Threads to use; -1 is every core. Results do not depend on it.")
]


@dataclass(frozen=True)
class ExecutionOptions:
    seed: Annotated[
        int, Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
    ] = 0
    jobs: Jobs = -1


@dataclass(frozen=True)
class ExperimentOptions(ExecutionOptions):
    """For commands that consist of many independent runs."""

    scheduler: Annotated[
        str | None, Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None
    resume: Annotated[
        Path | None,
        Option(
            "--resume",
            metavar="DIR",
            callback=check_writable_directory,
            help="Store finished runs in this directory, and reuse those with the same data and settings.",
        ),
    ] = None

    @contextlib.contextmanager
    def start_experiment(self, label: str, warmup_parts: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Connect to the cluster, show progress, and yield the keyword arguments of every experiment."""
        with connect_cluster(self.scheduler), show_progress(label, warmup_parts, self.jobs) as progress:
            yield {
                "random_state": self.seed,
                "n_jobs": self.jobs,
                "progress": progress,
                "resume": self.resume,
            }
