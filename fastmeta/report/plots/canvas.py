"""Creating, styling and rendering axes, without pyplot and its global state."""

import io
import itertools
from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
import matplotlib.figure
from matplotlib.axes import Axes
from rich.cells import cell_len

from fastmeta._utils.file_ownership import FIGURE_CREATOR
from fastmeta.report.language import translate_label
from fastmeta.report.plots.fonts import find_cjk_font, find_cjk_texts, replace_glyph_warnings
from fastmeta.report.text import escape_control_characters

DOTS_PER_INCH = 300
FONT_SIZE = 9
FOREGROUND, GREY = "#1c2127", "#6b7280"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


class _NotebookFigure(matplotlib.figure.Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_png_(self) -> bytes:
        return render_figure(self, "png", dpi=110)


def get_or_create_axes(ax: Axes | None = None, size: tuple[float, float] = (6.5, 3.6)) -> Axes:
    """``ax`` if it is given, else styled axes on a new figure of ``size`` inches."""
    if ax is not None:
        return ax
    figure = _NotebookFigure(figsize=size, layout="constrained")
    ax = figure.add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(which="both", labelsize=FONT_SIZE)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(FONT_SIZE)
    ax.set_prop_cycle(color=PALETTE)
    ax._repr_png_ = figure._repr_png_  # type: ignore[attr-defined]
    return ax


def draw_grid(ax: Axes, axis: Literal["x", "y"]) -> None:
    ax.grid(axis=axis, color="#e5e7eb", lw=0.6)
    ax.set_axisbelow(True)


def format_label(text: object, max_length: int = 80) -> str:
    """Translate ``text``, truncate it to ``max_length``, and escape ``$``, which starts mathtext."""
    line = escape_control_characters(translate_label(str(text)))
    return (line if len(line) <= max_length else f"{line[: max_length - 1]}…").replace("$", r"\$")


def finalize_axes(ax: Axes, xlabel: object = None, ylabel: object = None) -> Axes:
    """Label the axes, and give Chinese text a font that has its characters."""
    if xlabel is not None:
        ax.set_xlabel(format_label(xlabel))
    if ylabel is not None:
        ax.set_ylabel(format_label(ylabel))
    for text in find_cjk_texts(ax.figure):
        if (family := find_cjk_font()) and family not in text.get_fontfamily():
            text.set_fontfamily([*text.get_fontfamily(), family])
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    """Add a legend above the axes, where it hides no data, in as many columns as fit."""
    labels = [format_label(name, max_length=40) for name in names]
    available_width = 0.85 * ax.figure.bbox.width / ax.figure.dpi * min(1, ax.get_position().width / 0.775)
    character_counts = (cell_len(text) + 0.3 * sum(map(str.isupper, text)) for text in labels)
    # In inches, including the handle.
    widths = sorted((0.52 + 0.07 * count for count in character_counts), reverse=True)
    column_count = max(1, sum(total <= available_width for total in itertools.accumulate(widths)))
    # The labels are set afterwards, since Matplotlib drops those that start with an underscore.
    legend = ax.legend(
        handles,
        ["name"] * len(handles),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=column_count,
        frameon=False,
        fontsize=FONT_SIZE,
        borderaxespad=0.2,
        columnspacing=1.4,
        handlelength=1.8,
    )
    for text, name in zip(legend.get_texts(), labels, strict=True):
        text.set_text(name)


def add_side_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **placement: Any) -> None:
    """Add a legend of one column. ``labels`` have been through `format_label`."""
    size = FONT_SIZE - 1
    legend = ax.legend(
        handles, ["name"] * len(handles), frameon=False, fontsize=size, title_fontsize=size, **placement
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def add_colorbar(ax: Axes, image: Any, title: object) -> None:
    colorbar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0, 0.025, 1)), label=format_label(title))
    colorbar.ax.spines[:].set_visible(False)
    colorbar.ax.tick_params(which="both", labelsize=FONT_SIZE)


def render_figure(figure: Any, file_format: str, dpi: int = DOTS_PER_INCH) -> bytes:
    with replace_glyph_warnings(figure):
        return _save_figure(figure, file_format, dpi)


def _save_figure(figure: Any, file_format: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    if file_format == "pdf":
        # Publishers ask for TrueType embedding, which most CJK fonts do not allow.
        with matplotlib.rc_context({"pdf.fonttype": 3 if find_cjk_texts(figure) else 42}):
            figure.savefig(
                buffer,
                format=file_format,
                dpi=dpi,
                metadata={"Creator": FIGURE_CREATOR, "CreationDate": None},
            )
    else:
        metadata = {"Software" if file_format == "png" else "Creator": FIGURE_CREATOR}
        figure.savefig(buffer, format=file_format, dpi=dpi, metadata=metadata)
    return buffer.getvalue()
