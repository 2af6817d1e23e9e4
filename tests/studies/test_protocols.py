import functools
import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import fastmeta
from fastmeta import air, studies
from fastmeta.report.plots import canvas

MODEL_STUDIES = studies.NAMES[:4]
DAYS = air.simulated_city(61)


@functools.cache
def run_simulated_study(name):
    return studies.run(name, DAYS, runs=1, random_state=0)


def get_model_settings(name, model):
    return run_simulated_study(name).settings["models"][model]


def test_studies_use_published_settings():
    hybrid = {"hidden": 10, "scaling": "unit", "n_restarts": 1, "n_networks": 1}
    assert hybrid.items() <= get_model_settings("ga-aco-bp", "GA-ACO-BP").items()
    plain = {"hidden": 9, "activation": "logsig", "trainer": "gdx", "scaling": "range"}
    assert plain.items() <= get_model_settings("ga-bp", "BP").items()
    genetic = {"population": 10, "generations": 50, "crossover": 0.4, "mutation": 0.2, "epochs": 200}
    assert genetic.items() <= get_model_settings("ga-bp", "GA-BP").items()
    assert run_simulated_study("dbo-lssvm").comparison.summary.loc["DBO-LSSVM", "evaluations"] == 30 * 51
    assert {"hidden": 5, "trainer": "scg", "epochs": 100}.items() <= get_model_settings(
        "scg-bp", "SCG-BP"
    ).items()
    sizes = {
        name: run_simulated_study(name).hidden.summary.index[[0, -1]].tolist()
        for name in ("ga-aco-bp", "ga-bp", "scg-bp")
    }
    assert sizes == {"ga-aco-bp": [4, 12], "ga-bp": [4, 13], "scg-bp": [5, 15]}


@pytest.mark.parametrize("name", MODEL_STUDIES)
def test_each_published_value_has_measurement_and_baseline(name):
    study = run_simulated_study(name)
    assert study.published["published"].dropna().to_dict() == study.paper.published_values
    assert study.published["measured"].notna().all()
    assert ("Formula" if "Formula" in study.comparison.baselines else "Persistence") in study.published.index
    key = next(iter(study.paper.published_values))
    measured = [study.comparison.summary.loc[key], study.other_split.summary.loc[key]]
    assert study.published.loc[key][["measured", "other_split"]].tolist() == measured
    assert study.comparable is False
    assert "simulated" in repr(study)


@pytest.mark.parametrize("name", MODEL_STUDIES)
def test_test_rows_do_not_affect_fits_or_selection(name):
    study, perturbed_days = run_simulated_study(name), DAYS.copy()
    if name == "scg-bp":
        # Same-day weather belongs to one row alone; the rest is also the next row's input.
        perturbed_days.loc[study.comparison.actual().index, ["wind_speed", "rain", "sunshine"]] += 9
    else:
        perturbed_days.loc[study.comparison.actual().index] *= 2
    perturbed_study = studies.run(name, perturbed_days, runs=1, random_state=0, n_jobs=1)

    assert list(perturbed_study.comparison.outcomes) == list(study.comparison.outcomes)
    for model in study.comparison.models:
        before, after = (
            [*result.search_curves(model), result.training_curves(model).get("train", [])]
            for result in (study.comparison, perturbed_study.comparison)
        )
        np.testing.assert_equal(before, after)
        assert not study.comparison.predicted(model).equals(perturbed_study.comparison.predicted(model))
    for before, after in zip(
        *([study_result.hidden, *study_result.sweeps.values()] for study_result in (study, perturbed_study)),
        strict=True,
    ):
        if before is not None:
            assert before.summary["validation_mae"].equals(after.summary["validation_mae"])


def test_grade_study_uses_published_lags_and_split():
    study = run_simulated_study("scg-bp")
    X, grades = (
        study.comparison.data.raw_X,
        np.digitize(DAYS["aqi"], [50, 100, 150, 200, 300], right=True) + 1,
    )
    np.testing.assert_array_equal(X[["previous temp", "previous AQI"]], DAYS[["temp", "aqi"]][:-1])
    np.testing.assert_array_equal(X[["wind_speed", "rain"]], DAYS[["wind_speed", "rain"]][1:])
    np.testing.assert_array_equal(study.comparison.actual(), grades[1:][1::4])
    np.testing.assert_array_equal(study.comparison.predicted("Persistence"), grades[:-1][1::4])

    table = study.tables["regression"]
    oracle = sm.OLS(grades[1:], sm.add_constant(X[table["input"][1:]])).fit()
    np.testing.assert_allclose(table[["lower", "upper"]], oracle.conf_int(), rtol=1e-7)
    measured = study.published["measured"]["Regression on all rows"]
    np.testing.assert_allclose(measured, [oracle.rsquared, oracle.fvalue, oracle.f_pvalue], rtol=1e-7)


def test_grade_study_requires_standard_but_not_weather():
    days_without_weather = DAYS[["aqi", *air.POLLUTANTS]]
    study = studies.run("scg-bp", days_without_weather, runs=1)
    assert not study.tables
    assert any("weather file" in note for note in fastmeta.report.of(study).notes)
    days_without_weather.attrs = {}
    with pytest.raises(ValueError, match="no known standard"):
        studies.run("scg-bp", days_without_weather)


@pytest.mark.parametrize("name", MODEL_STUDIES)
def test_report_contains_tables_and_draws_figures(name):
    report = fastmeta.report.of(run_simulated_study(name))
    specific_tables = {"dbo-lssvm": {"tuned", "sweep_kernel"}}.get(name, {"hidden", "trainers"})
    assert {"published", "summary", "tests", "other_split", *specific_tables} <= json.loads(
        report.to_json()
    ).keys()
    for figure in report.figures:
        ax = canvas.get_or_create_axes()
        figure.draw(ax)
        assert ax.has_data(), figure.name


def test_optimizer_study_runs_equal_generations_and_evaluations():
    study = studies.run("optimizers", runs=3, random_state=0)
    evaluation_counts = study.benchmark.runs.groupby("method")["nfev"].max()
    assert (evaluation_counts["dbo"], evaluation_counts["ngo"]) == (30 * 501, 30 + 60 * 500)
    assert set(study.equal_cost.runs["nfev"]) == {30 * 501}
    gwo = study.published.loc["gwo"]
    assert gwo.loc["F5", "measured"] == pytest.approx(gwo.loc["F5", "published"], rel=0.1)
    assert gwo.loc["F1", "measured"] < 1e-20 < 1 < gwo.loc["F1", "shifted"]
    assert len(json.loads(fastmeta.report.of(study).to_json())["means"]) == 26
    with pytest.raises(ValueError, match="takes no days"):
        studies.run("optimizers", DAYS)


def test_ga_bp_study_selects_215_days_without_lagging_across_gaps(data_dir):
    days = air.read(
        data_dir / "xian_aqistudy_2013_2017_nohdr.csv",
        columns="site,date,aqi,-,level,pm25,pm10,so2,co,no2,o3,rank",
        weather=data_dir / "xian_weather_2014_2021.csv",
    )
    study = studies.run("ga-bp", days, runs=1, random_state=0)
    X = study.comparison.data.raw_X
    assert (study.comparable, X.shape) == (True, (212, 8))
    np.testing.assert_array_equal(X["aqi"], days["aqi"][X.index - pd.Timedelta(days=1)])
    assert study.published.loc[("Persistence", "accuracy"), "measured"] == pytest.approx(0.762, abs=0.001)
