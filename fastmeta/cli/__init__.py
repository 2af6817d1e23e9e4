"""The command line: argument handling only."""

import atexit
import functools
import gc
import io
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from fastmeta import __version__
from fastmeta.cli.commands import COMMANDS
from fastmeta.cli.console import current_arguments, print_note
from fastmeta.cli.option_groups import expand_option_groups

INTERRUPTED_STATUS = 130


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"fastmeta {__version__}")
        raise typer.Exit


def _declare_root_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Networks and LSSVM tuned by metaheuristics, with air-quality forecasting."""


def create_application() -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback()(_declare_root_options)
    for name, command in COMMANDS.items():
        application.command(name)(expand_option_groups(command))
    return application


def _format_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.filename}: {error.strerror}."
    return f"Not enough memory. {error}".strip() if isinstance(error, MemoryError) else str(error)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in ``arguments`` (by default ``sys.argv``) and return its exit status."""
    if arguments is None:
        # Only as the entry point: imports and compilation allocate many long-lived objects, so collect
        # garbage rarely, and not at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    current_arguments.set(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A UnicodeEncodeError on a legacy console would discard a finished result.
        sys.stdout.reconfigure(errors="backslashreplace")
    print_note_once = functools.cache(print_note)  # every run of an experiment emits the same warning
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_note_once(f"Note: {message}")
            create_application()(args=arguments, prog_name="fastmeta")
    except SystemExit as system_exit:
        status = int(system_exit.code or 0)
    except KeyboardInterrupt:
        status = INTERRUPTED_STATUS
    except (ValueError, OSError, MemoryError) as error:
        print_note(f"Error: {_format_error(error)}")
        status = 1
    else:
        status = 0
    if status == INTERRUPTED_STATUS:
        print_note("Interrupted.")
    return status
