"""Eager PyTorch training on the CPU: forward, loss, backward and the engine's update."""

import ctypes
import dataclasses
import itertools
import math

import torch
from torch import Tensor

import tolerances
from network import Network, Node, load_network
from peer import Job, Pass, PeerError, Tweaks, require_agreement
from program import Array
from torch_losses import loss_of
from torch_network import TorchNetwork, to_tensor

LEARNING_RATE = 1e-4
WEIGHT_DECAY = 4e-5
LARGEST_GRADIENT_NORMS = {"opennmt": 5.0}

KEEP_FREED_MEMORY = "malloc keeps freed memory"
FLUSH_DENORMALS = "denormals as zero"
TWEAKS = USUAL_TWEAKS = (KEEP_FREED_MEMORY, FLUSH_DENORMALS)

Shapes = dict[str, list[int]]


def keep_freed_memory() -> None:
    """Spares each pass the page faults of fresh memory, as the allocators in PyTorch's tuning guide do."""
    m_trim_threshold, m_mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(m_trim_threshold, -1)
    libc.mallopt(m_mmap_max, 0)


def with_own_dropout(node: Node, inputs: dict[str, Array]) -> Node:
    """The dump holds one fixed mask, but a real pass draws its own."""
    masks = [name for name in node.inputs if name in inputs and ".mask" in name]
    if node.operator != "Mul" or not masks:
        return node
    source = [name for name in node.inputs if name not in masks]
    return Node("Dropout", source, node.output, {"ratio": 1 - 1 / float(inputs[masks[0]].max())})


def with_own_resizing(node: Node) -> Node:
    """PyTorch's bilinear mode that is the same work."""
    if node.operator != "Resize" or node.attributes["mode"] != "linear":
        return node
    return dataclasses.replace(node, attributes=node.attributes | {"coordinate_transformation_mode": "align_corners"})


def with_symmetric_padding(node: Node, shapes: Shapes) -> Node:
    """Spares PyTorch a padded copy, where shifting the windows by a pixel gives the same shapes and the same work."""
    if node.pads[:2] == node.pads[2:]:
        return node
    pads = list(map(max, node.pads[:2], node.pads[2:]))
    kernel = node.attributes.get("kernel_shape") or shapes[node.inputs[1]][2:]
    axes = zip(shapes[node.inputs[0]][2:], pads, kernel, node.dilations, node.strides, strict=True)
    sides = [(side + 2 * pad - (taps - 1) * gap - 1) // stride + 1 for side, pad, taps, gap, stride in axes]
    if sides != shapes[node.output][2:]:
        return node
    return dataclasses.replace(node, attributes=node.attributes | {"pads": pads * 2})


def make_optimizer(model: TorchNetwork, network: Network) -> torch.optim.SGD:
    undecayed = network.weights_of({"BatchNormalization"}, slice(1, 3))
    decayed = [p for name, p in model.parameters.items() if name not in undecayed]
    groups: list[dict[str, object]] = [
        {"params": decayed, "weight_decay": WEIGHT_DECAY},
        {"params": [p for name, p in model.parameters.items() if name in undecayed]},
    ]
    return torch.optim.SGD(groups, lr=LEARNING_RATE, fused=True)


def tensors_of(job: Job, kind: str) -> dict[str, Tensor]:
    return {name: to_tensor(array, torch.float32) for name, array in job.dump.arrays(kind).items()}


def check_translation(job: Job, network: Network) -> Shapes:
    """Before the network is made faster."""
    shapes: Shapes = {name: [*array.shape] for name, array in (network.weights | job.dump.arrays("inputs")).items()}
    outputs = TorchNetwork(network, [], torch.float32).outputs(tensors_of(job, "inputs"), shapes)
    answers = {name: output.numpy(force=True) for name, output in outputs.items()}
    require_agreement(answers, job.dump, tolerances.FP32_TRAINING_OUTPUT)
    return shapes


def checked_network(job: Job) -> Network:
    network = load_network(job.dump.model)
    shapes = check_translation(job, network)
    arrays = job.dump.arrays("inputs")
    network.nodes = [
        with_symmetric_padding(with_own_resizing(with_own_dropout(node, arrays)), shapes) for node in network.nodes
    ]
    return network


def training_pass(job: Job, network: Network) -> Pass:
    readers = network.reader_counts()
    inputs = {
        name: to_tensor(array, torch.float32) for name, array in job.dump.arrays("inputs").items() if readers[name]
    }
    targets = tensors_of(job, "targets")
    model = TorchNetwork(network, job.dump.arrays("gradients").keys(), torch.float32)
    optimizer = make_optimizer(model, network)

    def train() -> None:
        loss = loss_of(job.workload, model.outputs(inputs), targets)
        torch.autograd.backward(loss)
        if largest := LARGEST_GRADIENT_NORMS.get(job.workload.model):
            torch.nn.utils.clip_grad_norm_(model.parameters.values(), largest)
        optimizer.step()
        optimizer.zero_grad()
        if not math.isfinite(loss.item()):
            raise PeerError("PyTorch's loss is not finite")

    return train


def prepare(job: Job, tweaks: Tweaks) -> Pass:
    if KEEP_FREED_MEMORY in tweaks:
        keep_freed_memory()
    torch.set_flush_denormal(FLUSH_DENORMALS in tweaks)
    torch.set_num_threads(job.threads)
    run_pass = training_pass(job, checked_network(job))
    run_pass()  # it tunes, which is no part of the warm-up
    return run_pass


def peak_bytes(job: Job) -> int:
    """The most that its tensors hold at once in training. What its allocator wastes is not counted."""
    torch.set_num_threads(job.threads)
    network = checked_network(job)
    with torch.autograd.profiler.profile(profile_memory=True) as profile:  # type: ignore[no-untyped-call]
        training_pass(job, network)()
    assert profile.kineto_results
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    return int(max(itertools.accumulate(event.nbytes() for event in sorted(events, key=lambda each: each.start_ns()))))
