"""The published protocols: ``studies.run("ga-bp", air.read("city.csv"))``."""

lazy from fastmeta.studies.registry import NAMES, run
lazy from fastmeta.studies.results import ModelStudy, OptimizerStudy

__all__ = ["NAMES", "ModelStudy", "OptimizerStudy", "run"]
