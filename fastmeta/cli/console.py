"""Notes and progress on stderr."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from fastmeta.report.text import escape_control_characters
lazy from fastmeta._numba.compile_events import install_compile_listener
lazy from fastmeta.experiments.warmup import compile_in_subprocesses

# The arguments of the running command, which its report records.
current_arguments: ContextVar[Sequence[str]] = ContextVar("current_arguments", default=())


def print_note(message: str) -> None:
    print("\n".join(map(escape_control_characters, message.split("\n"))), file=sys.stderr, flush=True)


def announce_compilation(
    warmup_parts: Sequence[str] = (), n_jobs: int = 1
) -> contextlib.AbstractContextManager[object]:
    """On the first compilation in this context, print a note and compile ``warmup_parts`` in parallel."""

    def handle_compilation() -> None:
        print_note("Compiling for the first time. The result is kept, so later runs start at once.")
        compile_in_subprocesses(warmup_parts, n_jobs)

    return install_compile_listener(handle_compilation)


@contextlib.contextmanager
def show_progress(
    label: str, warmup_parts: Sequence[str] = (), n_jobs: int = 1
) -> Iterator[Callable[[int, int], None]]:
    """Yield ``update_progress(completed, total)``, which drives a bar if stderr is a terminal.

    ``warmup_parts`` and ``n_jobs`` go to `announce_compilation`.
    """
    with announce_compilation(warmup_parts, n_jobs):
        if not sys.stderr.isatty():
            print_note(f"{label} ...")
            yield lambda completed, total: None
            return
        description = TextColumn("{task.description}", markup=False)
        columns = description, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task_id = bar.add_task(escape_control_characters(label), total=None)
            yield lambda completed, total: bar.update(task_id, completed=completed, total=total)
