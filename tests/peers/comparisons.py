"""What ./dev bench compares, and what it expects."""

import statistics
from dataclasses import dataclass, field
from enum import Enum


@dataclass(frozen=True)
class Peer:
    title: str
    package: str  # the peer's, as installed
    module: str  # ours, which drives the peer


ONNX_RUNTIME = Peer("ONNX Runtime", "onnxruntime", "peer_onnxruntime")
OPENVINO = Peer("OpenVINO", "openvino", "peer_openvino")
PYTORCH = Peer("PyTorch", "torch", "peer_pytorch")
NCNN = Peer("ncnn", "ncnn", "peer_ncnn")


@dataclass(frozen=True)
class Amount:
    batch: int | None = None  # None for the model's own, like the size
    size: str | None = None


Work = dict[str, Amount]  # by model

# The whole zoo, in passes that two cores finish in a few seconds at most.
CPU_WORK: Work = {
    "alexnet": Amount(32),
    "vgg-16": Amount(8),
    "resnet-50": Amount(8),
    "resnet-50-v1.5": Amount(8),
    "resnet-152": Amount(4),
    "inception-v3": Amount(8),
    "inception-v4": Amount(4),
    "mobilenet-v2": Amount(8),
    "inception-resnet-v2": Amount(2),
    "resnet-v2-50": Amount(4),
    "resnet-v2-152": Amount(2),
    "resnet-32-cifar": Amount(128),
    "darknet19": Amount(8),
    "ssd300": Amount(2),
    "vit-b16": Amount(2),
    "bert-base": Amount(4),
    "srcnn": Amount(2),
    "vgg-19-sr": Amount(1),
    "srgan": Amount(1),
    "dped": Amount(1),
    "unet": Amount(1, "256x256"),
    "spade": Amount(1),
    "icnet": Amount(1),
    "pspnet": Amount(1, "240x240"),
    "deeplab": Amount(1, "256x256"),
    "pixel-rnn": Amount(50, "16x16"),
    "lstm-sentiment": Amount(100, "64"),
    "gnmt": Amount(1),
    "opennmt": Amount(64),
}
CPU_TRAINING_WORK = {model: amount for model, amount in CPU_WORK.items() if model != "gnmt"}  # which only infers
VULKAN_WORK = dict.fromkeys(["resnet-50", "vgg-16", "mobilenet-v2"], Amount(1))


@dataclass(frozen=True)
class Target:
    """For our speed divided by the peer's, and our peak memory divided by its."""

    mean: float  # geometric, over the models
    floor: float  # for each model
    memory: float | None = None  # the most for the geometric mean


@dataclass(frozen=True)
class Comparison:
    name: str
    api: str
    mode: str
    work: Work
    peers: tuple[Peer, ...]  # the fastest counts
    target: Target


COMPARISONS = [
    Comparison("cpu-inference", "cpu", "inference", CPU_WORK, (ONNX_RUNTIME, OPENVINO), Target(1.4, 1.0)),
    Comparison("cpu-training", "cpu", "training", CPU_TRAINING_WORK, (PYTORCH,), Target(1.6, 1.1, memory=0.7)),
    Comparison("vulkan-inference", "vulkan", "inference", VULKAN_WORK, (NCNN,), Target(1.2, 0.9)),
]


@dataclass
class Rounds:
    """One model's passes a second, times the batch, round by round."""

    model: str
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    amount: str = ""
    peer: str = ""  # with its tweaks
    rejected: list[str] = field(default_factory=list)  # our kernels that gave wrong numbers
    waits_s: list[float] = field(default_factory=list)  # until we were ready, apart from the checked pass
    our_bytes: int = 0
    their_bytes: int = 0  # 0 if it was not measured

    @property
    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def memory_ratio(self) -> float:
        return self.our_bytes / self.their_bytes


class Verdict(Enum):
    MET = "met"
    MISSED = "MISSED"
    FAILED = "FAILED"
    NOT_JUDGED = "not judged"  # this is not the work that the target is about


@dataclass
class Outcome:
    comparison: Comparison
    work: Work
    models: list[Rounds] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by model

    @property
    def mean_ratio(self) -> float:
        return statistics.geometric_mean(rounds.ratio for rounds in self.models)

    @property
    def mean_memory_ratio(self) -> float:
        return statistics.geometric_mean(rounds.memory_ratio for rounds in self.models)

    @property
    def misses(self) -> list[str]:
        target = self.comparison.target
        misses = [f"the mean is under {target.mean:.2f}"] if self.mean_ratio < target.mean else []
        if slow := [rounds.model for rounds in self.models if rounds.ratio < target.floor]:
            misses.append(f"under {target.floor:.2f}: {', '.join(slow)}")
        if target.memory and self.mean_memory_ratio > target.memory:
            misses.append(f"memory is over {target.memory:.2f}")
        return misses

    @property
    def verdict(self) -> Verdict:
        if self.failures or any(rounds.rejected for rounds in self.models):
            return Verdict.FAILED
        if self.work != self.comparison.work:
            return Verdict.NOT_JUDGED
        return Verdict.MISSED if self.misses else Verdict.MET
