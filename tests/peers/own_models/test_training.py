"""The gradients that are derived for a file, against PyTorch's for the module that it was exported from."""

import warnings

import numpy as np
import pytest
import torch
from graphs import dump_file, error_against_onnx_runtime, write_graph
from torch import nn
from torch.nn import functional
from torch.onnx import TrainingMode

import tolerances


class Convolutional(nn.Module):
    example = torch.zeros(3, 3, 12, 10)

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.SiLU(), nn.LocalResponseNorm(3))
        self.excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(8, 8, 1), nn.Hardsigmoid())
        self.body = nn.Sequential(
            nn.Conv2d(8, 16, 3, padding=2, dilation=2, groups=8),
            nn.PReLU(16),
            nn.Conv2d(16, 8, 3, padding=1, groups=2),
            nn.GroupNorm(2, 8),
            nn.Mish(),
            nn.ConvTranspose2d(8, 8, 4, 2, 1),
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.Upsample(scale_factor=2, mode="bilinear"),
            nn.PixelShuffle(2),
            nn.ReflectionPad2d(1),
            nn.AvgPool2d(3, 2, 1),
        )
        self.head = nn.Linear(8 * 6 * 5, 7)

    def forward(self, x):
        x = self.stem(x)
        x = x * self.excite(x)
        return self.head(x.flatten(1)), self.body(x)


class Attending(nn.Module):
    example = torch.zeros(3, 6, dtype=torch.int64)

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(20, 16)
        self.places = nn.Parameter(torch.randn(1, 9, 16))
        self.layer = nn.TransformerEncoderLayer(16, 2, 24, dropout=0, activation="gelu", batch_first=True)

    def forward(self, tokens):
        x = self.layer(self.words(tokens) + self.places[:, : tokens.shape[1]])
        return (x[:, 0] @ self.words.weight.T,)


class Recurrent(nn.Module):
    example = torch.zeros(3, 5, 4)

    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 6)
        self.lstm = nn.LSTM(6, 5, bidirectional=True, batch_first=True)
        self.gru = nn.GRU(10, 4, batch_first=True)

    def forward(self, x):
        return (self.gru(self.lstm(self.first(x))[0])[0],)


def exported(kind, folder, opset, training=TrainingMode.EVAL):
    torch.manual_seed(1)
    module = kind()
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(torch.randn_like(parameter) * 0.1)  # the exporter would merge equal ones
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module,
            (kind.example,),
            folder / "own.onnx",
            input_names=["x"],
            opset_version=opset,
            do_constant_folding=False,
            training=training,
            dynamo=False,
        )
    return module, folder / "own.onnx"


CASES = [(Convolutional, 11), (Convolutional, 18), (Attending, 14), (Attending, 20), (Recurrent, 9), (Recurrent, 17)]


@pytest.mark.parametrize(("kind", "opset"), CASES)
@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_inference(program, scratch, kind, opset, device):
    _, file = exported(kind, scratch, opset)
    assert error_against_onnx_runtime(file, dump_file(program, file, device, scratch / "dump")) < tolerances.FP32_OUTPUT


def assert_same_gradients(module, dump):
    x = torch.tensor(dump.arrays("inputs")["x"])
    outputs = module.double().train()(x.double() if x.is_floating_point() else x)
    by_shape = {array.shape: name for name, array in dump.arrays("outputs").items()}
    seeds = [torch.tensor(dump.arrays("output_gradients")[by_shape[each.shape]]).double() for each in outputs]
    torch.autograd.backward(outputs, seeds)
    expected = {name: parameter.grad.numpy() for name, parameter in module.named_parameters()}
    errors = tolerances.tensor_errors(dump.arrays("gradients"), expected)
    assert max(errors.values()) < tolerances.FP32_TRAINING_OUTPUT, errors


@pytest.mark.parametrize(("kind", "opset"), CASES)
@pytest.mark.parametrize("device", ["cpu", pytest.param("vulkan", marks=pytest.mark.full)])
def test_gradients(program, scratch, kind, opset, device):
    module, file = exported(kind, scratch, opset)
    assert_same_gradients(module, dump_file(program, file, device, scratch / "dump", "--mode", "training"))


