"""LSSVM tuned by dung beetles, for Chengdu's AQI (Zhu Zongjiu and Zhao Yiwei)."""

from typing import Any

import pandas as pd

from fastmeta import air
from fastmeta.models.lssvm.estimator import DBOLSSVM, GWOLSSVM, LSSVM
from fastmeta.studies.paper import Paper
from fastmeta.studies.protocol import StudyProtocol
from fastmeta.studies.results import ModelStudy
from fastmeta.studies.sample import Sample

DEFAULT_RUNS = 10
CONTROL = "Random search"
PAPER = Paper(
    name="dbo-lssvm",
    model="DBO-LSSVM",
    city=("Chengdu", "成都"),
    periods=(("2021-03-01", "2022-03-31"),),
    published_values={
        ("LSSVM", "mae"): 1.7112,
        ("GWO-LSSVM", "mae"): 1.5412,
        ("DBO-LSSVM", "mae"): 1.3385,
        ("LSSVM", "mse"): 6.6601,
        ("GWO-LSSVM", "mse"): 4.7008,
        ("DBO-LSSVM", "mse"): 3.5440,
    },
    models_by_cost={"Leave-one-out MSE": ("DBO-LSSVM", "GWO-LSSVM", CONTROL)},
    notes=(
        "Published: an RBF kernel, a 7:3 split, 30 beetles for 50 iterations.",
        "Ours, since the study's are unstated: inputs from the same day, standardised; gamma from 1e-2 to "
        "1e6 and sigma2 from 1e-2 to 1e4, searched in logarithms; untuned, gamma 10 and sigma2 the number "
        "of inputs. Random search tunes the same LSSVM with as many evaluations.",
        "The study does not state its fitness, and public scripts of this kind score on the test rows. Here "
        "it is the leave-one-out error on the training rows.",
    ),
)
# Exceeds the study's own training row count. The cost of an exact evaluation is cubic in it.
SEARCH_ROWS = 320


def run_study(sample: Sample, options: dict[str, Any]) -> ModelStudy:
    inputs = sample.select_inputs(air.POLLUTANTS)
    protocol = StudyProtocol(sample, air.tasks.same_day(sample.days, "aqi", inputs), options)
    lssvm_settings: dict[str, Any] = {
        "kernel": "rbf",
        "ard": False,
        "scaling": "standard",
        "landmarks": "auto",
    }
    search_settings: dict[str, Any] = lssvm_settings | {
        "population": 30,
        "generations": 50,
        "cv": "loo",
        "resolution": 0.0,
    }
    search_settings |= {"gamma_range": (1e-2, 1e6), "sigma2_range": (1e-2, 1e4), "search_rows": SEARCH_ROWS}
    untuned = LSSVM(**lssvm_settings, gamma=10.0, sigma2=float(len(inputs)), search=None)
    tuned = {"GWO-LSSVM": GWOLSSVM(**search_settings), "DBO-LSSVM": DBOLSSVM(**search_settings)}

    protocol.compare_models(
        {"LSSVM": untuned} | tuned, **{CONTROL: LSSVM(**search_settings, search="random")}
    )
    fitted_models = {
        name: protocol.refit_first_run(model) for name, model in ({"LSSVM": untuned} | tuned).items()
    }
    protocol.tables["tuned"] = pd.DataFrame(
        [(name, fitted_model.gamma_, fitted_model.sigma2_) for name, fitted_model in fitted_models.items()],
        columns=["model", "gamma", "sigma2"],
    )
    grid = {
        "gamma": [10.0**exponent for exponent in range(-2, 7)],
        "sigma2": [10.0**exponent for exponent in range(-2, 5)],
    }
    protocol.run_sweep("kernel", untuned, grid, runs=1)  # nothing in these fits is random
    if (train_row_count := protocol.comparison.settings["train_rows"]) > SEARCH_ROWS:
        sample.notes.append(
            f"The searches see {SEARCH_ROWS} evenly spread training rows of {train_row_count:,}."
        )
    return protocol.build_result()
