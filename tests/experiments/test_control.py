import numpy as np
import pytest

import fastmeta
from fastmeta import BP, GABP

X = np.random.default_rng(0).uniform(-1, 1, (90, 2))
Y = 3 + np.sin(3 * X[:, 0]) * X[:, 1]
SMALL_PARAMS = {"hidden": 3, "epochs": 8}


def compute_mean_cost(model, result):
    return np.mean([model.set_params(random_state=seed).fit(X[:63], Y[:63]).cost_ for seed in result.seeds])


@pytest.mark.parametrize("others", [{}, {"plain": BP(**SMALL_PARAMS)}, {"wide": BP(hidden=6)}])
def test_control_has_the_fewest_restarts_of_equal_cost(others):
    searched = GABP(**SMALL_PARAMS, inner_epochs=2, generations=4)
    result = fastmeta.compare({"ga": searched} | others, X, Y, runs=3, control=True, random_state=0)
    (label,) = result.controls.values()
    settings = result.settings["models"][label]
    assert (settings["search"], settings["hidden"], settings["epochs"]) == (None, 3, 8)
    restart_count = settings["n_restarts"]
    assert (
        restart_count - 1
        < compute_mean_cost(searched, result) / compute_mean_cost(BP(**SMALL_PARAMS), result)
        <= restart_count
    )
    assert ("ga", label) in zip(result.tests["model"], result.tests["against"], strict=True)


def test_only_searches_of_similar_cost_share_a_control():
    models = {
        "a": GABP(**SMALL_PARAMS),
        "duplicate": GABP(**SMALL_PARAMS),
        "expensive": GABP(**SMALL_PARAMS, inner_epochs=3),
        "other net": GABP(hidden=3, epochs=9),
        "lssvm": fastmeta.DBOLSSVM(generations=2),
    }
    controls = fastmeta.compare(models, X, Y, runs=1, control=True, random_state=0).controls
    assert (
        controls["a"] == controls["duplicate"]
        and len(set(controls.values())) == 3
        and "lssvm" not in controls
    )


def test_monitoring_the_test_rows_does_not_change_the_fit():
    result = fastmeta.compare({"bp": BP(**SMALL_PARAMS, n_restarts=3)}, X, Y, runs=1, split="chronological")
    expected = BP(**SMALL_PARAMS, n_restarts=3, random_state=result.seeds[0]).fit(X[:63], Y[:63])
    assert np.array_equal(result.predicted("bp"), expected.predict(X[63:]))
    assert result.outcomes["bp"][0]["cost"] == expected.cost_
    assert len(result.training_curves("bp")["test"]) == expected.n_epochs_ + 1
