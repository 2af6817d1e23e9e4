"""Single options, and the parsers and checks that option groups share."""

import os
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


def check_writable_directory(directory: Path | None) -> Path | None:
    """Fail before the command runs if ``directory`` could not be created or written afterwards."""
    if directory is not None:
        ancestor = next(path for path in (directory, *directory.absolute().parents) if path.exists())
        if not ancestor.is_dir():
            raise BadParameter(f"{ancestor} is a file; expected a directory.")
        if not os.access(ancestor, os.W_OK):
            raise BadParameter(f"the directory {ancestor} is not writable.")
    return directory


def _check_test_size(test_size: float) -> float:
    if not 0 < test_size < 1:
        raise ValueError(
            f"--test-size (test_size) must be a fraction between 0 and 1, such as 0.3; got {test_size:g}."
        )
    return test_size


def split_names(text: str | None) -> list[str] | None:
    """The names in a list that is separated by Latin or Chinese commas."""
    if text is None:
        return None
    return [name.strip() for name in text.replace("，", ",").split(",") if name.strip()]


Runs = Annotated[int, Option("--runs", metavar="N", min=1, help="Seeded repeats of each experiment.")]
TestSize = Annotated[
    float,
    Option(
        "--test-size",
        metavar="FRACTION",
        callback=_check_test_size,
        help="The fraction of the rows or days to test on.",
    ),
]
