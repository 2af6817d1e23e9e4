"""The progress of a fit, for a callback or as a bar on stderr."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

type ProgressCallback = Callable[[int, int], None]

DISPLAY_DELAY_SECONDS = 2.0


def _is_interactive() -> bool:
    """Return whether this is the main thread of a terminal or notebook. Parallel fits share one stderr."""
    has_terminal = sys.stderr is not None and sys.stderr.isatty()
    return threading.current_thread() is threading.main_thread() and (
        has_terminal or {"ipykernel", "ipywidgets"} <= sys.modules.keys()
    )


@contextlib.contextmanager
def report_progress(
    label: str, callback: ProgressCallback | None, verbose: bool | None
) -> Iterator[ProgressCallback]:
    """Yield ``callback``, or else a function that drives a bar.

    With ``verbose=None`` the bar appears only in an interactive fit that outlasts DISPLAY_DELAY_SECONDS.
    """
    if callback is not None or not (_is_interactive() if verbose is None else verbose):
        yield callback or (lambda completed, total: None)
        return
    columns = TextColumn(label), BarColumn(), MofNCompleteColumn(), TextColumn("members"), TimeElapsedColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=not verbose, redirect_stdout=False)
    task_id, timer = bar.add_task(label, total=None), threading.Timer(DISPLAY_DELAY_SECONDS, bar.start)
    timer.start()
    try:
        if verbose:
            bar.start()
        yield lambda completed, total: bar.update(task_id, completed=completed, total=total)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
