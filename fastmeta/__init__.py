"""Networks and LSSVM tuned by metaheuristics, on Numba kernels."""

lazy from fastmeta import air, kernels, objectives, report, studies
lazy from fastmeta.experiments.benchmark import benchmark
lazy from fastmeta.experiments.compare import compare
lazy from fastmeta.experiments.hidden_size import choose_hidden, hidden_sizes
lazy from fastmeta.experiments.statistics.metrics import postreg, scores
lazy from fastmeta.experiments.sweep import sweep
lazy from fastmeta.forecasting.series import SeriesForecaster
lazy from fastmeta.models.auto.classifier import AutoClassifier
lazy from fastmeta.models.auto.regressor import AutoRegressor
lazy from fastmeta.models.elm import ELM, ELMClassifier
lazy from fastmeta.models.linear.mlr import MLR
lazy from fastmeta.models.lssvm.classifier import LSSVMClassifier
lazy from fastmeta.models.lssvm.estimator import DBOLSSVM, GWOLSSVM, LSSVM
lazy from fastmeta.models.lssvm.kelm import KELM, KELMClassifier
lazy from fastmeta.models.network.bp import BP
lazy from fastmeta.models.network.classifier import BPClassifier
lazy from fastmeta.models.network.hybrids import ACOBP, GAACOBP, GABP
lazy from fastmeta.models.network.scgbp import SCGBP
lazy from fastmeta.models.persistence.files import load, save
lazy from fastmeta.models.preprocessing import MapMinMax, PrePCA, PreStd
lazy from fastmeta.models.search_cv import SearchCV
lazy from fastmeta.models.tuning.feature_selection import FeatureSearchCV
lazy from fastmeta.optimizers import (
    ACO,
    ACOR,
    CMAES,
    DBO,
    DE,
    GA,
    GAACO,
    GWO,
    JSO,
    LSHADE,
    LSRTDE,
    NGO,
    PSO,
    SSA,
    WOA,
    AutoOptimizer,
    RandomSearch,
)
lazy from fastmeta.optimizers.compiled_algorithm import CompiledAlgorithm
lazy from fastmeta.optimizers.variant import Variant, build_ablation
lazy from fastmeta.search.ask_tell import Search
lazy from fastmeta.search.compiled_search import CompiledSearch
lazy from fastmeta.search.minimize import minimize

__version__ = "0.3.0"

__all__ = [
    "ACO",
    "ACOBP",
    "ACOR",
    "BP",
    "CMAES",
    "DBO",
    "DBOLSSVM",
    "DE",
    "ELM",
    "GA",
    "GAACO",
    "GAACOBP",
    "GABP",
    "GWO",
    "GWOLSSVM",
    "JSO",
    "KELM",
    "LSHADE",
    "LSRTDE",
    "LSSVM",
    "MLR",
    "NGO",
    "PSO",
    "SCGBP",
    "SSA",
    "WOA",
    "AutoClassifier",
    "AutoOptimizer",
    "AutoRegressor",
    "BPClassifier",
    "CompiledAlgorithm",
    "CompiledSearch",
    "ELMClassifier",
    "FeatureSearchCV",
    "KELMClassifier",
    "LSSVMClassifier",
    "MapMinMax",
    "PrePCA",
    "PreStd",
    "RandomSearch",
    "Search",
    "SearchCV",
    "SeriesForecaster",
    "Variant",
    "air",
    "benchmark",
    "build_ablation",
    "choose_hidden",
    "compare",
    "hidden_sizes",
    "kernels",
    "load",
    "minimize",
    "objectives",
    "postreg",
    "report",
    "save",
    "scores",
    "studies",
    "sweep",
]
