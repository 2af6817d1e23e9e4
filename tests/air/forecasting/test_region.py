"""Forecasts with neighbours, in a simulated region."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import fastmeta
from fastmeta import air
from fastmeta.cli import main

OPTIONS = {"days": 1, "regressor": Ridge(), "random_state": 0}
NUMERIC_COLUMNS = ["aqi", "lower", "upper", "p_polluted"]


@pytest.fixture(scope="module")
def neighbors(city):
    """The air of "upwind" reaches the city a day later, with noise. The others are independent of it."""
    noise = np.random.default_rng(0).lognormal(0, 0.1, (len(city), 1))
    others = {f"far {seed}": air.simulated_city(460, random_state=seed)[list(city)] for seed in (2, 3)}
    return {"upwind": city.shift(-1) * noise} | others


@pytest.fixture(scope="module")
def regional(city, neighbors):
    return air.Forecaster(**OPTIONS).fit(city[:322], neighbors=neighbors)


def run_backtest(history, neighbors):
    return air.backtest(history, neighbors=neighbors, refit_every=None, **OPTIONS)


def compute_error_ratio(result):
    errors = result.forecasts[["aqi", "alone"]].sub(result.forecasts["actual"], axis=0).abs().mean()
    return errors["aqi"] / errors["alone"]


def test_upwind_neighbor_lowers_the_error_and_is_named(city, neighbors, regional):
    result = run_backtest(city, neighbors)
    assert compute_error_ratio(result) < 0.6
    alone = run_backtest(city, False)
    assert result.forecasts["alone"].equals(alone.forecasts["aqi"])
    scores, alone_scores = (backtest.summary.loc[(1, "Forecaster")] for backtest in (result, alone))
    assert scores["coverage"] > 0.76 and scores["width"] < 0.65 * alone_scores["width"]
    assert regional.neighbor_importance_["upwind"] > 0.9 * regional.neighbor_importance_.sum()
    forecast = regional.predict(city[:400], neighbors=neighbors)
    assert "above all upwind." in forecast.attrs["notes"][-1]
    np.testing.assert_allclose(
        result.forecasts.set_index("date").loc[forecast.index, NUMERIC_COLUMNS], forecast[NUMERIC_COLUMNS]
    )


def test_irrelevant_neighbors_do_no_harm(city):
    rng = np.random.default_rng(0)
    noise = {
        f"noise {index}": city.sample(frac=1, random_state=rng).set_axis(city.index) for index in range(6)
    }
    assert compute_error_ratio(run_backtest(city, noise)) < 1.01


def test_late_or_absent_neighbors_give_the_forecast_alone(city, neighbors, regional):
    expected = air.Forecaster(**OPTIONS).fit(city[:322]).predict(city[:400])
    late = {name: history[:399] for name, history in neighbors.items()}
    for given in (None, {}, late, {"upwind": city[:0], "far 2": None, "unknown": city}):
        forecast = regional.predict(city[:400], neighbors=given)
        assert_frame_equal(forecast, expected, check_exact=True)
        assert "left out: upwind" in forecast.attrs["notes"][-1]


def test_site_is_not_its_own_neighbor(city):
    assert air.Forecaster(**OPTIONS).fit(city[:100], neighbors={"itself": city}).neighbor_importance_.empty


def test_nothing_after_the_day_of_issue_moves_a_forecast(city_with_weather, neighbors):
    """The later days repeat the last one, which the screening could take for the start of a stuck run."""
    tables = {"city": city_with_weather[:200]} | {
        name: history[:200].copy() for name, history in neighbors.items()
    }
    tables["upwind"].iloc[169] = tables["upwind"].iloc[168]
    changed = {name: table[:170].reindex(table.index).ffill() for name, table in tables.items()}
    backtests, forecasts = [], []
    for others in (tables, changed):
        history = others.pop("city")
        result = air.backtest(history, neighbors=others, refit_every=25, **OPTIONS).forecasts
        backtests.append(result[result["issued"] < history.index[170]].drop(columns="actual"))
        forecaster = air.Forecaster(**OPTIONS).fit(history[:170], neighbors=others)
        forecasts.append(forecaster.predict(history[:170], neighbors=others))
    assert_frame_equal(*backtests, check_exact=True)
    assert_frame_equal(*forecasts, check_exact=True)


def test_regional_forecaster_survives_a_model_file(city, weather, neighbors, tmp_path):
    forecaster = air.Forecaster(1, random_state=0).fit(city[:150], weather, neighbors=neighbors)
    fastmeta.save(forecaster, tmp_path / "model")
    copies = forecaster, fastmeta.load(tmp_path / "model")
    assert_frame_equal(
        *(copy.predict(city[:160], weather, neighbors=neighbors) for copy in copies), check_exact=True
    )


def test_invalid_neighbors_are_reported(city, regional):
    with pytest.raises(ValueError, match="neighbors must be a dict"):
        regional.predict(city, neighbors=[city])
    with pytest.warns(UserWarning, match="upwind is left out: history needs a column aqi"):
        regional.predict(city, neighbors={"upwind": city.add_prefix("x")})


def test_command_uses_the_other_sites_by_default(city, neighbors, tmp_path, capsys):
    sites = {"home": city[:120], "upwind": neighbors["upwind"][:120]}
    pd.concat(sites, names=["city"]).to_csv(path := tmp_path / "sites.csv")
    results = []
    for arguments in ([], ["--site", "home"], ["--site", "home", "--no-neighbors"]):
        assert main(["forecast", str(path), "--days", "1", "--json", *arguments]) == 0
        results.append(json.loads(capsys.readouterr().out))
    widths = [result["forecast"][0]["upper"] - result["forecast"][0]["lower"] for result in results]
    assert widths[0] == widths[1] < widths[2]
    assert any("above all upwind" in note for note in results[0]["notes"])
