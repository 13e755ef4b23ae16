"""Whole models, as dumped, against ONNX Runtime and PyTorch."""

import filecmp
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import tolerances
from network import load_network
from program import Workload
from small_models import CONVOLUTIONAL_CLASSIFIERS, MODELS, small_workloads, uses_batch_statistics
from torch_losses import loss_of
from torch_network import TorchNetwork, to_tensor

APIS = ["cpu", "vulkan"]
CONSTANT_BATCH_NORM_SCALES = {"inception-v3", "inception-v4", "inception-resnet-v2"}

# The ordinary tests. All other cases are marked as full.
QUICK_INFERENCE = {
    "cpu": [
        *["alexnet", "resnet-50", "inception-v3", "mobilenet-v2", "resnet-32-cifar", "darknet19"],
        *["srcnn-ai-benchmark", "lstm-sentiment", "opennmt-small"],
    ],
    "vulkan": ["alexnet", "mobilenet-v2", "srcnn-ai-benchmark"],
    "reference": ["mobilenet-v2", "ssd300", "srgan", "icnet", "pixel-rnn"],
}
QUICK_TRAINING = ["alexnet", "mobilenet-v2", "srcnn-ai-benchmark", "opennmt-small"]


def title(workload):
    return workload.model if workload.variant == "usual" else f"{workload.model}-{workload.variant}"


def case(workload, *device, quick=()):
    name = "-".join([title(workload), workload.size or "own-size", *device, workload.precision])
    return pytest.param(workload, *device, id=name, marks=() if title(workload) in quick else pytest.mark.full)


def inference_cases():
    for workload in small_workloads("inference"):
        for device, quick in QUICK_INFERENCE.items():
            if device in APIS or title(workload) in quick:
                yield case(workload, device, quick=quick)
        yield case(replace(workload, precision="fp16"), "vulkan")
    for model in CONVOLUTIONAL_CLASSIFIERS:
        # With two classes and two items, one chance tie would count as a quarter of the logits being saturated.
        batch = 16 if model == "darknet19" else 2
        yield from (case(Workload(model, "inference", batch), api) for api in APIS)


def test_every_model_is_listed(program):
    assert MODELS.keys() == program.default_batches.keys()


def attribute_value(attribute):
    return attribute.s.decode() if attribute.HasField("s") else onnx.helper.get_attribute_value(attribute)


def check_our_reader(file, workload):
    network = load_network(file)
    model = onnx.load(file)
    for ours, theirs in zip(network.nodes, model.graph.node, strict=True):
        inputs = [name for name in theirs.input if name]
        assert (ours.operator, ours.inputs, ours.output) == (theirs.op_type, inputs, theirs.output[0])
        assert ours.attributes == {each.name: attribute_value(each) for each in theirs.attribute}
    for tensor in model.graph.initializer:
        assert np.array_equal(network.weights[tensor.name], onnx.numpy_helper.to_array(tensor))
    if workload.model in CONVOLUTIONAL_CLASSIFIERS and workload.variant == "usual":
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        values = [*graph.input, *graph.value_info, *graph.output]
        shapes = {value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in values}
        assert network.shapes.items() <= shapes.items()


def checked_dump(program, workload, device, folder):
    # A software driver takes seconds to compile each candidate, and the operator table has checked them all.
    options = ["--tuning-limit", "0"] if device == "vulkan" else []
    dump = program.dump(workload, device if device == "reference" else program.device(device)["id"], folder, *options)
    onnx.checker.check_model(dump.model, full_check=True)
    inputs = dump.arrays("inputs")
    if "images" in inputs:
        assert inputs["images"].shape[:2] == (workload.batch, 3)
        assert workload.size in (None, "{}x{}".format(*inputs["images"].shape[2:]))
    else:
        (sequence,) = (inputs[name] for name in ["sequence", "source", "tokens"] if name in inputs)
        assert sorted(sequence.shape[:2]) == sorted([workload.batch, int(workload.size)])
    return dump


def check(what, error, tolerance):
    print(f"\n    {what}: {error:.1e} (allowed {tolerance:.0e})", end=" ")
    assert error < tolerance, what


def run_onnx_runtime(model, inputs):
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, inputs), strict=True))


def logits_along(dump, tokens):
    """For each step of a greedy decoder, if the earlier steps had chosen these tokens."""
    model = onnx.load(dump.model)
    inputs = dump.arrays("inputs")
    choices = [node for node in model.graph.node if node.op_type == "ArgMax"]
    del model.graph.output[:]
    for node, chosen in zip(choices, tokens, strict=True):
        inputs[node.output[0]] = chosen[:, None]
        model.graph.input.append(onnx.helper.make_tensor_value_info(node.output[0], onnx.TensorProto.INT64, None))
        model.graph.output.add(name=node.input[0])
        model.graph.node.remove(node)
    return np.stack(list(run_onnx_runtime(model.SerializeToString(), inputs).values()))


def check_tokens(dump, precision):
    """In 16 bits a near tie may fall the other way and change all that follows, so each choice is judged by itself."""
    tokens = dump.arrays("outputs")["tokens"]
    assert len(np.unique(tokens)) > tokens.size / 2
    if precision == "fp16":
        shortfall = tolerances.shortfall(logits_along(dump, tokens), tokens)
        check("the chosen tokens' logits below ONNX Runtime's best", shortfall, tolerances.FP16_OUTPUT)
    else:
        np.testing.assert_array_equal(
            tokens, run_onnx_runtime(dump.model, dump.arrays("inputs"))["tokens"], strict=True
        )


