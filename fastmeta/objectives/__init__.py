"""Objectives to minimize: each has ``bounds``, takes one candidate a row and returns one cost a row."""

lazy from fastmeta.objectives.base import Objective
lazy from fastmeta.objectives.lssvm_error import lssvm
lazy from fastmeta.objectives.network_error import network
lazy from fastmeta.objectives.suites.cec import cec2017, cec2022
lazy from fastmeta.objectives.suites.classic import classic
lazy from fastmeta.objectives.suites.engineering import engineering

__all__ = ["Objective", "cec2017", "cec2022", "classic", "engineering", "lssvm", "network"]