@pytest.mark.parametrize("opset", [11, 18])
def test_an_export_in_training_mode_trains_as_any_other(program, scratch, opset):
    def training_of(file):
        description = program.call("describe", "--model", str(file), "--mode", "training")
        return description["parameters"], description["flops"], description["memory_bytes"]

    usual = training_of(exported(Convolutional, scratch, opset)[1])
    module, file = exported(Convolutional, scratch, opset, TrainingMode.TRAINING)
    assert training_of(file) == usual
    assert usual[0] == sum(parameter.numel() for parameter in module.parameters())
    assert_same_gradients(module, dump_file(program, file, "cpu", scratch / "training", "--mode", "training"))

    dump = dump_file(program, file, "cpu", scratch / "inference")
    expected = {
        tuple(each.shape): each.detach().numpy() for each in module(torch.tensor(dump.arrays("inputs")["x"]).double())
    }
    for output in dump.arrays("outputs").values():
        assert tolerances.relative_error(output, expected[output.shape]) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize("channels", [1, 4])
def test_running_statistics_that_are_read_are_no_parameters(program, scratch, channels):
    text = f"""g (float[3, {channels}, 5, 5] x) => (float[] y, float[] m, float[] w) {{
        y, m, w = BatchNormalization <training_mode = 1> (x, s, b, mean, variance) }}"""
    own = (channels,)
    file = write_graph(scratch / "a.onnx", text, s=own, b=own, mean=own, variance=np.ones(own, np.float32))
    assert program.call("describe", "--model", str(file))["parameters"] == 2 * channels
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT


def test_an_old_batch_norm_in_a_branch_takes_the_statistics_of_its_batch(program, scratch):
    text = """g (float[3, 4, 5, 5] x) => (float[] y) {
        y = If (c) <then_branch = t () => (float[] u) { u, m, w, p, q = BatchNormalization (x, s, b, mean, variance) },
                    else_branch = e () => (float[] v) { v = Relu (x) }> }"""
    ones, zeros = np.ones(4, np.float32), np.zeros(4, np.float32)
    file = write_graph(scratch / "a.onnx", text, 11, c=np.array(True), s=ones, b=zeros, mean=ones, variance=ones)
    dump = dump_file(program, file, "cpu", scratch / "dump")
    expected = torch.nn.functional.batch_norm(torch.tensor(dump.arrays("inputs")["x"]), None, None, training=True)
    assert tolerances.relative_error(dump.arrays("outputs")["y"], expected.numpy()) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize("device", ["reference", "cpu", "vulkan"])
@pytest.mark.parametrize("width", [1, 4])
def test_a_vector_that_is_read_in_parts(program, scratch, device, width):
    """The gradients of three or more parts are joined in one step."""
    text = """g (float[3, 2, 5, 4] x) => (float[] u, float[] v, float[] w) {
        p, q, r = Split (b)   u = Add (x, p)   v = Add (x, q)   w = Add (x, r) }"""
    file = write_graph(scratch / "a.onnx", text, b=(3 * width,))
    dump = dump_file(program, file, device, scratch / "dump", "--mode", "training")
    expected = np.concatenate([dump.arrays("output_gradients")[name].reshape(-1, width).sum(axis=0) for name in "uvw"])
    assert tolerances.relative_error(dump.arrays("gradients")["b"], expected) < tolerances.FP32_OUTPUT


def test_default_loss(program, scratch):
    _, file = exported(Convolutional, scratch, 18)
    dump = dump_file(program, file, "reference", scratch / "dump", "--mode", "training")
    for name, output in dump.arrays("outputs").items():
        gradient = dump.arrays("output_gradients")[name]
        if output.ndim == 2:  # the cross-entropy's, with one label in each row
            labels = functional.softmax(torch.tensor(output), 1).numpy() - gradient * len(output)
            np.testing.assert_allclose(np.sort(labels), np.tile([0, 0, 0, 0, 0, 0, 1], (3, 1)), atol=1e-5)
        else:  # error / sqrt(1 + error^2), from targets with a deviation of 1
            slope = gradient * output.size
            assert np.std(output - slope / np.sqrt(1 - slope**2)) == pytest.approx(1, abs=0.1)
