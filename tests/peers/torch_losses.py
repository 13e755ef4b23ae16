"""The models' losses, from a dump's outputs and targets, as someone would write them in PyTorch."""

from torch import Tensor
from torch.nn import functional

from program import Workload

NEGATIVES_PER_MATCH = 3
WHITE = 255


def detection_loss(boxes: Tensor, scores: Tensor, labels: Tensor, box_targets: Tensor) -> Tensor:
    """SSD's. The hardest negatives are found by sorting, which the engine does without."""
    matched = labels > 0
    matches = matched.sum(dim=1)
    entropies = functional.cross_entropy(scores.transpose(1, 2), labels.long(), reduction="none")
    ranks = entropies.masked_fill(matched, -1).argsort(dim=1, descending=True).argsort(dim=1)
    hardest = ~matched & (ranks < NEGATIVES_PER_MATCH * matches[:, None])
    misplacement = functional.smooth_l1_loss(boxes, box_targets, reduction="none").sum(dim=2)
    return ((entropies * (matched | hardest) + misplacement * matched).sum(dim=1) / matches).mean()


def loss_of(workload: Workload, outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
    if workload.model == "ssd300":
        return detection_loss(**outputs, **targets)
    (output,) = outputs.values()
    (target,) = targets.values()
    if workload.variant == "ai-benchmark":
        return functional.mse_loss(output, target, reduction="sum")
    if "picture" in outputs:
        return functional.mse_loss(output / WHITE, target / WHITE)
    if workload.model == "lstm-sentiment":
        return functional.mse_loss(output, target)
    classes = target.argmax(dim=1) if target.is_floating_point() else target
    return functional.cross_entropy(output.flatten(1), classes.flatten())
