"""A hybrid genetic and ant-colony BP network for Xi'an's AQI."""

from typing import Any

from fastmeta import air
from fastmeta.models.network.bp import BP
from fastmeta.models.network.hybrids import ACOBP, GAACOBP, GABP
from fastmeta.studies.paper import Paper
from fastmeta.studies.protocol import MATLAB_NETWORK_SETTINGS, StudyProtocol
from fastmeta.studies.results import ModelStudy
from fastmeta.studies.sample import Sample

DEFAULT_RUNS = 10
PAPER = Paper(
    name="ga-aco-bp",
    model="GA-ACO-BP",
    city=("Xi'an", "西安"),
    periods=(("2021-01-01", "2022-05-31"),),
    published_values={
        ("GA-ACO-BP", "mae"): 2.3759,
        ("GA-ACO-BP", "mse"): 12.0764,
        ("GA-ACO-BP", "mape"): 0.0238,
        ("GA-ACO-BP", "ec"): 0.9858,
        ("GA-ACO-BP", "hidden"): 10,
    },
    models_by_cost={"Sum of squared errors": ("ACO-BP", "GA-ACO-BP"), "Sum of absolute errors": ("GA-BP",)},
    notes=(
        "Published: a 6-10-1 net, scaling to [0, 1], a 7:3 split, means of 10 runs, evaporation of 0.2 to "
        "0.5.",
        "Ours, since the study's are unstated or lost: inputs from the same day, trainlm stopped by 15% of "
        "the training rows, 20 candidates for 100 generations within ±1, crossover 0.4, mutation 0.2, "
        "evaporation 0.3.",
        "The study does not say which rows set the scaling or chose the hidden size. Here no test row does.",
    ),
)


def run_study(sample: Sample, options: dict[str, Any]) -> ModelStudy:
    protocol = StudyProtocol(
        sample, air.tasks.same_day(sample.days, "aqi", sample.select_inputs(air.POLLUTANTS)), options
    )
    network_settings: dict[str, Any] = MATLAB_NETWORK_SETTINGS | {"hidden": 10, "scaling": "unit"}
    search_settings: dict[str, Any] = network_settings | {"population": 20, "generations": 100, "bound": 1.0}
    ga_settings: dict[str, Any] = {"crossover": 0.4, "mutation": 0.2}
    aco_settings: dict[str, Any] = {"set_size": 20, "evaporation": 0.3, "fitness": "squared"}
    plain_network, hybrid_network = (
        BP(**network_settings, search=None),
        GAACOBP(**search_settings, **ga_settings, **aco_settings),
    )

    protocol.choose_hidden(plain_network, "mape")
    protocol.compare_models(
        {
            "BP": plain_network,
            "GA-BP": GABP(**search_settings, **ga_settings, fitness="absolute"),
            "ACO-BP": ACOBP(**search_settings, **aco_settings),
            "GA-ACO-BP": hybrid_network,
        }
    )
    protocol.compare_trainers(plain_network)
    protocol.run_sweep(
        "colony", hybrid_network, {"evaporation": (0.2, 0.3, 0.4, 0.5), "population": (10, 20, 40)}
    )
    protocol.run_sweep("rates", hybrid_network, {"crossover": (0.2, 0.4, 0.8), "mutation": (0.1, 0.2, 0.4)})
    return protocol.build_result()
