"""ONNX's operators that move or resample values, as PyTorch calls."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from network import Network, Node

Operation = Callable[..., Tensor]


def sliced(x: Tensor, starts: Tensor, ends: Tensor, axes: Tensor, steps: Tensor | None = None) -> Tensor:
    """Along one axis. PyTorch's own slices cannot run backwards."""
    axis = int(axes)
    places = range(x.shape[axis])[int(starts) : int(ends) : 1 if steps is None else int(steps)]
    if places.step == 1:
        return x.narrow(axis, places.start, len(places))
    return x.index_select(axis, torch.tensor(places, device=x.device))


def padded(x: Tensor, pads: Tensor) -> Tensor:
    """ONNX lists all beginnings and then all ends; PyTorch lists pairs, from the last axis."""
    return functional.pad(x, pads.reshape(2, -1).T.flip(0).flatten().tolist())


def depth_to_space(x: Tensor, side: int) -> Tensor:
    """ONNX's default order has the block's rows and columns outside the channels; pixel_shuffle has them inside."""
    return functional.pixel_shuffle(torch.unflatten(x, 1, (side * side, -1)).transpose(1, 2).flatten(1, 2), side)


def resized_asymmetrically(x: Tensor, sides: list[int]) -> Tensor:
    """Output i lies at i x input size / output size, with no half-pixel shift. PyTorch has no such bilinear mode."""
    for axis, side in zip((2, 3), sides, strict=True):
        x = x.movedim(axis, -1)
        scaled = torch.arange(side, device=x.device) * x.shape[-1]
        low = scaled // side
        high = (low + 1).clamp(max=x.shape[-1] - 1)
        x = torch.lerp(x[..., low], x[..., high], (scaled % side).to(x.dtype) / side)
        x = x.movedim(-1, axis)
    return x


def resize(node: Node, network: Network) -> Operation:
    sides = network.integers(node.inputs[-1])[2:]
    match [node.attributes.get(name) for name in ("mode", "coordinate_transformation_mode", "nearest_mode")]:
        case ["linear", "align_corners", _]:
            return lambda x, _: functional.interpolate(x, sides, mode="bilinear", align_corners=True)
        case ["linear", "asymmetric", _]:
            return lambda x, _: resized_asymmetrically(x, sides)
        case ["nearest", "asymmetric", "floor"]:
            return lambda x, _: functional.interpolate(x, sides, mode="nearest")
    raise NotImplementedError(f"no PyTorch translation of Resize with {node.attributes}")


def bind_rearrangement(node: Node, network: Network) -> Operation:
    match node.operator:
        case "Concat":
            return lambda *parts: torch.cat(parts, dim=node.attributes["axis"])
        case "DepthToSpace" if "mode" not in node.attributes:
            return partial(depth_to_space, side=node.attributes["blocksize"])
        case "Expand":
            return lambda x, shape: x.expand(shape.tolist())
        case "Flatten":
            return partial(torch.flatten, start_dim=1)
        case "Gather" if "axis" not in node.attributes:
            return lambda table, numbers: functional.embedding(numbers, table)
        case "Pad":
            return padded
        case "Reshape":
            return lambda x, shape: x.reshape(shape.tolist())
        case "Resize":
            return resize(node, network)
        case "Slice":
            return sliced
        case "Transpose":
            return partial(torch.permute, dims=node.attributes["perm"])
    raise NotImplementedError(f"no PyTorch translation of {node.operator}")
