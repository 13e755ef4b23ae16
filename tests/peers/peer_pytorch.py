"""Training on the CPU by eager PyTorch, channels last: forward, loss, backward and the engine's own update rule."""

import ctypes
import dataclasses

import torch

import tolerances
from network import Network, Node, load_network
from peer import Job, Pass, PeerError, Tweaks, require_agreement
from program import Array
from torch_network import TorchNetwork, to_tensor

LEARNING_RATE = 1e-4
WEIGHT_DECAY = 4e-5

KEEP_FREED_MEMORY = "malloc keeps freed memory"
FLUSH_DENORMALS = "denormals as zero"
TWEAKS = (KEEP_FREED_MEMORY, FLUSH_DENORMALS)


def keep_freed_memory() -> None:
    """Spares each pass the page faults of fresh memory, as the allocators in PyTorch's tuning guide do."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, -1)
    libc.mallopt(m_mmap_max, 0)


def with_own_dropout(node: Node, inputs: dict[str, Array]) -> Node:
    """The dump holds one fixed mask, but a real pass draws its own."""
    if node.operator != "Mul":
        return node
    (mask,) = (inputs[name] for name in node.inputs if name in inputs)
    source = [name for name in node.inputs if name not in inputs]
    return Node("Dropout", source, node.output, {"ratio": 1 - 1 / float(mask.max())})


def with_symmetric_padding(node: Node, network: Network) -> Node:
    """Spares PyTorch a padded copy, where shifting the windows by a pixel gives the same shapes and the same work."""
    if node.pads[:2] == node.pads[2:]:
        return node
    pads = list(map(max, node.pads[:2], node.pads[2:]))
    kernel = node.attributes.get("kernel_shape") or network.weights[node.inputs[1]].shape[2:]
    axes = zip(network.shapes[node.inputs[0]][2:], pads, kernel, node.strides, strict=True)
    sides = [(side + 2 * pad - window) // stride + 1 for side, pad, window, stride in axes]
    if sides != network.shapes[node.output][2:]:
        return node
    return dataclasses.replace(node, attributes=node.attributes | {"pads": pads * 2})


def make_optimizer(model: TorchNetwork, network: Network) -> torch.optim.SGD:
    undecayed = network.weights_of({"BatchNormalization"}, slice(1, 3))
    groups: list[dict[str, object]] = [
        {"params": [p for name, p in model.parameters.items() if name not in undecayed], "weight_decay": WEIGHT_DECAY},
        {"params": [p for name, p in model.parameters.items() if name in undecayed]},
    ]
    return torch.optim.SGD(groups, lr=LEARNING_RATE, fused=True)


def prepare(job: Job, tweaks: Tweaks) -> Pass:
    if KEEP_FREED_MEMORY in tweaks:
        keep_freed_memory()
    torch.set_flush_denormal(FLUSH_DENORMALS in tweaks)
    torch.set_num_threads(job.threads)

    network, arrays = load_network(job.dump.model), job.dump.arrays("inputs")
    inputs = {name: to_tensor(array, torch.float32) for name, array in arrays.items()}
    logits = TorchNetwork(network, [], torch.float32).logits(inputs)
    require_agreement(logits.numpy(), job.dump, tolerances.FP32_TRAINING_OUTPUT)

    network.nodes = [with_symmetric_padding(with_own_dropout(node, arrays), network) for node in network.nodes]
    model = TorchNetwork(network, job.dump.arrays("gradients").keys(), torch.float32)
    optimizer = make_optimizer(model, network)
    labels = torch.from_numpy(job.dump.labels())

    def train() -> None:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model.logits(inputs), labels)
        torch.autograd.backward(loss)
        optimizer.step()
        if not loss.isfinite():
            raise PeerError("PyTorch's loss is not finite")

    return train
