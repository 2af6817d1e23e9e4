"""The result of a benchmark: its runs, and the tables and tests that follow from them."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import stats

from fastmeta._utils.array_types import Floats
from fastmeta.experiments.results.summaries import DisplayMixin
from fastmeta.experiments.statistics import significance
lazy from fastmeta.objectives.suites.problem import Problem

KEY_COLUMNS = ["function", "variant", "method"]
DEFAULT_POPULATION = 30
SIGNIFICANCE_LEVEL = 0.05
ORIGIN_BIAS_THRESHOLD = 10  # Kudela's threshold (2022) for the ratio of shifted to plain errors


def _rank_lexicographically(*keys: np.ndarray) -> Floats:
    """Ranks by the first of ``keys``, with ties broken by the following ones."""
    key_ranks = significance.compute_ranks(np.array(keys))
    return significance.compute_ranks(np.unique(key_ranks.T, axis=0, return_inverse=True)[1].ravel())


def _summarize_costs(costs: Floats) -> dict[str, Any]:
    if not len(costs):
        return dict.fromkeys(("best", "mean", "median", "worst", "std"), np.nan)
    # Squares of costs such as 1e-200 would underflow, and give a zero std.
    unit = max(np.abs(costs).max(), np.finfo(float).tiny)
    with np.errstate(invalid="ignore"):
        std = unit * (costs / unit).std(ddof=1) if len(costs) > 1 else np.nan
    statistics = {"best": costs.min(), "mean": costs.mean(), "median": np.median(costs)}
    return statistics | {"worst": costs.max(), "std": std}


class Benchmark(DisplayMixin):
    """What ``benchmark`` returns. ``methods`` are ranked, and the first is tested against the rest."""

    def __init__(
        self,
        outcomes: dict[tuple[str, str, str], dict[str, Any]],
        methods: list[str],
        minima: dict[tuple[str, str], float | None],
        seeds: list[int],
        settings: dict[str, Any],
        problems: Mapping[tuple[str, str], Problem] | None = None,
    ) -> None:
        self._outcomes, self._minima, self._seeds = outcomes, minima, seeds
        self.methods, self.settings = methods, settings
        # Only the built-in problems are kept, since a user's function may not be picklable.
        self.problems = dict(problems or {})
        self.variants = list(dict.fromkeys(variant for _, variant in minima))

    def _stack_outcomes(self, name: str) -> Floats:
        return np.array([outcome[name] for outcome in self._outcomes.values()])

    def _stack_ranked(self, function: str, variant: str, name: str) -> Floats:
        """An outcome of the ranked methods, (n_methods, n_runs)."""
        return np.array([self._outcomes[function, variant, method][name] for method in self.methods])

    def _compute_errors(self, function: str, variant: str) -> Floats:
        """The errors to rank, (n_methods, n_runs), clipped from below at the tolerance.

        Where the minimum is unknown, the lowest cost of any feasible run replaces it. An infeasible run's
        error is the tolerance, since its violation decides its rank.
        """
        costs = self._stack_ranked(function, variant, "fun")
        is_feasible = self._stack_ranked(function, variant, "constr_violation") == 0
        minimum = self._minima[function, variant]
        if minimum is None:
            finite = costs[np.isfinite(costs) & is_feasible]
            minimum = finite.min() if finite.size else 0.0
        return np.maximum(np.where(is_feasible, costs - minimum, -np.inf), self.settings["tolerance"])

    def _rank_methods(self, function: str, variant: str) -> Floats:
        """Ranks by the number of infeasible runs, then the mean violation, then the mean error."""
        violations = self._stack_ranked(function, variant, "constr_violation")
        mean_errors = self._compute_errors(function, variant).mean(axis=1)
        return _rank_lexicographically((violations > 0).sum(axis=1), violations.mean(axis=1), mean_errors)

    def _stack_ranks(self, variant: str) -> Floats:
        """One row a function and one column a method."""
        return np.array([self._rank_methods(name, variant) for name in self.list_functions(variant)])

    def list_functions(self, variant: str = "plain") -> list[str]:
        """The names of the functions that have ``variant``."""
        return [function for function, name in self._minima if name == variant]

    def is_design(self, function: str) -> bool:
        """Whether ``function`` has constraints or integer variables, so that its best point is reported."""
        return function in self.settings.get("design_problems", ())

    def count_iterations(self) -> float:
        """The generations of each run or, at equal evaluations, the evaluations over the population."""
        settings = self.settings
        if settings["generations"] is not None:
            return settings["generations"]
        return settings["max_evals"] / (settings["population"] or DEFAULT_POPULATION) - 1

    def compute_critical_difference(self, variant: str = "plain") -> float:
        """The gap in mean rank that Nemenyi's test finds significant at 5% (Demšar, 2006)."""
        function_count, method_count = self._stack_ranks(variant).shape
        quantile = stats.studentized_range.ppf(1 - SIGNIFICANCE_LEVEL, method_count, np.inf)
        return float(quantile * np.sqrt(method_count * (method_count + 1) / (12 * function_count)))

    @cached_property
    def runs(self) -> pd.DataFrame:
        """One row a run: ``fun``, its ``error`` above the known minimum, ``nfev`` and the violation."""
        count, costs = len(self._seeds), self._stack_outcomes("fun")
        minima = np.array([self._minima[key[:2]] for key in self._outcomes], dtype=float)
        labels = {
            name: np.repeat([key[i] for key in self._outcomes], count) for i, name in enumerate(KEY_COLUMNS)
        }
        return pd.DataFrame(
            labels
            | {"run": np.tile(np.arange(count), len(costs)), "seed": np.tile(self._seeds, len(costs))}
            | {"fun": costs.ravel(), "error": (costs - minima[:, None]).ravel()}
            | {name: self._stack_outcomes(name).ravel() for name in ("nfev", "constr_violation")}
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The feasible runs' final costs by function, variant and method, and the ``rank`` of their mean.

        ``feasible`` is the fraction of the runs that ended at a feasible point.
        """
        ranks = {
            (*key, method): rank
            for key in self._minima
            for method, rank in zip(self.methods, self._rank_methods(*key), strict=True)
        }
        rows = []
        for key, outcome in self._outcomes.items():
            is_feasible = outcome["constr_violation"] == 0
            rows.append(
                _summarize_costs(outcome["fun"][is_feasible])
                | {
                    "nfev": outcome["nfev"].mean(),
                    "rank": ranks.get(key, np.nan),
                    "feasible": is_feasible.mean(),
                }
            )
        return pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(list(self._outcomes), names=KEY_COLUMNS))

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each method's mean rank over the functions, by variant.

        ``origin_bias`` is the geometric mean of its shifted error over its plain error.
        """
        columns = {variant: self._stack_ranks(variant).mean(axis=0) for variant in self.variants}
        paired_functions = [
            name for name, variant in self._minima if variant == "shifted" and (name, "plain") in self._minima
        ]
        if paired_functions:
            with np.errstate(all="ignore"):
                logs = [
                    np.log(
                        self._compute_errors(f, "shifted").mean(1) / self._compute_errors(f, "plain").mean(1)
                    )
                    for f in paired_functions
                ]
            columns["origin_bias"] = np.exp(pd.DataFrame(logs).mean().to_numpy())
        return pd.DataFrame(columns, index=pd.Index(self.methods, name="method"))

    @cached_property
    def tests(self) -> pd.DataFrame:
        """Wilcoxon's rank-sum test of the first method against each other one, on each function and variant.

        ``p_holm`` is corrected for the number of rivals. ``verdict`` says how the first method did.
        """
        rows = []
        for key in self._minima:
            violations, errors = self._stack_ranked(*key, "constr_violation"), self._compute_errors(*key)
            first, *others = _rank_lexicographically(violations.ravel(), errors.ravel()).reshape(errors.shape)
            p_values = [significance.run_wilcoxon_test(first, other, paired=False) for other in others]
            for rival, other, p, corrected in zip(
                self.methods[1:], others, p_values, significance.adjust_holm(p_values), strict=True
            ):
                first_rank_sum, other_rank_sum = (
                    significance.compute_ranks(np.concatenate([first, other])).reshape(2, -1).sum(axis=1)
                )
                verdict = (
                    "level"
                    if corrected >= SIGNIFICANCE_LEVEL
                    else "better"
                    if first_rank_sum < other_rank_sum
                    else "worse"
                )
                rows.append((*key, self.methods[0], rival, p, corrected, verdict))
        return pd.DataFrame(rows, columns=[*KEY_COLUMNS, "rival", "p_value", "p_holm", "verdict"])

    @cached_property
    def friedman(self) -> pd.DataFrame:
        """Friedman's test, for each variant, of whether the methods' ranks differ over the functions."""
        tests = [significance.run_friedman_test(self._stack_ranks(variant)) for variant in self.variants]
        return pd.DataFrame(tests, index=pd.Index(self.variants, name="variant"))

    def _get_outcomes(self, function: str, variant: str) -> dict[str, dict[str, Any]]:
        if (function, variant) not in self._minima:
            raise ValueError(
                f"(function, variant) must be one of {list(self._minima)}; got {(function, variant)!r}."
            )
        return {key[2]: outcome for key, outcome in self._outcomes.items() if key[:2] == (function, variant)}

    def curves(self, function: str, variant: str = "plain", errors: bool = False) -> dict[str, pd.DataFrame]:
        """Each method's best cost so far, or its error: one row a run, one column a count of evaluations."""
        outcomes = self._get_outcomes(function, variant)
        offset = (errors and self._minima[function, variant]) or 0.0
        return {
            method: pd.DataFrame(outcome["curves"] - offset, columns=outcome["evaluations"])
            for method, outcome in outcomes.items()
        }

    def solutions(self, function: str, variant: str = "plain") -> dict[str, Floats]:
        """Each method's best points, one row a run."""
        return {method: outcome["x"] for method, outcome in self._get_outcomes(function, variant).items()}

    def get_best_designs(self, function: str, variant: str = "plain") -> pd.DataFrame:
        """Each method's best run, one row a method: its variables, ``cost`` and ``constr_violation``."""
        rows = {}
        for method, outcome in self._get_outcomes(function, variant).items():
            run = np.lexsort((outcome["fun"], outcome["constr_violation"]))[0]
            rows[method] = [*outcome["x"][run], outcome["fun"][run], outcome["constr_violation"][run]]
        problem, dim = self.problems.get((function, variant)), outcome["x"].shape[1]
        names = problem.variable_names if problem else [f"x{index + 1}" for index in range(dim)]
        columns = [*names, "cost", "constr_violation"]
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("method")

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        settings, notes = self.settings, []
        if settings["max_evals"]:
            notes.append(
                f"{settings['runs']} runs of {settings['max_evals']:,} evaluations for every method."
            )
        else:
            evaluation_counts = self._stack_outcomes("nfev")
            notes.append(
                f"{settings['runs']} runs of {settings['generations']:,} generations for every method, which "
                f"took from {evaluation_counts.min():,} to {evaluation_counts.max():,} evaluations."
            )
        if "origin_bias" in self.ranks and len(
            biased := self.ranks.index[self.ranks["origin_bias"] > ORIGIN_BIAS_THRESHOLD]
        ):
            notes.append(
                f"Errors grow more than {ORIGIN_BIAS_THRESHOLD} times when the optimum is moved "
                f"for {', '.join(biased)}: judge those by the shifted results."
            )
        if infeasible_count := int((self._stack_outcomes("constr_violation") > 0).sum()):
            notes.append(
                f"{infeasible_count:,} runs found no feasible point. They rank below all feasible runs, and "
                "the statistics of costs leave them out."
            )
        return notes

    def _build_overview(self) -> pd.DataFrame:
        """Mean costs, with the variants side by side."""
        means = self.summary["mean"]
        order = means.index.droplevel("variant").unique()
        return means.unstack("variant").reindex(index=order, columns=self.variants)
