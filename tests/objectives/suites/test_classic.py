import pickle

import numpy as np
import pytest

from fastmeta.objectives import classic
from tests.reference.classic import FUNCTIONS


def sample_points(objective, row_count=20):
    return np.random.default_rng(0).uniform(*objective.bounds.T, (row_count, len(objective.bounds)))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("dim", [2, 37])
def test_values_match_the_published_formulas(name, dim):
    objective = classic(name, dim)
    points = sample_points(objective)
    difference = objective(points) - (expected := np.array([FUNCTIONS[name](x) for x in points]))
    if name == "F7":
        assert difference.min() >= 0 and difference.max() < 1 and difference.std() > 0.2
    else:
        assert (abs(difference) <= 1e-12 * np.maximum(abs(expected), 100)).all()


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("options", [{}, {"shift": True}, {"shift": -0.25}, {"shift": True, "rotate": True}])
def test_minimum_is_attained_at_optimum(name, options):
    objective = classic(name, 5, **options)
    assert objective(objective.optimum) == pytest.approx(objective.minimum, abs=1 if name == "F7" else 1e-9)
    assert (abs(objective.optimum) < objective.bounds[:, 1]).all()
    assert objective(sample_points(objective, 2000)).min() > objective.minimum


def test_shift_and_rotation_transform_the_argument():
    assert list(classic("sphere", 3, shift=True).optimum) == [20, -20, 20]
    rotated = classic("rosenbrock", 6, shift=np.arange(6), rotate=True)
    np.testing.assert_allclose(rotated.rotation @ rotated.rotation.T, np.eye(6), atol=1e-14)
    points = sample_points(rotated)
    expected = classic("F5", 6)((points - rotated.optimum) @ rotated.rotation + 1)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(rotated))(points), expected, rtol=1e-12)
    assert np.array_equal(points, sample_points(rotated))


def test_any_dtype_and_layout_is_accepted():
    points = np.arange(12).reshape(3, 4)
    read_only = np.broadcast_to(points.astype(np.float32), (3, 4))
    for array in (
        points,
        read_only,
        np.asfortranarray(points),
        points.repeat(2, axis=1)[:, ::2],
        points.tolist(),
    ):
        assert list(classic("F1", 4)(array)) == [14, 126, 366]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classic("F24"), "Unknown function 'F24'.*rastrigin.*branin"),
        (lambda: classic("branin", 30), "dim must be 2 or None for F17"),
        (lambda: classic("F1", 0), "dim must be"),
        (lambda: classic("F1", 5000, rotate=True), "1,000"),
        (lambda: classic("F5", 1), "at least 2"),
        (lambda: classic("F1", 3, shift=[1, 2]), "3 numbers"),
        (lambda: classic("F8", shift=100), "within the bounds"),
        (lambda: classic("F1", 3)(np.zeros((2, 4))), "3 values"),
    ],
)
def test_invalid_arguments_are_rejected(call, message):
    with pytest.raises(ValueError, match=message):
        call()
