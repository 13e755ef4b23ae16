"""The measures of agreement notice what they are there to notice."""

import numpy as np
import pytest

import tolerances

EXPECTED = {"large": np.full(4, 50.0), "small": np.full(4, 0.5), "noise": np.full(4, 1e-17)}


def test_each_tensor_is_judged_by_its_own_norm():
    errors = tolerances.tensor_errors(EXPECTED | {"small": np.zeros(4)}, EXPECTED)
    assert errors == {"large": 0, "small": 1, "noise": 0}


def test_a_vanishing_tensor_is_judged_by_a_share_of_the_largest_norm():
    errors = tolerances.tensor_errors(EXPECTED | {"noise": np.full(4, 0.005)}, EXPECTED)
    assert errors["noise"] == pytest.approx(0.1)


def test_the_whole_gradient_is_one_vector():
    assert tolerances.whole_error(EXPECTED | {"small": np.zeros(4)}, EXPECTED) == pytest.approx(1 / np.hypot(100, 1))


def test_a_nan_is_the_worst_error():
    errors = tolerances.tensor_errors(EXPECTED | {"small": np.full(4, np.nan)}, EXPECTED)
    assert max(errors.values()) == np.inf


def test_a_missing_tensor_is_refused():
    with pytest.raises(ValueError, match="small"):
        tolerances.whole_error({"large": EXPECTED["large"]}, EXPECTED)


def test_shapes_are_not_broadcast():
    with pytest.raises(ValueError, match="shape"):
        tolerances.relative_error(np.full(1, 50.0), EXPECTED["large"])


def test_saturation_is_values_crowding_at_the_ends():
    ramp = np.linspace(-1, 1, 100)
    assert tolerances.saturated_share(np.tanh(ramp)) == 0
    assert tolerances.saturated_share(np.tanh(20 * ramp)) > 0.7
    assert tolerances.saturated_share(np.ones(100)) > 0.9


def test_a_choice_falls_short_by_its_distance_from_the_best():
    logits = np.array([[1.0, -1.0], [-1.0, 1.0]])
    assert tolerances.shortfall(logits, np.array([0, 1])) == 0
    assert tolerances.shortfall(logits, np.array([0, 0])) == 2
