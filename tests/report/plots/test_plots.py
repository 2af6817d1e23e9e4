import warnings

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta.report import plots
from fastmeta.report.plots import canvas, fonts

DAYS = pd.date_range("2021-01-01", periods=30)
AQI = pd.Series(np.linspace(20, 220, 30), DAYS)
FORECAST = pd.DataFrame(
    {"aqi": [90, 95], "lower": [70, 60], "upper": [120, 140]}, DAYS[:2] + pd.Timedelta(days=30)
)


def create_plot_functions(name):
    return {
        "series": lambda ax: plots.series(AQI.rename(name), {name: AQI + 1}, "HJ633-2012", ax=ax),
        "scatter": lambda ax: plots.scatter(AQI, AQI + 1, name=name, ax=ax),
        "convergence": lambda ax: plots.convergence({name: [[300, 2, 0], [400, 1]]}, ax=ax),
        "training": lambda ax: plots.training({"train": [3, 2], "validation": [3, 4]}, ylabel=name, ax=ax),
        "boxes": lambda ax: plots.boxes({name: [1, 2, 3], "same": [2, 2]}, ax=ax),
        "bars": lambda ax: plots.bars({name: 1.0}, [np.nan], ax=ax),
        "heatmap": lambda ax: plots.heatmap(pd.DataFrame({name: [1, np.nan]}), label=name, ax=ax),
        "fan": lambda ax: plots.fan(FORECAST, AQI, "EPA-2024", ax=ax),
        "calendar": lambda ax: plots.calendar(AQI, label=name, ax=ax),
    }


def render_without_warnings(ax):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph|.*layout|.*underscore", UserWarning)
        return canvas.render_figure(ax.figure, "png", dpi=30)


@pytest.mark.parametrize("kind", create_plot_functions(""))
def test_plot_uses_given_axes_and_keeps_rcparams(kind):
    name = r"_$\nothing$" + (" 西安" if fonts.find_cjk_font() else "")
    settings, ax = repr(matplotlib.rcParams.find_all("^(?!backend)")), Figure().add_subplot()
    assert create_plot_functions(name)[kind](ax) is ax and ax.has_data()
    assert render_without_warnings(ax).startswith(b"\x89PNG")
    assert repr(matplotlib.rcParams.find_all("^(?!backend)")) == settings


def test_new_axes_render_without_pyplot():
    ax = plots.bars({"a": 1})
    assert ax.figure.canvas.manager is None and ax._repr_png_().startswith(b"\x89PNG")


def test_line_breaks_at_date_gap():
    with_gap = AQI.drop(DAYS[10:15])
    y_values = plots.series(with_gap, with_gap.to_numpy()).lines[1].get_ydata()
    assert np.flatnonzero(np.isnan(y_values)).tolist() == [10]


def test_scatter_legend_shows_fit():
    assert plots.scatter(AQI, 2 * AQI - 3).get_legend().get_texts()[1].get_text() == "y = 2x - 3,  R = 1.0000"


def test_convergence_plots_median_and_pads_short_runs():
    ax = plots.convergence({"a": [[9, 5], [8, 7, 6], [7, 3, 1]]})
    assert ax.lines[0].get_ydata().tolist() == [8, 5, 5]
    assert plots.convergence({"a": [1e3, 1e-3]}).get_yscale() == "log"
    assert plots.convergence({"a": [1e3, 1e-3, -5]}).get_yscale() == "linear"


def test_fan_spans_interval():
    y_values = plots.fan(FORECAST).collections[0].get_paths()[0].vertices[:, 1]
    assert set(y_values) == {70, 60, 120, 140}


def test_calendar_positions_and_colours_each_day():
    mesh = plots.calendar(
        pd.Series([50, 51], pd.to_datetime(["2021-01-01", "2021-01-04"])), "HJ633-2012"
    ).collections[1]
    grid = mesh.get_array().reshape(7, 54)
    assert grid.count() == 2
    friday, next_monday = (to_hex(mesh.to_rgba(grid[square])) for square in ((4, 0), (0, 1)))
    assert (friday, next_monday) == ("#00e400", "#ffff00")


def test_unknown_standard_draws_no_levels():
    assert not plots.fan(FORECAST, AQI).texts and plots.calendar(AQI).get_legend() is None


@pytest.mark.parametrize("grid", [{"alpha": [0.1, 1]}, {"alpha": [0.1, 1], "fit_intercept": [True, False]}])
def test_sweep_report_has_table_and_figure(grid):
    result = fastmeta.sweep(Ridge(), grid, np.arange(30.0)[:, None], AQI, runs=2)
    page = fastmeta.report.of(result)._repr_html_()
    assert page.count("<img") == 1 and "Validation MAE" in page and "<html" not in page


def test_long_legend_fits_figure():
    names = ["DBO-LSSVM", "GWO-LSSVM", "Random-search LSSVM"]
    ax = plots.convergence({name: [2, 1] for name in names}, ax=canvas.get_or_create_axes(size=(4.8, 3)))
    ax.figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().x1 <= ax.figure.bbox.x1


def test_level_bands_keep_negative_values_visible():
    assert plots.series([40, 90], [-25, 80], "HJ633-2026").get_ylim()[0] < -25
    assert plots.series([1, 90], [2, 80], "HJ633-2026").get_ylim()[0] == 0


def test_test_curve_colour_is_independent_of_validation():
    curves = {"train": [3, 2], "test": [4, 3]}
    without_validation, with_validation = (
        plots.training(curves),
        plots.training(curves | {"validation": [5, 4]}),
    )
    assert (
        without_validation.lines[1].get_color()
        == with_validation.lines[2].get_color()
        != with_validation.lines[1].get_color()
    )
