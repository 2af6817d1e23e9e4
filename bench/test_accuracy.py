"""Test errors of the default models on the real files."""

import pandas as pd
import pytest

import fastmeta
from fastmeta import air
from fastmeta.models.registry import PUBLISHED_MODELS, build_models

AQISTUDY = "site,date,aqi,-,level,pm25,pm10,so2,co,no2,o3,rank"
STUDY_B = [("2014-01-28", "2014-03-17"), ("2014-11-13", "2015-03-17"), ("2015-11-13", "2015-12-23")]


def measure_mean_errors(models, task, split):
    result = fastmeta.compare(
        models, task.X, task.y, split=split, random_state=0, baselines=task.baselines, control=True
    )
    return result.runs.groupby("model", sort=False)["mae"].mean()


def test_same_day_in_chengdu(data_dir, record_metric):
    days = air.read(data_dir / "chengdu_official_2014_2022.csv", start="2021-03-01", end="2022-03-31")
    task = air.tasks.same_day(days)
    assert len(task.y) == 386
    models = build_models(PUBLISHED_MODELS) | {
        "GA-ACO-BP, one search": fastmeta.GAACOBP(n_restarts=1),
        "GA-ACO-BP, inner epochs": fastmeta.GAACOBP(
            n_restarts=1, inner_epochs=10, population=10, generations=10
        ),
        "GA-ACO-BP committee": fastmeta.GAACOBP(n_networks=10),
        "BP committee": fastmeta.BP(n_networks=10),
        "DBO-LSSVM ard": fastmeta.DBOLSSVM(ard=True),
    }
    errors = measure_mean_errors(models, task, "random")
    targets = {"GA-ACO-BP": min(1.35, errors["BP"]), "GA-ACO-BP committee": 1.1, "DBO-LSSVM ard": 1.3385}
    for name, error in errors.items():
        record_metric(f"MAE: {name}", error, targets.get(name), at_most=True)


@pytest.mark.parametrize(("city", "periods"), [("xian", STUDY_B), ("mianyang", [("2014", "2016")])])
def test_next_day(data_dir, record_metric, city, periods):
    days = air.read(data_dir / f"{city}_aqistudy_2013_2017_nohdr.csv", columns=AQISTUDY)
    task = air.tasks.next_day(pd.concat([days[first:last] for first, last in periods]))
    models = build_models(PUBLISHED_MODELS) | {"DBO-LSSVM ard": fastmeta.DBOLSSVM(ard=True)}
    errors = measure_mean_errors(models, task, "chronological")
    for name, error in errors.items():
        record_metric(
            f"MAE: {name}", error, 1.05 * errors["Linear"] if name in models else None, at_most=True
        )
