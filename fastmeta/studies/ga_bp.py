"""GA-BP for the next day's AQI in Xi'an's heating season (Yang Yun and Yang Yi, 2016)."""

from typing import Any

from fastmeta import air
from fastmeta.models.network.bp import BP
from fastmeta.models.network.hybrids import GABP
from fastmeta.studies.paper import Paper
from fastmeta.studies.protocol import MATLAB_NETWORK_SETTINGS, StudyProtocol
from fastmeta.studies.results import ModelStudy
from fastmeta.studies.sample import Sample

DEFAULT_RUNS = 10
PAPER = Paper(
    name="ga-bp",
    model="GA-BP",
    city=("Xi'an", "西安"),
    periods=(("2014-01-28", "2014-03-17"), ("2014-11-13", "2015-03-17"), ("2015-11-13", "2015-12-23")),
    published_values={("BP", "accuracy"): 0.71703, ("GA-BP", "accuracy"): 0.85703, ("GA-BP", "hidden"): 9},
    models_by_cost={"Sum of absolute errors": ("GA-BP",)},
    notes=(
        "Published: an 8-9-1 net, scaling to [-1, 1], a 7:3 split; logsig and traingdx for BP; 10 "
        "candidates for 50 generations, crossover 0.4, mutation 0.2 and 200 epochs for GA-BP, whose fitness "
        "trains the net.",
        "From the circulated MATLAB code with the same settings: GA-BP's tansig and trainlm, genes within "
        "±3, 20 epochs in each fitness, a goal of 1e-5 and random validation rows. Ours: their share of "
        "15%, and 1,000 epochs with no validation rows for BP.",
        "The study chose its 9 hidden units by test MAPE, which lets the test rows in. Here validation rows "
        "choose; if they prefer another size, GA-BP is also run with that one.",
    ),
)


def run_study(sample: Sample, options: dict[str, Any]) -> ModelStudy:
    wind_column = "wind_level"
    if not sample.has_column(wind_column) and sample.has_column("wind_speed"):
        wind_column = "wind_speed"
        sample.notes.append("Wind speed stands in for the study's wind level.")
    inputs = sample.select_inputs([*air.POLLUTANTS, wind_column, "aqi"])
    protocol = StudyProtocol(sample, air.tasks.next_day(sample.days, "aqi", inputs), options)
    network_settings: dict[str, Any] = MATLAB_NETWORK_SETTINGS | {"hidden": 9}
    # The study names no validation rows for BP, and they would stop traingdx at its first overshoot.
    plain_network = BP(**network_settings, search=None).set_params(
        activation="logsig", trainer="gdx", validation_fraction=0.0
    )
    genetic_network = GABP(
        **network_settings | {"epochs": 200, "inner_epochs": 20, "goal": 1e-5},
        population=10,
        generations=50,
        crossover=0.4,
        mutation=0.2,
        bound=3.0,
        fitness="absolute",
    )

    protocol.choose_hidden(plain_network, "mape")
    protocol.compare_models({"BP": plain_network, "GA-BP": genetic_network})
    protocol.compare_trainers(plain_network)
    protocol.run_sweep("population", genetic_network, {"population": (5, 10, 20)})
    protocol.run_sweep("rates", genetic_network, {"crossover": (0.2, 0.4, 0.8), "mutation": (0.1, 0.2)})
    return protocol.build_result()
