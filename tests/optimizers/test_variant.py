"""``Variant``: its text form, its use wherever a method works, users' functions and ablations."""

import functools
import pickle

import numba
import numpy as np
import pytest
from sklearn.base import clone

import fastmeta
from fastmeta import DBO, Search, Variant, build_ablation, minimize
from fastmeta._numba.compile_events import install_compile_listener
from fastmeta.experiments.execution.fingerprint import compute_fingerprint
from fastmeta.objectives import classic
from fastmeta.optimizers import METHODS
from fastmeta.optimizers.cmaes.injection import inject_candidates
from fastmeta.optimizers.text_form import format_method, parse_method, split_top_level
from fastmeta.search.multi_run import repeat_search
from tests.reference.operators import move_toward_best
from tests.reference.user_algorithm import GaussianSearch

SPHERE = classic("F1", 3, shift=True)
SETTINGS = {"population": 8, "generations": 6, "rng": 0}
IMPROVED_DBO = Variant("dbo", "tent", ["levy", "opposition"])


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("dbo+tent+levy+opposition", IMPROVED_DBO),
        (" DBO + Levy + tent + opposition ", Variant(Variant(DBO, "sobol", "levy"), "tent", "opposition")),
        ("gwo+opposition_init+good-point-set", Variant("gwo", ["good_point_set", "opposition"])),
        (
            "pso+levy(scale=1e+0, target='best')",
            Variant("pso", operators={"levy": {"scale": 1.0, "target": "best"}}),
        ),
        (
            "ssa(scout_count=3)+spiral(greedy=false)",
            Variant(fastmeta.SSA(scout_count=3), None, ("spiral", {"greedy": False})),
        ),
    ],
)
def test_text_form_round_trips(text, variant):
    assert parse_method(text) == variant == parse_method(format_method(variant))
    assert pickle.loads(pickle.dumps(variant)) == variant and hash(parse_method(text)) == hash(variant)


def test_commas_in_settings_do_not_split_a_list():
    assert split_top_level("gwo, dbo+levy(beta=1, scale=2)", ",") == ["gwo", "dbo+levy(beta=1, scale=2)"]


@pytest.mark.parametrize("name", METHODS)
def test_any_method_takes_any_strategy_without_compiling(name):
    minimize(SPHERE, method="gwo+sobol+opposition_init+levy+cauchy+differential", **SETTINGS)
    minimize(SPHERE, method=name, **SETTINGS)
    variant = Variant(name, ["sobol", "opposition"], ["differential", "cauchy", "levy(greedy=False)"])
    with install_compile_listener(lambda: pytest.fail("A kernel was compiled.")):
        result = minimize(SPHERE, method=variant, **SETTINGS)
    assert result.nit == 6 and result.history_nfev[0] == 16
    first_batches = [Search(SPHERE.bounds, method, **SETTINGS).ask() for method in (variant, "gwo+sobol")]
    np.testing.assert_array_equal(*first_batches)


def test_schedules_are_planned_for_the_extra_evaluations():
    variant = "dbo+opposition_init+levy+cauchy+spiral(greedy=False)"
    assert minimize(SPHERE, method=variant, generations=10, rng=0).nfev == 60 + 10 * 61
    assert Search(SPHERE.bounds, variant, max_evals=670)._run.budget.planned_generations == 10


@pytest.mark.parametrize("name", ["aco", "gaaco"])
def test_ant_colonies_learn_from_their_variants_points(name):
    search = Search([(0, 20)], f"{name}+latin_hypercube", rng=0)
    search.tell((first := search.ask())[:, 0])
    assert set(search.ask()[:, 0]) <= set(first[:, 0])
    search = Search([(0, 20)], f"{name}+gaussian", rng=0)
    for _ in range(3):
        search.tell((trials := search.ask())[:, 0])
    while search._run.loop.state.generation < 2:
        search.tell(np.full(len(search.ask()), 99))
    assert set(search._run.loop.state.values[0]) & set(trials[:, 0])


def test_a_variant_tunes_models_and_is_saved_with_them(tmp_path):
    X = np.random.default_rng(0).random((30, 2))
    variant = Variant(DBO(deflection=0.2), ["tent", "opposition"], ["levy(beta=1.2)"], label="IDBO")
    model = clone(fastmeta.LSSVM(search=variant, population=5, generations=2, random_state=0)).fit(X, X[:, 0])
    assert model.search_result_.nfev == 10 + 2 * 10
    fastmeta.save(model, tmp_path / "model")
    assert fastmeta.load(tmp_path / "model").search == variant


def test_fingerprint_depends_on_the_strategies_only():
    def create_variant(scale):
        return Variant("dbo", "tent", ["levy", (move_toward_best, {"scale": scale})])

    minimize(SPHERE, method=(used := create_variant(1)), **SETTINGS)
    assert (
        compute_fingerprint(used)
        == compute_fingerprint(create_variant(1))
        != compute_fingerprint(create_variant(2))
    )


def test_ablation_has_the_variant_its_base_and_each_strategy():
    ablation = build_ablation(Variant(IMPROVED_DBO, label="IDBO"))
    assert list(ablation) == ["IDBO", "dbo", "dbo+tent", "dbo+levy", "dbo+opposition"]
    assert all(method == parse_method(label) for label, method in list(ablation.items())[1:])
    assert list(build_ablation(IMPROVED_DBO, leave_one_out=True))[2:] == [
        "dbo+levy+opposition",
        "dbo+tent+opposition",
        "dbo+tent+levy",
    ]
    assert list(build_ablation("gwo+levy")) == ["gwo+levy", "gwo"]
    assert len(build_ablation(Variant("gwo", operators=[lambda x: x, lambda x: -x]))) == 4