@pytest.mark.parametrize(("workload", "device"), list(inference_cases()))
def test_inference(program, scratch, workload, device):
    dump = checked_dump(program, workload, device, scratch)
    if device != "vulkan":  # the file is the same from every device
        check_our_reader(dump.model, workload)
    outputs = dump.arrays("outputs")
    if "tokens" in outputs:
        check_tokens(dump, workload.precision)
        return
    expected = run_onnx_runtime(dump.model, dump.arrays("inputs"))
    assert outputs.keys() == expected.keys()
    tolerance = tolerances.FP16_OUTPUT if workload.precision == "fp16" else tolerances.FP32_OUTPUT
    for name, output in outputs.items():
        check(f"{name} against ONNX Runtime", tolerances.relative_error(output, expected[name]), tolerance)
        # An output that ignored the input would agree whatever the layers in between did.
        difference = tolerances.relative_error(output[0], output[1])
        print(f"and between two items {difference:.1e}", end=" ")
        assert difference > 10 * tolerances.FP32_OUTPUT
        assert tolerances.saturated_share(output) < tolerances.SATURATED_SHARE


def layer_weights(network, model):
    """Trainable weights that the graph itself shows, so that a missing gradient file cannot excuse itself."""
    if model == "icnet":  # only its last layer is trained
        return set([node for node in network.nodes if node.operator == "Conv"][-1].inputs[1:])
    weights = network.weights_of({"Conv", "ConvTranspose", "Gemm"}, slice(1, 3))
    weights |= network.weights_of({"Gather"}, slice(1))
    if model != "srgan":  # whose batch norms are frozen
        weights |= network.weights_of({"BatchNormalization"}, slice(1, 3))
    if model in CONSTANT_BATCH_NORM_SCALES:
        scales = network.weights_of({"BatchNormalization"}, slice(1, 2))
        assert all(np.all(network.weights[name] == 1) for name in scales)
        weights -= scales
    return weights & network.weights.keys()


def tensors(dump, kind):
    return {name: to_tensor(array, torch.float64) for name, array in dump.arrays(kind).items()}


@pytest.mark.parametrize(
    "workload", [case(workload, quick=QUICK_TRAINING) for workload in small_workloads("training")], scope="class"
)
class TestTraining:
    @pytest.fixture(scope="class")
    @staticmethod
    def reference(program, workload):
        with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
            yield checked_dump(program, workload, "reference", Path(folder))

    def test_reference(self, program, workload, reference):
        check_our_reader(reference.model, workload)
        network = load_network(reference.model)
        gradients = reference.arrays("gradients")
        assert gradients.keys() >= layer_weights(network, workload.model)
        assert sum(array.size for array in gradients.values()) == program.describe(workload)["parameters"]
        for node in network.nodes:
            if node.operator == "BatchNormalization":
                assert node.attributes.get("training_mode", 0) == uses_batch_statistics(
                    workload.model, workload.variant
                )

        peer = TorchNetwork(network, gradients.keys(), torch.float64)
        outputs = peer.outputs(tensors(reference, "inputs"))
        for output in outputs.values():
            output.retain_grad()
        loss_of(workload, outputs, tensors(reference, "targets")).backward()

        tolerance = tolerances.FLOAT64_TENSOR
        for name, output in outputs.items():
            ours, seed = (reference.arrays(kind)[name] for kind in ["outputs", "output_gradients"])
            check(f"{name} against PyTorch", tolerances.relative_error(ours, output.numpy(force=True)), tolerance)
            check("the loss's gradient", tolerances.relative_error(seed, output.grad.numpy()), tolerance)
        errors = tolerances.tensor_errors(gradients, {name: p.grad.numpy() for name, p in peer.parameters.items()})
        worst = max(errors, key=errors.get)
        check(f"worst of {len(errors)} gradients, {worst}", errors[worst], tolerance)

    @pytest.mark.parametrize("api", APIS)
    def test_backend(self, program, scratch, workload, reference, api):
        dump = checked_dump(program, workload, api, scratch)
        assert filecmp.cmp(dump.model, reference.model, shallow=False)
        for kind in ["inputs", "targets"]:
            assert tolerances.whole_error(dump.arrays(kind), reference.arrays(kind)) == 0

        for kind, tolerance in [
            ("outputs", tolerances.FP32_TRAINING_OUTPUT),
            ("output_gradients", tolerances.FP32_TRAINING_OUTPUT),
            ("gradients", tolerances.FP32_WHOLE_GRADIENT),
        ]:
            error = tolerances.whole_error(dump.arrays(kind), reference.arrays(kind))
            check(f"{kind} against the reference", error, tolerance)

    @pytest.mark.full
    def test_vulkan_fp16(self, program, scratch, workload, reference):
        """ReLUs flip too often in 16 bits for a tight limit. Gradients that are not finite, or all zero, miss this."""
        dump = checked_dump(program, replace(workload, precision="fp16"), "vulkan", scratch)
        for kind in ["outputs", "gradients"]:
            check(f"{kind} against the reference", tolerances.whole_error(dump.arrays(kind), reference.arrays(kind)), 1)
        for output in dump.arrays("outputs").values():
            assert tolerances.saturated_share(output) < tolerances.SATURATED_SHARE
