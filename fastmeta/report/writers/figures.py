"""Figures as PNG, PDF and SVG files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastmeta._utils.atomic_write import PathLike, atomic_write
from fastmeta._utils.file_ownership import check_output_path
from fastmeta.report.model import Figure
from fastmeta.report.plots.canvas import finalize_axes, get_or_create_axes, render_figure


def draw_figure(figure: Figure) -> Any:
    """Draw a report's ``figure`` on a new Matplotlib figure, and return that."""
    ax = get_or_create_axes(size=figure.size)
    figure.draw(ax)
    return finalize_axes(ax).figure


def write_figure(
    figure: Figure, path: PathLike, inputs: Iterable[PathLike] = (), *, force: bool = False
) -> None:
    """Write one figure as .png, .pdf or .svg: atomically, and never over one of ``inputs``.

    Replacing a file that fastmeta did not write needs ``force``.
    """
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in ("png", "pdf", "svg"):
        raise ValueError(f"path must end in .png, .pdf or .svg; got {path}.")
    check_output_path(Path(path), inputs, force)
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(render_figure(draw_figure(figure), file_format))
