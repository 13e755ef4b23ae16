"""What a result says ran is what ran: its items, its size and its FLOPs."""

import numpy as np
import pytest
from graphs import write_classifier, write_graph

from program import ProgramError

ONE = np.array([0])
PIXELS = """f = Cast <to = 1> (x)  t = Transpose <perm = [2, 0, 1]> (f)  u = Unsqueeze (t, first)
    y = Conv <pads = [1, 1, 1, 1]> (u, w)"""
WORDS = "q = Gather (table, x)  y = LSTM <hidden_size = 8> (q, into, back)"
ATTENTION = "t = Transpose (x)  s = MatMul (x, t)  p = Softmax (s)  y = MatMul (p, x)"
TURNED = "t = Transpose <perm = [1, 0, 2]> (x)  m = ReduceMean <axes = [1]> (t)  y = MatMul (m, v)"
WEIGHTS = {"w": (8, 3, 3, 3), "first": ONE, "table": (50, 10), "into": (1, 32, 10), "back": (1, 32, 8), "v": (16, 4)}


def measure(program, file, *options):
    options = ["--device", "cpu", "--iterations", "3", "--db", str(file.with_name("history")), *options]
    return program.call("run", "--model", str(file), *options)["results"][0]


@pytest.mark.parametrize(
    ("given", "nodes", "items", "size", "unit"),
    [
        ("uint8[64, 48, 3]", PIXELS, 1, (64, 48), "images/s"),
        ("uint8[height, width, 3]", PIXELS, 1, (224, 224), "images/s"),
        ("float[3, 20, 24]", "u = Unsqueeze (x, first)  y = Conv (u, w)", 1, (20, 24), "images/s"),
        ("int64[35, 1]", WORDS, 1, (35, 1), "sequences/s"),
        ("int64[35, 20]", WORDS, 20, (35, 1), "sequences/s"),
        ("float[12, 16]", ATTENTION, 1, (12, 1), "items/s"),
        ("float[9, 5, 16]", TURNED, 5, (9, 1), "sequences/s"),
        ("float[6, 16]", "m = MatMul (x, v)  y = Softmax (m)", 6, (16, 1), "items/s"),
        ("float[4, 3, 10, 12]", "c = Conv (x, w)  y = GlobalMaxPool (c)", 4, (10, 12), "images/s"),
        ("float[8, 3, 10, 12]", "c = Conv (x, w)  y = ReduceMean <axes = [0]> (c)", 1, (10, 12), "items/s"),
        ("float[1] time, float[8, 3, 10, 12]", "c = Conv (x, w)  y = Mul (c, time)", 8, (10, 12), "images/s"),
        ("float[None, 3, None, None]", "y = Conv (x, w)", 1, (224, 224), "images/s"),
    ],
)
def test_an_axis_is_the_batch_only_if_its_items_never_mix(program, scratch, given, nodes, items, size, unit):
    result = measure(
        program, write_graph(scratch / "net.onnx", f"g ({given} x) => (float[] y) {{ {nodes} }}", **WEIGHTS)
    )
    assert (result["batch"], tuple(result["size"].values()), result["unit"]) == (items, size, unit)
    assert result["throughput"] * result["median_ms"] == pytest.approx(1000 * items)


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ("N, 3, 48, W", ["--size", "32x320"], "the nearest is 48x320"),
        ("N, 3, side, side", ["--size", "32x64"], "the nearest is 32x32"),
        ("N, 3, H, W", ["--size", "32x64", "--dim", "H=16"], "the nearest is 16x64"),
        ("N, 3, H, W", ["--batch", "2", "--dim", "N=4"], "its batch at 4"),
    ],
)
def test_a_size_that_cannot_be_honoured_is_refused(program, scratch, shape, options, cause):
    with pytest.raises(ProgramError, match=f"(?s)exit code 2.*{cause}"):
        measure(program, write_classifier(scratch / "net.onnx", shape), *options)


def test_a_product_of_constants_is_not_counted(program, scratch):
    text = "g (float[batch, 64] x) => (float[batch, 64] y) { d = MatMul (a, b)  v = Add (w, d)  y = MatMul (x, v) }"
    file = write_graph(scratch / "lora.onnx", text, a=(64, 32), b=(32, 64), w=(64, 64))
    assert measure(program, file)["flops"] == 2 * 64 * 64
    assert program.call("describe", "--model", str(file))["macs"] == 64 * 64
    # Trained, the two factors are multiplied in every pass, and get a gradient each.
    assert measure(program, file, "--mode", "training")["flops"] == 2 * (2 * 64 * 64 + 3 * 64 * 32 * 64)
