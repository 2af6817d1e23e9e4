"""Users' classes: their share of evaluations, and subclasses of the built-in methods."""

import functools
import pickle

import numpy as np
import pytest

import fastmeta
from fastmeta import Search, minimize
from fastmeta.objectives import classic
from fastmeta.optimizers import METHODS

SPHERE = classic("F1", 4, shift=True)
SIZE = {"population": 30, "generations": 10, "rng": 0}


class FixedBatches:
    def __init__(self, bounds, population, generations, rng, row_count=60):
        self.rng, self.bounds, self.shape = rng, bounds, (row_count, len(bounds))

    def ask(self):
        return self.rng.uniform(*self.bounds.T, self.shape)

    def tell(self, candidates, costs):
        assert candidates.shape == self.shape


class DoubleCost(FixedBatches):
    @staticmethod
    def get_generation_cost(population):
        return 2 * population


class Jittered(fastmeta.DBO):
    def __init__(self, scale=0.1):
        super().__init__()
        self.scale, self.tell_count = scale, 0

    def ask(self):
        rows = super().ask()
        return rows + self.scale * self.rng.standard_normal(rows.shape)

    def tell(self, candidates, costs):
        self.tell_count += 1
        super().tell(candidates, costs)


class ExtraBatches(fastmeta.GWO):
    """Every second batch is its own, and holds the worst corner of the box."""

    ask_count = 0

    def ask(self):
        self.ask_count += 1
        return super().ask() if self.ask_count % 2 else np.tile(self.bounds[:, 0], (10, 1))


@pytest.mark.parametrize("row_count", [1, 7, 15, 30, 45, 60, 1000])
def test_any_batch_size_gets_the_evaluations_of_a_built_in(row_count):
    method, generations = functools.partial(FixedBatches, row_count=row_count), []
    result = minimize(SPHERE, method=method, callback=lambda best: generations.append(best.nit), **SIZE)
    assert result.nfev == minimize(SPHERE, method="gwo", **SIZE).nfev == 330
    assert (
        result.nit == 10 and generations == list(range(11)) and result.message == "Ran all the generations."
    )
    assert minimize(SPHERE, method=method, max_evals=330).nfev == 330


def test_benchmark_gives_equal_evaluations_at_equal_generations():
    methods = {"own": functools.partial(FixedBatches, row_count=15), "double": FixedBatches, "gwo": "gwo"}
    runs = fastmeta.benchmark(
        methods, "F1", dim=2, runs=2, population=30, generations=4, equal="generations"
    ).runs
    assert set(runs["nfev"]) == {150}


def test_a_class_can_declare_its_generation_cost():
    assert minimize(SPHERE, method=DoubleCost, **SIZE).nfev == minimize(SPHERE, method="ngo", **SIZE).nfev


@pytest.mark.parametrize("limit", [{"generations": 12}, {"max_evals": 200}])
@pytest.mark.parametrize("name", METHODS)
def test_a_subclass_that_only_delegates_equals_its_base(name, limit):
    class Delegating(getattr(fastmeta, METHODS[name])):
        def ask(self):
            return super().ask()

        def tell(self, candidates, costs):
            super().tell(candidates, costs)

    options = {"population": 9, "x0": np.ones(4), "integrality": [0, 1, 0, 0], "rng": 1} | limit
    np.testing.assert_equal(*(dict(minimize(SPHERE, method=m, **options)) for m in (Delegating, name)))


def test_overrides_run_however_the_subclass_is_passed():
    plain, instance = minimize(SPHERE, method="dbo", **SIZE), Jittered()
    methods = (Jittered, instance, instance, functools.partial(Jittered, scale=0.1))
    (cost,) = {minimize(SPHERE, method=method, **SIZE).fun for method in methods}
    assert cost != plain.fun == minimize(SPHERE, method=Jittered(0.0), **SIZE).fun
    assert instance.tell_count == 0


def test_overrides_run_in_benchmarks_and_estimators():
    runs = fastmeta.benchmark([Jittered, "dbo"], "F1", dim=2, runs=2, max_evals=200, random_state=0).runs
    own, plain = (runs.loc[runs["method"] == name, "fun"].to_numpy() for name in ("Jittered", "dbo"))
    assert (own != plain).all()

    class Failing(fastmeta.DBO):
        def tell(self, candidates, costs):
            raise KeyError("overridden")

    for estimator in (fastmeta.BP, fastmeta.LSSVM):
        with pytest.raises(KeyError, match="overridden"):
            estimator(search=Failing).fit(np.arange(40.0)[:, None], np.sin(np.arange(40.0)))


def test_subclass_can_use_the_constructor_of_a_plain_class():
    class Replaced(FixedBatches, fastmeta.DBO):
        pass

    np.testing.assert_equal(*(dict(minimize(SPHERE, method=m, **SIZE)) for m in (Replaced, FixedBatches)))


@pytest.mark.parametrize("row_count", [30, 60])
def test_subclass_can_draw_generation_0(row_count):
    start = np.linspace([-100.0] * 4, [100.0] * 4, row_count)

    class CustomInitialization(fastmeta.DE):
        has_started = False

        def ask(self):
            rows, self.has_started = super().ask() if self.has_started else start, True
            return rows

    search = Search(SPHERE.bounds, CustomInitialization(crossover=1.0), **SIZE)
    while not search.done:
        rows = search.ask()
        assert np.ptp(rows, axis=1).max() == 0  # differences of points on the diagonal stay on it
        search.tell(SPHERE(rows))
    assert search.result().nfev == 330


def test_extra_batches_count_toward_the_generations_and_survive_pickling():
    search = Search(SPHERE.bounds, ExtraBatches, **SIZE)
    while not search.done:
        rows = search.ask()
        search = pickle.loads(pickle.dumps(search))
        search.tell(SPHERE(rows))
    result = search.result()
    assert 330 <= result.nfev < 360 and result.nit == 10 and result.fun < result.history[0] / 10
    np.testing.assert_equal(dict(result), dict(minimize(SPHERE, method=ExtraBatches, **SIZE)))


def test_misuse_is_an_error():
    class DropsRows(fastmeta.DBO):
        def ask(self):
            return super().ask()[:5]

    class PythonKernels(fastmeta.RandomSearch):
        kernels = (len, bool)

    with pytest.raises(ValueError, match=r"DropsRows's inherited ask\(\) returned 30 rows.* got 5"):
        minimize(SPHERE, method=DropsRows)
    with pytest.raises(ValueError, match=r"PythonKernels\.kernels must be two @njit"):
        minimize(SPHERE, method=PythonKernels)
    with pytest.raises(ValueError, match=r"fastmeta\.Search"):
        fastmeta.DBO().ask()
