"""A network as PyTorch calls. They are bound once, so that a pass costs what a hand-written module's would."""

from collections.abc import Collection
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from network import Network, Node
from program import Array
from torch_rearranging import Operation, bind_rearrangement

# Their gradients do not need their outputs, so an activation may overwrite those, as in torchvision's models.
OVERWRITABLE = {"Add", "BatchNormalization", "Conv", "Gemm"}
WITHOUT_ATTRIBUTES: dict[str, Operation] = {
    "Add": torch.add,
    "Div": torch.div,
    "Erf": torch.erf,
    "Gemm": functional.linear,
    "MatMul": torch.matmul,
    "Mul": torch.mul,
    "Sigmoid": torch.sigmoid,
    "Sqrt": torch.sqrt,
    "Sub": torch.sub,
    "Tanh": torch.tanh,
}


def to_tensor(array: Array, dtype: torch.dtype) -> Tensor:
    tensor = torch.tensor(array, dtype=dtype if array.dtype.kind == "f" else None)
    return tensor.to(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor


def with_padding(node: Node, operation: Operation, fill: float) -> Operation:
    """PyTorch's own padding is symmetric, so any other needs a padded copy."""
    top, left, bottom, right = node.pads
    if (top, left) == (bottom, right):
        return partial(operation, padding=(top, left))
    return lambda x, *weights: operation(functional.pad(x, (left, right, top, bottom), value=fill), *weights)


def convolution(node: Node) -> Operation:
    groups = node.attributes.get("group", 1)
    convolve = partial(functional.conv2d, stride=node.strides, dilation=node.dilations, groups=groups)
    return with_padding(node, convolve, 0.0)


def transposed_convolution(node: Node) -> Operation:
    if any(node.pads):
        raise NotImplementedError(f"{node.output} is a padded ConvTranspose")
    return partial(functional.conv_transpose2d, stride=node.strides)


def max_pool(node: Node) -> Operation:
    pool = partial(functional.max_pool2d, kernel_size=node.attributes["kernel_shape"], stride=node.strides)
    return with_padding(node, pool, -torch.inf)


def average_pool(node: Node) -> Operation:
    kernel = node.attributes["kernel_shape"]
    pool = partial(functional.avg_pool2d, kernel_size=kernel, stride=node.strides, count_include_pad=False)
    padded = with_padding(node, pool, 0.0)
    if node.pads[:2] == node.pads[2:]:
        return padded
    return lambda x: padded(x) / padded(torch.ones_like(x))  # takes the copy's zeros out of the count again


def batch_norm(node: Node) -> Operation:
    training = bool(node.attributes.get("training_mode", 0))
    momentum = 1 - node.attributes.get("momentum", 0.9)  # ONNX weighs the old statistics, PyTorch the new
    normalise = partial(functional.batch_norm, training=training, momentum=momentum, eps=node.epsilon)
    return lambda x, scale, bias, mean, variance: normalise(x, mean, variance, scale, bias)


def bind(node: Node, network: Network, in_place: bool) -> Operation:
    match node.operator:
        case "ArgMax":
            return partial(torch.argmax, dim=node.attributes["axis"], keepdim=True)
        case "AveragePool":
            return average_pool(node)
        case "BatchNormalization":
            return batch_norm(node)
        case "Clip":
            low, high = network.clip_bounds(node)
            return lambda x, *_: functional.hardtanh(x, low, high, in_place)
        case "Conv":
            return convolution(node)
        case "ConvTranspose":
            return transposed_convolution(node)
        case "Dropout":
            return partial(functional.dropout, p=node.attributes["ratio"])
        case "GlobalAveragePool":
            return partial(functional.adaptive_avg_pool2d, output_size=1)
        case "InstanceNormalization":
            return lambda x, scale, bias: functional.instance_norm(x, weight=scale, bias=bias, eps=node.epsilon)
        case "LayerNormalization":
            return lambda x, scale, bias: functional.layer_norm(x, scale.shape, scale, bias, node.epsilon)
        case "LeakyRelu":
            return partial(functional.leaky_relu, negative_slope=node.attributes["alpha"], inplace=in_place)
        case "MaxPool":
            return max_pool(node)
        case "ReduceSum":
            return lambda x, axes: x.sum(axes.tolist(), keepdim=True)
        case "Relu":
            return torch.relu_ if in_place else torch.relu
        case "Softmax":
            return partial(torch.softmax, dim=node.attributes["axis"])
    return WITHOUT_ATTRIBUTES.get(node.operator) or bind_rearrangement(node, network)


class TorchNetwork:
    def __init__(self, network: Network, trainable: Collection[str], dtype: torch.dtype) -> None:
        self._weights = {name: to_tensor(array, dtype) for name, array in network.weights.items()}
        self.parameters = {name: self._weights[name].requires_grad_() for name in trainable}

        readers = network.reader_counts()
        overwritable = {node.output for node in network.nodes if node.operator in OVERWRITABLE}
        last_reader = {name: node for node in network.nodes for name in node.inputs}
        self._outputs = network.outputs
        self._steps = []
        for node in network.nodes:
            in_place = node.inputs[0] in overwritable and readers[node.inputs[0]] == 1
            finished = {name for name in node.inputs if last_reader[name] is node}
            self._steps.append((node, bind(node, network, in_place), finished))

    def outputs(self, inputs: dict[str, Tensor], shapes: dict[str, list[int]] | None = None) -> dict[str, Tensor]:
        """Adds the shapes of the nodes' outputs to `shapes`."""
        values = self._weights | inputs
        for node, operation, finished in self._steps:
            values[node.output] = operation(*[values[name] for name in node.inputs])
            if shapes is not None:
                shapes[node.output] = [*values[node.output].shape]
            for name in finished:
                del values[name]
        return {name: values[name] for name in self._outputs}
