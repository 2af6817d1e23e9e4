import json

import pytest

from fastmeta import air
from fastmeta.cli import main


@pytest.fixture
def run_study(capsys):
    def run_command(*arguments):
        status = main(["study", "--json", "--runs", "1", *map(str, arguments)])
        captured = capsys.readouterr()
        assert status == 0, captured.err
        return json.loads(captured.out)

    return run_command


def test_default_writes_report_for_simulated_city(capsys, tmp_path):
    assert main(["study", "SCGBP", "--runs", "2", "--end", "2021-03-31", "--out", str(tmp_path)]) == 0
    stdout = capsys.readouterr().out
    assert all(
        text in stdout for text in ("simulated", "(not comparable)", "0.96713", "Persistence", "trainlm")
    )
    assert {"published", "hidden", "trainers", "regression"} <= {
        path.stem for path in tmp_path.glob("tables/*.tex")
    }
    assert {"training_SCG-BP", "daily_errors", "hidden"} <= {
        path.stem for path in tmp_path.glob("figures/*.pdf")
    }


def test_start_option_overrides_study_dates(run_study, tmp_path):
    days = air.simulated_city(760)
    days.shift(-2567, freq="D").to_csv(path := tmp_path / "city.csv")  # from 2013-12-22
    default_settings, explicit_settings = (
        run_study("scg-bp", path)["settings"],
        run_study("scg-bp", path, "--start", "2013-12-25")["settings"],
    )
    assert (default_settings["first_day"], default_settings["last_day"], default_settings["own_dates"]) == (
        "2014-01-02",
        "2015-12-31",
        True,
    )
    assert (
        explicit_settings["first_day"],
        explicit_settings["last_day"],
        explicit_settings["own_dates"],
    ) == (
        "2013-12-26",
        "2016-01-20",
        False,
    )


def test_resumed_study_matches_fresh_run(run_study, tmp_path):
    arguments = ["scg-bp", "--end", "2021-03-31"]
    first, resumed = (run_study(*arguments, "--resume", tmp_path) for _ in range(2))
    assert resumed["trainers"] == first["trainers"]  # even the times, so nothing was fitted again
    assert resumed["published"] == run_study(*arguments, "--jobs", 1)["published"]
    assert resumed["published"] != run_study(*arguments, "--seed", 1, "--resume", tmp_path)["published"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["city.csv"], "expected one of ga-aco-bp"),
        (["optimizers", "city.csv"], "give no FILE"),
        (["ga-bp", "--dates", "published"], "2014-01-28 to 2014-03-17"),
        (["dbo-lssvm", "--end", "2021-01-05"], "Too few rows"),
    ],
)
def test_invalid_argument_prints_one_error(arguments, message, capsys):
    assert main(["study", *arguments]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "file", "option", "row_count"),
    [
        (
            "ga-aco-bp",
            "xian_tqhb_2013_2022.csv",
            "--columns=-,date,level,aqi,rank,pm25,pm10,so2,no2,co,o3",
            455,
        ),
        ("dbo-lssvm", "chengdu_official_2014_2022.csv", "--dates=auto", 386),
        ("scg-bp", "xian_official_2013_2017.csv", "--weather={}/xian_weather_2014_2021.csv", 727),
    ],
)
def test_studies_select_their_dates_from_real_files(run_study, data_dir, name, file, option, row_count):
    result = run_study(name, data_dir / file, option.format(data_dir))
    assert result["settings"]["train_rows"] + result["settings"]["test_rows"] == row_count
    assert result["settings"]["own_dates"]
    assert all(row["measured"] is not None for row in result["published"])
