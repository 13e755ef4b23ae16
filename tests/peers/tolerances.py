"""What it means for two engines to agree."""

import math

import numpy as np

from program import Array

FP32_OUTPUT = 1e-4
FP32_TRAINING_OUTPUT = 1e-3  # the statistics of a small batch amplify rounding errors at every layer
FP16_OUTPUT = 2e-2  # of a whole model with 16-bit activations, against FP32
# FP32 gradients of a whole model differ from float64 by as much as 2e-2, because ReLUs flip. So the tight check is
# float64 against float64, tensor by tensor, and a backend's gradient is judged as one vector.
FLOAT64_TENSOR = 1e-6
FP32_WHOLE_GRADIENT = 5e-2
# A gradient that is zero in theory, such as that of a bias before batch norm, holds only rounding noise. Hence no
# tensor's norm counts as less than this share of the largest.
SMALLEST_NORM_SHARE = 1e-3
SATURATED_SHARE = 0.05


def norm(array: Array) -> float:
    return float(np.linalg.norm(np.asarray(array, dtype=np.float64).ravel()))


def distance(actual: Array, expected: Array) -> float:
    """Infinite where there is a NaN, which comparisons and max() would let pass."""
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {actual.shape}, not {expected.shape}")
    length = norm(np.subtract(actual, expected, dtype=np.float64))
    return math.inf if math.isnan(length) else length


def distances(actual: dict[str, Array], expected: dict[str, Array]) -> dict[str, float]:
    if actual.keys() != expected.keys():
        raise ValueError(f"only one side has {sorted(actual.keys() ^ expected.keys())}")
    return {name: distance(actual[name], expected[name]) for name in expected}


def relative_error(actual: Array, expected: Array) -> float:
    return distance(actual, expected) / norm(expected)


def saturated_share(array: Array) -> float:
    """The share of the values that crowd at the ends of their range, beyond the two that define it."""
    low, high = array.min(), array.max()
    margin = 1e-3 * (high - low)
    return float(np.sum((array <= low + margin) | (array >= high - margin)) - 2) / array.size


def shortfall(logits: Array, choices: Array) -> float:
    """How far the worst choice's logit lies below the best of its row, in units of the logits' root mean square."""
    chosen = np.take_along_axis(logits, choices.astype(np.int64)[..., None], axis=-1)
    return float(np.max(logits.max(axis=-1, keepdims=True) - chosen)) / (norm(logits) / math.sqrt(logits.size))


def tensor_errors(actual: dict[str, Array], expected: dict[str, Array]) -> dict[str, float]:
    norms = {name: norm(array) for name, array in expected.items()}
    floor = SMALLEST_NORM_SHARE * max(norms.values())
    return {name: length / max(norms[name], floor) for name, length in distances(actual, expected).items()}


def whole_error(actual: dict[str, Array], expected: dict[str, Array]) -> float:
    return math.hypot(*distances(actual, expected).values()) / math.hypot(*map(norm, expected.values()))
