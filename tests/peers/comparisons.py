"""What ./dev bench compares, and what it expects."""

import statistics
from dataclasses import dataclass

MODELS = ["resnet-50", "vgg-16", "mobilenet-v2"]
SIZE = "224x224"


@dataclass(frozen=True)
class Comparison:
    name: str
    api: str
    mode: str
    batch: int
    peer: str
    package: str  # the peer's, as installed
    module: str  # ours, which drives the peer
    target: float  # for the geometric mean over MODELS of our speed divided by the peer's


COMPARISONS = [
    Comparison("cpu-inference", "cpu", "inference", 8, "ONNX Runtime", "onnxruntime", "peer_onnxruntime", 0.85),
    Comparison("cpu-training", "cpu", "training", 8, "PyTorch", "torch", "peer_pytorch", 1.0),
    Comparison("vulkan-inference", "vulkan", "inference", 1, "ncnn", "ncnn", "peer_ncnn", 0.7),
]


@dataclass(frozen=True)
class Rounds:
    """One model's speeds in images a second, round by round."""

    model: str
    ours: list[float]
    theirs: list[float]
    tweaks: frozenset[str]

    @property
    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


@dataclass(frozen=True)
class Outcome:
    comparison: Comparison
    size: str
    models: list[Rounds]

    @property
    def mean_ratio(self) -> float:
        return statistics.geometric_mean(rounds.ratio for rounds in self.models)

    @property
    def meets_target(self) -> bool | None:
        """None if this is not the work that the target is about."""
        if self.size != SIZE or sorted(rounds.model for rounds in self.models) != sorted(MODELS):
            return None
        return self.mean_ratio >= self.comparison.target
