"""The studies by name."""

from importlib import import_module
from typing import Any

lazy import pandas as pd

from fastmeta import air
from fastmeta._utils.atomic_write import PathLike
from fastmeta._utils.validation import check_choice
lazy from fastmeta.experiments.execution.runner import ProgressCallback, resolve_root_seed
lazy from fastmeta.studies.sample import Sample

# Each has a module of the same name that defines ``DEFAULT_RUNS`` and ``run_study``.
NAMES = ("ga-aco-bp", "ga-bp", "dbo-lssvm", "scg-bp", "optimizers")


def get_study_name(name: object) -> str:
    for candidate in NAMES:
        if candidate.replace("-", "") == "".join(filter(str.isalnum, str(name))).lower():
            return candidate
    raise ValueError(f"Unknown study {name!r}: expected one of {', '.join(NAMES)}.")


def run(
    name: str,
    days: pd.DataFrame | None = None,
    *,
    dates: str = "auto",
    task: str = "regression",
    runs: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = -1,
    progress: ProgressCallback | None = None,
    resume: PathLike | None = None,
) -> Any:
    """Run a published study's protocol, and set its figures beside ours.

    Parameters
    ----------
    name
        "ga-aco-bp", "ga-bp", "dbo-lssvm", "scg-bp" or "optimizers".
    days
        A daily frame as `air.read` gives it. The default is the simulated city; "optimizers" takes none.
    dates
        "published" keeps only the study's own dates and "all" keeps every day. "auto" is "published" if the
        frame has at least 80% of those dates.
    task
        "classification" treats the grade of "scg-bp" as a class, and returns the result of `compare`.
    runs
        Seeded repeats: by default 10, and 30 for "optimizers".
    random_state, n_jobs, progress, resume
        As in `compare`. Progress starts again with each step of the protocol.

    Returns
    -------
    ModelStudy or OptimizerStudy
        ``published`` has the figures side by side. ``fastmeta.report.of`` gives every table and figure.
    """
    name = get_study_name(name)
    if check_choice("task", task, ("regression", "classification")) == "classification" and name != "scg-bp":
        raise ValueError(
            f"task='classification' needs the study scg-bp, whose target is a grade; got {name}."
        )
    study = import_module(f"{__package__}.{name.replace('-', '_')}")
    options = {
        "runs": study.DEFAULT_RUNS if runs is None else runs,
        "random_state": resolve_root_seed(random_state, resume),
        "n_jobs": n_jobs,
        "progress": progress,
        "resume": resume,
    }
    if name != "optimizers":
        run_study = study.run_study if task == "regression" else study.run_classification
        return run_study(Sample(study.PAPER, air.simulated_city() if days is None else days, dates), options)
    if days is not None or dates != "auto":
        raise ValueError(
            "The optimizers study runs on test functions, so it takes no days or dates; got "
            f"days of type {type(days).__name__} and dates={dates!r}."
        )
    return study.run_study(options)