def blend_points(x, best, population, costs, lower, upper, progress, generation, weight=0.5):
    best *= weight  # must not change the search's own best point
    return weight * x + progress * population[costs.argmin()] + (upper + lower + 1) / generation


@pytest.mark.parametrize("function", [blend_points, numba.njit(blend_points)], ids=["plain", "njit"])
def test_a_users_operator_gets_the_values_that_it_names(function):
    search = Search(SPHERE.bounds, Variant("random", operators=[(function, {"weight": 0.25})]), **SETTINGS)
    search.tell(SPHERE(first := search.ask()))
    search.tell(SPHERE(batch := search.ask()))
    np.testing.assert_allclose(search.ask(), 0.25 * batch + first[SPHERE(first).argmin()] / 6 + 1)
    assert SPHERE(search.result().x) == search.result().fun


@numba.njit
def add_global_noise(x):
    x[0] += np.random.normal()  # noqa: NPY002
    return x


@pytest.mark.parametrize("function", [move_toward_best, numba.njit(move_toward_best), add_global_noise])
def test_a_users_operator_gives_the_same_bits_for_a_seed(function):
    options = {"method": Variant("random", operators=[function]), "max_evals": 300}
    expected = [minimize(SPHERE, rng=seed, **options).fun for seed in range(3)]
    assert list(repeat_search(SPHERE, SPHERE.bounds, range(3), 2, **options)["fun"]) == expected


def test_a_users_initializer_replaces_generation_0():
    variant = Variant("aco", lambda index, lower: lower + index)
    np.testing.assert_array_equal(Search([(1, 9)], variant, **SETTINGS).ask()[:, 0], np.arange(1, 9))


@pytest.mark.parametrize(
    ("create_method", "message"),
    [
        (lambda: "dbo+levi", "Unknown strategy 'levi'"),
        (lambda: "dbo+", "Unknown strategy ''"),
        (lambda: "dbp+levy", "Unknown method 'dbp'"),
        (lambda: "dbo(k=1)", "dbo has no setting 'k'"),
        (lambda: "dbo(roller_fraction=0.9)", "must sum to at most 1"),
        (lambda: "dbo+levy(1.5)", r"must have the form name\(key=value"),
        (lambda: "dbo+levy(beta=1", r"must have the form name\(key=value"),
        (lambda: "dbo+levy(beta=3)", "levy.beta must be a finite number"),
        (lambda: "dbo+levy(bet=1)", "levy has no setting 'bet'"),
        (lambda: "dbo+levy(greedy=no)", "levy.greedy must be True or False"),
        (lambda: "dbo+spiral(target=best)", "spiral.target must be one of 'all'"),
        (lambda: "dbo+tent+sobol", "initializer must be one initializer"),
        (lambda: Variant("dbo", "levy"), "Unknown initializer 'levy'"),
        (lambda: Variant("dbo", operators={"levy", "cauchy"}), "must be in a list"),
        (lambda: Variant(GaussianSearch), "base must be a built-in method"),
        (lambda: Variant("dbo", label=3), "label must be"),
        (lambda: build_ablation("dbo"), "must be a Variant"),
        (lambda: Variant("dbo", operators=lambda y: y), "has the parameter 'y'"),
        (lambda: Variant("dbo", operators=(move_toward_best, {"size": 1})), "has no setting 'size'"),
        (lambda: Variant("dbo", operators=lambda x: None), "must return one point"),
        (lambda: Variant("dbo", operators=functools.partial(move_toward_best, scale=np.nan)), "contains NaN"),
        (lambda: Variant("dbo", operators=numba.njit(lambda x: x[:1])), "must return one point"),
        (lambda: Variant("dbo", operators=numba.njit(lambda x: 1.0)), "must compile and return a 1-D array"),
    ],
)
def test_invalid_variants_are_rejected(create_method, message):
    with pytest.raises(ValueError, match=message):
        minimize(SPHERE, method=create_method(), **SETTINGS)


def test_cmaes_injects_only_replaced_rows_and_limits_their_length():
    search = Search(SPHERE.bounds, fastmeta.CMAES(sigma=0.01), population=8, x0=[0, 0, 0], rng=0)
    for _ in range(5):
        search.tell(SPHERE(search.ask()))
    search.ask()
    state = search._run.loop.state
    factor, expected = np.triu(state.factor[:3, :3]), state.normals[:, :8].T.copy()
    expected[:2] = (0.5, -1, 0.2), (0, 6, 8)
    state.candidates[:2] = state.mean + state.sigma * state.scales * (expected[:2] @ factor)
    expected[1] *= (np.sqrt(3) + 6 / 5) / 10
    inject_candidates(state)
    np.testing.assert_allclose(state.normals[:, :8].T, expected, atol=1e-10)
    np.testing.assert_allclose(state.steps[:8, :3], expected @ factor, atol=1e-10)


def test_cmaes_converges_with_an_operator_that_replaces_its_samples():
    problem = classic("F5", 10, shift=True, rotate=True)
    results = repeat_search(problem, problem.bounds, range(5), 1, method="cmaes+spiral", max_evals=15_000)
    assert np.median(results["fun"]) < 1
