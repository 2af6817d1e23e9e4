"""The public kernels, wrapped for users' compiled code. The package itself calls the unwrapped ones."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

from fastmeta._numba.export import export_kernel
from fastmeta.kernels import random, table
from fastmeta.kernels.lssvm import exact, kernel_functions
from fastmeta.kernels.network import forward as forward_pass
from fastmeta.kernels.network import gradients, initialization
from fastmeta.kernels.operators import dbo, genetic, pheromone
from fastmeta.kernels.trainers import loop


def _export[Function: Callable[..., Any]](function: Function) -> Function:
    return export_kernel(function, __name__, (pkgutil.resolve_name, (f"{__name__}:{function.__name__}",)))


arithmetic_crossover = _export(genetic.arithmetic_crossover)
backprop = _export(gradients.backprop)
breed = _export(dbo.breed)
candidate_sets = _export(pheromone.candidate_sets)
fill_normal = _export(random.fill_normal)
fill_uniform = _export(random.fill_uniform)
fitness = _export(genetic.fitness)
forage = _export(dbo.forage)
forward = _export(forward_pass.forward)
jacobian = _export(gradients.jacobian)
lssvm_predict = _export(kernel_functions.lssvm_predict)
lssvm_solve = _export(exact.lssvm_solve)
new_state = _export(random.new_state)
nguyen_widrow = _export(initialization.nguyen_widrow)
nonuniform_mutation = _export(genetic.nonuniform_mutation)
normal = _export(random.normal)
pack = _export(table.pack)
pick_values = _export(pheromone.pick_values)
population_error = _export(forward_pass.population_error)
roll = _export(dbo.roll)
roulette = _export(genetic.roulette)
steal = _export(dbo.steal)
uniform = _export(random.uniform)
update_pheromone = _export(pheromone.update_pheromone)
weight_count = _export(forward_pass.weight_count)


@functools.cache
@functools.wraps(loop.trainer, assigned=("__doc__",), updated=())
def trainer(name: str) -> Any:
    return export_kernel(loop.trainer(name), __name__, (trainer, (name,)))
