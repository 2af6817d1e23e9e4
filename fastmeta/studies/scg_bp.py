"""SCG-BP on principal components, for Mianyang's air-quality grade (Tao Xuemei and Li Gao)."""

from typing import Any

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

from fastmeta import air
from fastmeta.air.standards import LABELS
from fastmeta.experiments.compare import compare
from fastmeta.experiments.results.comparison import Comparison
from fastmeta.experiments.tasks.task import Task, drop_incomplete_rows
from fastmeta.models.linear.mlr import MLR
from fastmeta.models.network.scgbp import SCGBP
from fastmeta.models.preprocessing import PrePCA, PreStd
from fastmeta.studies.paper import Paper
from fastmeta.studies.protocol import MATLAB_NETWORK_SETTINGS, StudyProtocol
from fastmeta.studies.results import ModelStudy
from fastmeta.studies.sample import Sample
lazy from fastmeta.models.network.classifier import BPClassifier

DEFAULT_RUNS = 10
REGRESSION = "Regression on all rows"
PAPER = Paper(
    name="scg-bp",
    model="SCG-BP",
    city=("Mianyang", "绵阳"),
    periods=(("2014-01-01", "2015-12-31"),),
    published_values={
        ("SCG-BP", "r"): 0.96713,
        ("SCG-BP", "epochs"): 43,
        ("SCG-BP", "components"): 8,
        ("SCG-BP", "hidden"): 5,
        (REGRESSION, "r2"): 0.3327,
        (REGRESSION, "f_statistic"): 51.3632,
        (REGRESSION, "p_value"): 2.2135e-59,
    },
    models_by_cost={},
    notes=(
        "Published: standardised inputs, components with over 1% of the variance, 5 tansig units, trainscg "
        "for at most 100 epochs. Of every four rows the first and third train, the second tests and the "
        "last validates.",
        "The study's rain is from 08:00 to 20:00; ours is whatever the data gives for the day.",
        "The study fits the scaling and the components on all rows, which lets the test rows in. Here they "
        "are left out of both, and of the choice of the hidden size.",
    ),
    splits=("interleaved", "chronological"),
    test_size=0.25,
)
PREVIOUS_DAY_WEATHER = ("pressure", "temp", "humidity")
SAME_DAY_WEATHER = ("wind_speed", "wind_max", "rain", "sunshine")
PREVIOUS_DAY_AIR = ("aqi", "pm10", "so2", "co", "no2", "o3")


def _compute_grades(aqi: pd.Series, standard: str | None) -> pd.Series:
    if standard is None:
        raise ValueError(
            "scg-bp predicts the AQI's grade, but the aqi column follows no known standard. Name one, "
            "with --standard or air.read's standard=, to compute the AQI from the pollutants."
        )
    return (air.levels(aqi, standard)["level"].cat.codes + 1.0).where(aqi.notna())


def _build_task(sample: Sample, as_classes: bool = False) -> tuple[Task, list[str]]:
    """The task, and the names of its weather inputs."""
    days, previous_days = sample.days, sample.days.shift(1, freq="D")
    table, weather_columns = pd.DataFrame({"grade": _compute_grades(days["aqi"], sample.standard)}), []
    for column in sample.select_inputs([*PREVIOUS_DAY_WEATHER, *SAME_DAY_WEATHER, *PREVIOUS_DAY_AIR]):
        name = column if column in SAME_DAY_WEATHER else f"previous {LABELS.get(column, column)}"
        table[name] = (days if column in SAME_DAY_WEATHER else previous_days)[column]
        weather_columns += [name] * (column not in PREVIOUS_DAY_AIR)
    build_task = air.tasks.classification if as_classes else air.tasks.regression
    task = build_task(table, "grade", numeric_only=True)
    if weather_columns and not as_classes:
        task.baselines["Linear on weather"] = make_pipeline(
            make_column_transformer(("passthrough", weather_columns)), MLR()
        )
    task.baselines["Persistence"] = _compute_grades(task.X["previous AQI"], sample.standard)
    return drop_incomplete_rows(task, LABELS) if as_classes else task, weather_columns


def _fit_weather_regression(protocol: StudyProtocol, weather_columns: list[str]) -> None:
    """Fit on all rows, as published. The fit is descriptive: it selects nothing, and has no test error."""
    regression = MLR(confidence=0.95).fit(protocol.task.X[weather_columns], protocol.task.y)
    protocol.measured_values |= {
        (REGRESSION, name): getattr(regression, f"{name}_") for name in ("r2", "f_statistic", "p_value")
    }
    protocol.tables["regression"] = pd.DataFrame(
        {"input": ["intercept", *weather_columns], "coefficient": [regression.intercept_, *regression.coef_]}
        | {"lower": regression.conf_int_[:, 0], "upper": regression.conf_int_[:, 1]}
    )


def run_study(sample: Sample, options: dict[str, Any]) -> ModelStudy:
    task, weather_columns = _build_task(sample)
    protocol = StudyProtocol(sample, task, options)
    network_settings: dict[str, Any] = MATLAB_NETWORK_SETTINGS | {
        "hidden": 5,
        "trainer": "scg",
        "epochs": 100,
        "scaling": None,
        "search": None,
    }
    model = SCGBP(
        **network_settings | {"validation_fraction": 1 / 3, "validation_split": "interleaved"},
        min_fraction=0.01,
    )

    if weather_columns:
        _fit_weather_regression(protocol, weather_columns)
    protocol.choose_hidden(model, "mse", range(5, 16))
    protocol.compare_models({"SCG-BP": model})
    protocol.measured_values["SCG-BP", "components"] = protocol.refit_first_run(model).pca_.n_components_
    protocol.compare_trainers(model)
    protocol.run_sweep("components", model, {"min_fraction": (0.0, 0.01, 0.02, 0.05)})
    return protocol.build_result()


def run_classification(sample: Sample, options: dict[str, Any]) -> Comparison:
    """The study's rows, inputs and network, with a softmax over the grades in place of its one output."""
    task, _ = _build_task(sample, as_classes=True)
    network = BPClassifier(
        hidden=5,
        trainer="scg",
        epochs=100,
        scaling=None,
        validation_fraction=1 / 3,
        validation_split="interleaved",
        max_fail=6,
    )
    models = {PAPER.model: make_pipeline(PreStd(), PrePCA(0.01), network), "BP": BPClassifier()}
    result = compare(
        models,
        task.X,
        task.y,
        split=PAPER.splits[0],
        test_size=PAPER.test_size,
        baselines=task.baselines,
        **options,
    )
    note = "The study regresses on the grade, so it has no published figure for classes."
    result.notes[:0] = [note, *sample.notes, *task.notes]
    return result
