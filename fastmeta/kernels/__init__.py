"""Compiled arithmetic over flat arrays. These kernels check shapes and work in your ``@njit`` code."""

lazy from fastmeta.kernels.lssvm.exact import lssvm_solve
lazy from fastmeta.kernels.lssvm.kernel_functions import LINEAR, POLY, RBF, Similarity, lssvm_predict
lazy from fastmeta.kernels.network.activations import LOGSIG, RELU, TANSIG
lazy from fastmeta.kernels.network.forward import Net, forward, population_error, weight_count
lazy from fastmeta.kernels.network.gradients import backprop, jacobian
lazy from fastmeta.kernels.network.initialization import nguyen_widrow
lazy from fastmeta.kernels.operators.dbo import breed, forage, roll, steal
lazy from fastmeta.kernels.operators.genetic import (
    arithmetic_crossover,
    fitness,
    nonuniform_mutation,
    roulette,
)
lazy from fastmeta.kernels.operators.pheromone import candidate_sets, pick_values, update_pheromone
lazy from fastmeta.kernels.random import fill_normal, fill_uniform, new_state, normal, uniform
lazy from fastmeta.kernels.table import pack
lazy from fastmeta.kernels.trainers.loop import trainer

__all__ = [
    "LINEAR",
    "LOGSIG",
    "POLY",
    "RBF",
    "RELU",
    "TANSIG",
    "Net",
    "Similarity",
    "arithmetic_crossover",
    "backprop",
    "breed",
    "candidate_sets",
    "fill_normal",
    "fill_uniform",
    "fitness",
    "forage",
    "forward",
    "jacobian",
    "lssvm_predict",
    "lssvm_solve",
    "new_state",
    "nguyen_widrow",
    "nonuniform_mutation",
    "normal",
    "pack",
    "pick_values",
    "population_error",
    "roll",
    "roulette",
    "steal",
    "trainer",
    "uniform",
    "update_pheromone",
    "weight_count",
]
