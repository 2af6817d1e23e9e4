"""The built-in initializers and operators by name, with their settings."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from fastmeta._utils.validation import check_choice, check_real
from fastmeta.kernels.operators import quantiles, sampling
from fastmeta.optimizers.base import Initializer, Operator
from fastmeta.optimizers.strategies import operators


class Setting(NamedTuple):
    """A real setting. A ``default`` of None stands for a schedule, and reaches the kernel as NaN."""

    default: float | None
    minimum: float
    maximum: float = math.inf


class InitializerSpec(NamedTuple):
    kernel: Callable[..., None]
    settings: Mapping[str, Setting] = {}
    map_kind: int | None = None
    compute_parameters: Callable[[int, int], Any] | None = None  # from (population, dim)


class OperatorSpec(NamedTuple):
    kernel: Callable[..., None]
    settings: Mapping[str, Setting] = {}
    targets: tuple[str, ...] = ("all", "best")  # the first is the default
    compute_extra_parameters: Callable[[dict[str, Any]], Any] = lambda settings: ()
    min_population: int = 1


INITIALIZERS = {
    "tent": InitializerSpec(sampling.sample_chaotic_map, {"alpha": Setting(0.7, 0.01, 0.99)}, sampling.TENT),
    "logistic": InitializerSpec(
        sampling.sample_chaotic_map, {"mu": Setting(4.0, 3.57, 4)}, sampling.LOGISTIC
    ),
    "circle": InitializerSpec(
        sampling.sample_chaotic_map, {"a": Setting(0.5, 0, 100), "b": Setting(0.2, 0, 1)}, sampling.CIRCLE
    ),
    "good_point_set": InitializerSpec(
        sampling.sample_good_points, compute_parameters=sampling.compute_good_point
    ),
    "sobol": InitializerSpec(sampling.sample_sobol, compute_parameters=sampling.compute_sobol_integers),
    "latin_hypercube": InitializerSpec(sampling.sample_latin_hypercube),
}
# The initializer "opposition" follows any of those.
INITIAL_OPPOSITION = Operator(operators.apply_opposition, is_initial=True)

_UNIT_SCALE = Setting(1.0, 0)
OPERATORS = {
    "levy": OperatorSpec(
        operators.apply_levy_flight,
        {"beta": Setting(1.5, 0.3, 1.99), "scale": Setting(0.01, 0)},
        compute_extra_parameters=lambda settings: np.append(
            settings["target"] == "best", quantiles.compute_levy_table(settings["beta"])
        ),
    ),
    "opposition": OperatorSpec(operators.apply_opposition),
    "lens_opposition": OperatorSpec(
        operators.apply_lens_opposition, {"k": Setting(None, 1e-6)}, ("best", "all")
    ),
    "cauchy": OperatorSpec(
        operators.apply_mutation,
        {"scale": _UNIT_SCALE},
        ("best", "all"),
        lambda _: quantiles.CAUCHY_TABLE,
    ),
    "gaussian": OperatorSpec(
        operators.apply_mutation,
        {"scale": _UNIT_SCALE},
        compute_extra_parameters=lambda _: quantiles.NORMAL_TABLE,
    ),
    "student_t": OperatorSpec(
        operators.apply_student_t_mutation,
        {"scale": _UNIT_SCALE, "df": Setting(None, 0.5, 1e9)},
        compute_extra_parameters=lambda _: quantiles.NORMAL_TABLE,
    ),
    "spiral": OperatorSpec(operators.apply_spiral, {"b": Setting(1.0, -100, 100)}, ("all",)),
    "sine_cosine": OperatorSpec(
        operators.apply_sine_cosine,
        {"a": Setting(2.0, 0)},
        compute_extra_parameters=lambda _: quantiles.ARCSINE_TABLE,
    ),
    "golden_sine": OperatorSpec(operators.apply_golden_sine),
    "adaptive_weight": OperatorSpec(
        operators.apply_adaptive_weight,
        {"start": Setting(0.9, 0), "end": Setting(0.4, 0), "power": Setting(1.0, 0)},
        ("all",),
    ),
    "differential": OperatorSpec(
        operators.apply_differential_mutation,
        {"weight": Setting(0.5, 0, 2), "crossover": Setting(0.9, 0, 1)},
        min_population=3,
    ),
}
SELECTION_SETTINGS = ("probability", "target", "greedy")  # of every operator


def _check_settings(
    name: str, declared: Mapping[str, Setting], given: Mapping[str, Any], other_names: tuple[str, ...] = ()
) -> dict[str, float]:
    """The value of each declared setting, in order."""
    known_names = [*declared, *other_names]
    if unknown := [key for key in given if key not in known_names]:
        listing = f"Its settings are {', '.join(known_names)}." if known_names else "It has no settings."
        raise ValueError(f"{name} has no setting {unknown[0]!r}. {listing}")
    values = {}
    for key, setting in declared.items():
        value = given.get(key, setting.default)
        is_scheduled = value is None and setting.default is None
        values[key] = math.nan if is_scheduled else check_real(f"{name}.{key}", value, *setting[1:])
    return values


def parse_selection(name: str, given: Mapping[str, Any], targets: tuple[str, ...]) -> dict[str, Any]:
    """The fields of an ``Operator`` for the SELECTION_SETTINGS in ``given``."""
    if (is_greedy := given.get("greedy", True)) not in (False, True):
        raise ValueError(f"{name}.greedy must be True or False; got {is_greedy!r}.")
    return {
        "probability": check_real(f"{name}.probability", given.get("probability", 1), 0, 1),
        "targets_best": check_choice(f"{name}.target", given.get("target", targets[0]), targets) == "best",
        "is_greedy": bool(is_greedy),
    }


def create_initializer(name: str, given: Mapping[str, Any]) -> Initializer | Operator:
    """The built-in initializer ``name`` with the ``given`` settings. Opposition is an initial operator."""
    if name == "opposition":
        _check_settings("The initializer opposition", {}, given)
        return INITIAL_OPPOSITION
    spec = INITIALIZERS[name]
    values = _check_settings(name, spec.settings, given).values()
    return Initializer(spec.kernel, spec.compute_parameters or (spec.map_kind or 0, *values))


def create_operator(name: str, given: Mapping[str, Any]) -> Operator:
    """The built-in operator ``name`` with the ``given`` settings."""
    spec = OPERATORS[name]
    values = _check_settings(name, spec.settings, given, SELECTION_SETTINGS)
    selection = parse_selection(name, given, spec.targets)
    extra = spec.compute_extra_parameters(values | {"target": given.get("target", spec.targets[0])})
    reads_population = spec.min_population > 1 or (selection["targets_best"] and name == "levy")
    return Operator(
        spec.kernel, np.append(list(values.values()), extra), reads_population=reads_population, **selection
    )
