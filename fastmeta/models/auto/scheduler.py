"""The order in which members are fitted, on which rows and threads, within the time limit.

Every member is first fitted to at most MAX_SCORED_ROWS rows, and the stack is fitted to their scores on those
rows. On a taller table, the members that matter are then fitted again to all the rows.
"""

import functools
import itertools
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmeta._utils.array_types import Floats, Ints
from fastmeta._utils.deadline import call_with_deadline
from fastmeta._utils.thread_pool import ThreadPool
from fastmeta.kernels.subsampling import subsample_row_indices
from fastmeta.models.auto.members.selection import (
    select_baseline,
    select_kernel_members,
    select_other_members,
)
from fastmeta.models.auto.problem import Candidate, InfeasibleMemberError, Member, Problem
from fastmeta.models.auto.progress import ProgressCallback

MAX_SCORED_ROWS = 12_000
# Under a time limit, kernels on this many rows come first, in case no full member finishes.
FALLBACK_ROWS = {"fallback": 300, "large fallback": 1200}
# The LSSVMs that a tall table refits, and the weight below which any but the heaviest is not refitted.
REFITTED_KERNEL_COUNT, MIN_REFITTED_WEIGHT = 2, 0.25
REFIT_TIME_FRACTION, MIN_REFIT_GROWTH = 0.8, 1.5

type WeighCandidates = Callable[[list[Candidate], Problem], Floats]


class Plan:
    """One problem's members by name, and the candidates that they have given on ``sample``."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.rows = problem, subsample_row_indices(len(problem.X), MAX_SCORED_ROWS)
        self.sample = problem.select_rows(self.rows)
        self.baseline_name, baseline = select_baseline(self.sample)
        kernels, others = select_kernel_members(self.sample), select_other_members(self.sample)
        self.kernel_names, self.other_names = list(kernels), list(others)
        self.members = {self.baseline_name: baseline}
        for name, row_count in FALLBACK_ROWS.items():
            if problem.deadline is not None and kernels and len(self.rows) > 2 * row_count:
                self.members[name] = functools.partial(_fit_fallback, row_count=row_count)
        self.members |= kernels | others
        self.candidates: dict[str, Candidate] = {}
        self.seconds: dict[str, float] = {}
        self.timed_out = False

    def count_refits(self) -> int:
        is_tall = len(self.rows) < len(self.problem.X)
        return is_tall * (1 + min(REFITTED_KERNEL_COUNT, len(self.kernel_names)) + len(self.other_names))

    def get_candidates(self) -> dict[str, Candidate]:
        """Return them in the members' order, which does not depend on the threads."""
        # Without the fallbacks, a limit that is not reached changes no bit.
        names = (name for name in self.members if self.timed_out or name not in FALLBACK_ROWS)
        return {name: self.candidates[name] for name in names if name in self.candidates}


def _fit_fallback(problem: Problem, row_count: int) -> Candidate:
    rows = subsample_row_indices(len(problem.X), row_count)
    subset = problem.select_rows(rows)
    if not (members := select_kernel_members(subset)):
        raise InfeasibleMemberError
    candidate = next(iter(members.values()))(subset)
    scores = candidate.model.predict(problem.X)
    scores[:, rows] = candidate.scores
    return candidate._replace(scores=scores, variances=None, row_count=len(rows))


class _Task(NamedTuple):
    plan: Plan
    name: str


class Scheduler:
    """Fills the plans' candidates. ``progress`` is called by one thread at a time."""

    def __init__(self, plans: list[Plan], pool: ThreadPool, progress: ProgressCallback) -> None:
        self._plans, self._pool, self._progress, self._lock = plans, pool, progress, threading.Lock()
        self._completed, self._total = 0, sum(len(plan.members) + plan.count_refits() for plan in plans)

    def fit_members(self, weigh_candidates: WeighCandidates) -> None:
        """``weigh_candidates`` returns each candidate's weight in the stack."""
        self._advance_progress(0)
        # Outputs take turns, so that a time limit does not starve the last.
        turns = itertools.zip_longest(*([_Task(plan, name) for name in plan.members] for plan in self._plans))
        self._pool.map(self._fit_sample, [task for turn in turns for task in turn if task is not None])
        refits = [task for plan in self._plans for task in self._select_refits(plan, weigh_candidates)]
        self._advance_progress(self._total - self._completed - len(refits))
        for index, task in enumerate(refits):
            self._refit_member(task, sum(plan.seconds[name] for plan, name in refits[index:]))
            self._advance_progress(1)

    def _advance_progress(self, count: int) -> None:
        with self._lock:
            self._completed += count
            self._progress(self._completed, self._total)

    def _fit_sample(self, task: _Task) -> None:
        (plan, name), start = task, time.monotonic()
        problem = plan.sample._replace(deadline=None) if name == plan.baseline_name else plan.sample
        if candidate := self._call_member(plan, plan.members[name], problem):
            plan.candidates[name], plan.seconds[name] = candidate, time.monotonic() - start
        self._advance_progress(1)

    def _call_member(self, plan: Plan, member: Member, problem: Problem) -> Candidate | None:
        try:
            candidate = call_with_deadline(lambda: member(problem), problem.deadline)
        except TimeoutError:
            plan.timed_out = True
            return None
        except InfeasibleMemberError, np.linalg.LinAlgError:
            return None
        if candidate.is_truncated:
            plan.timed_out = True
        candidate = candidate._replace(row_count=candidate.row_count or len(problem.X))
        return candidate if np.isfinite(candidate.scores).all() else None

    def _select_refits(self, plan: Plan, weigh_candidates: WeighCandidates) -> list[_Task]:
        if not plan.count_refits() or (plan.problem.deadline or np.inf) < time.monotonic():
            plan.timed_out |= bool(plan.count_refits())
            return []
        candidates = plan.get_candidates()
        weights = dict(zip(candidates, weigh_candidates(list(candidates.values()), plan.sample), strict=True))
        kernels = sorted(
            (name for name in plan.kernel_names if name in weights), key=lambda name: -weights[name]
        )
        names = [name for name in (plan.baseline_name, *plan.other_names) if weights.get(name, 0) > 0]
        names += kernels[:1]
        names += [name for name in kernels[1:REFITTED_KERNEL_COUNT] if weights[name] >= MIN_REFITTED_WEIGHT]
        # A network gains the most from more rows, whatever its weight so far.
        names += [name for name in ("network",) if name in weights and name not in names]
        return [_Task(plan, name) for name in names]

    def _refit_member(self, task: _Task, pending_seconds: float) -> None:
        """``pending_seconds`` is what this refit and the later ones took on the sample."""
        plan, name = task
        rows: Ints = np.arange(len(plan.problem.X))
        if (deadline := plan.problem.deadline) is not None:
            growth = REFIT_TIME_FRACTION * (deadline - time.monotonic()) / max(pending_seconds, 1e-3)
            if growth * len(plan.rows) < len(rows):
                plan.timed_out = True
                if growth < MIN_REFIT_GROWTH:
                    return
                rows = np.union1d(
                    plan.rows, subsample_row_indices(len(rows), int((growth - 1) * len(plan.rows)))
                )
        problem = plan.problem.select_rows(rows)._replace(n_jobs=self._pool.thread_count)
        if candidate := self._call_member(plan, plan.members[name], problem):
            plan.candidates[name] = candidate.select_rows(np.searchsorted(rows, plan.rows))
