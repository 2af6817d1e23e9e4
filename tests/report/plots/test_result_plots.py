import numpy as np
import pandas as pd
import pytest

from fastmeta.report import plots
from fastmeta.report.plots import canvas

NAME = r"_$\nothing$"
RNG = np.random.default_rng(0)
ACTUAL = RNG.normal(size=50)
COUNTS = pd.DataFrame([[8, 2], [0, 0]], [NAME, "b"], [NAME, "b"])
PLOTS = {
    "confusion": lambda: plots.confusion_matrix(COUNTS),
    "roc": lambda: plots.roc({NAME: [[0, 0], [0, 0.5], [1, 1]]}),
    "predictions": lambda: plots.class_predictions([NAME, "b"], ["b", "b"]),
    "bars": lambda: plots.class_bars(COUNTS),
    "taylor": lambda: plots.taylor(ACTUAL, {NAME: -ACTUAL, "constant": 0 * ACTUAL, "wild": 99 * ACTUAL}),
    "dependence": lambda: plots.partial_dependence({NAME: COUNTS, "x": COUNTS.set_axis([0.0, 1.0])}),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", PLOTS)
def test_plot_renders_names_as_text(kind):
    assert canvas.render_figure(PLOTS[kind]().figure, "png", dpi=30).startswith(b"\x89PNG")


def test_taylor_distance_is_the_centred_rmse():
    predicted = 3 + 0.7 * ACTUAL + RNG.normal(0, 0.4, 50)
    ((x, y),) = plots.taylor(ACTUAL, {"model": predicted}).lines[-1].get_xydata()
    assert np.hypot(x - 1, y) == pytest.approx((predicted - ACTUAL).std() / ACTUAL.std())
    assert x / np.hypot(x, y) == pytest.approx(np.corrcoef(ACTUAL, predicted)[0, 1])


def test_labels_give_row_percentages_and_areas():
    assert [text.get_text() for text in PLOTS["confusion"]().texts] == ["8\n80.0%", "2\n20.0%", "0", "0"]
    assert PLOTS["roc"]().get_legend().get_texts()[0].get_text().endswith("(0.750)")
