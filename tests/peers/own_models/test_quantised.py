"""Quantised files, as ONNX Runtime's quantisers write them."""

import logging

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import dump_file, error_against_onnx_runtime, refusal, write_graph
from layer_by_layer import agreement_of
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import tolerances
from program import Program

logging.getLogger().setLevel(logging.ERROR)  # the quantisers advise on every call

# Padded, strided, dilated, grouped and depthwise layers, and each operator that has a quantised form. Its means are
# of odd numbers of levels, so that none is a tie, which may be rounded either way.
NETWORK = """g (float[2, 3, 12, 10] x) => (float[2, 5] y) {
    a = Conv <pads = [1, 1, 1, 1]> (x, w1, b1)   r = Relu (a)
    p = MaxPool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]> (r)
    d = Conv <group = 8, pads = [1, 0, 1, 2]> (p, w2, b1)   l = LeakyRelu <alpha = 0.2> (d)
    e = Conv <group = 2, dilations = [2, 2], pads = [2, 2, 2, 2]> (l, w3)   s = Sigmoid (e)   m = Mul (e, s)
    sum = Add (m, p)   c = Concat <axis = 1> (sum, p)   f = Conv <strides = [2, 1]> (c, w4, b4)
    v = AveragePool <kernel_shape = [1, 3]> (f)   o = GlobalAveragePool (v)   t = Flatten (o)
    h = Gemm <transB = 1> (t, w5, b5)   z = MatMul (h, w6)   y = Softmax (z) }"""
WEIGHTS = {
    "w1": (8, 3, 3, 3), "b1": (8,), "w2": (8, 1, 3, 3), "w3": (8, 4, 3, 3), "w4": (7, 16, 1, 1), "b4": (7,),
    "w5": (9, 7), "b5": (9,), "w6": (9, 5),
}  # fmt: skip
ENCODER = """g (int32[2, 5] ids) => (float[2, 5, 8] y) {
    e, lengths = com.microsoft.EmbedLayerNormalization (ids, , words, places, , g, b)
    a = com.microsoft.Attention <num_heads = 2> (e, w, c)   m = MatMul (a, v)   n = Add (m, b)
    r = Relu (n)   q = MatMul (r, u)   k = MatMul (r, v)   y = Add (q, k) }"""
ENCODER_WEIGHTS = {
    "words": (20, 8),
    "places": (9, 8),
    "g": (8,),
    "b": (8,),
    "w": (8, 24),
    "c": (24,),
    "v": (8, 8),
    "u": (8, 8),
}

# ONNX Runtime's own operators: those that its quantisers must make of the two, and those with tests of their own.
LAYERS = ["Add", "AveragePool", "Concat", "GlobalAveragePool", "LeakyRelu", "Mul", "Sigmoid", "Softmax"]
OF_NETWORK = {"QGemm", *(f"QLinear{name}" for name in LAYERS)}
OF_CONTRIB_QDQ = {"QuantizeLinear", "DequantizeLinear"}
OF_ENCODER = {"QAttention", "QEmbedLayerNormalization", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"}
ALONE = {"QLinearWhere", "DynamicQuantizeLSTM", "MatMulNBits", "GatherBlockQuantized"}
QUANTISED_OPERATORS = OF_NETWORK | OF_CONTRIB_QDQ | OF_ENCODER | ALONE

UNSIGNED = {"activation_type": QuantType.QUInt8, "weight_type": QuantType.QUInt8}
STATIC = {
    "qdq": {},
    "qdq-symmetric": {"per_channel": True, "extra_options": {"ActivationSymmetric": True, "AddQDQPairToWeight": True}},
    "qdq-unsigned": {**UNSIGNED, "per_channel": True},
    "qoperator": {**UNSIGNED, "quant_format": QuantFormat.QOperator},
    "qoperator-mixed": {
        "activation_type": QuantType.QUInt8,
        "per_channel": True,
        "reduce_range": True,
        "quant_format": QuantFormat.QOperator,
    },
    "qdq-contrib": {"extra_options": {"UseQDQContribOps": True}},
}


class Samples:
    def __init__(self):
        random = np.random.default_rng(2)
        self._all = iter([{"x": random.normal(size=(2, 3, 12, 10)).astype(np.float32)} for _ in range(4)])

    def get_next(self):
        return next(self._all, None)


def quantised_network(folder, opset=17, **options):
    plain = write_graph(folder / "float.onnx", NETWORK, opset, **WEIGHTS)
    quantization.quantize_static(plain, folder / "a.onnx", Samples(), **options)
    return folder / "a.onnx"


def optimised(file):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(file.with_stem("optimised"))
    onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return file.with_stem("optimised")


def operators_in(file):
    return {node.op_type for node in onnx.load(file).graph.node}


def assert_agrees_by_layer(program, file, folder, *options, device="cpu", layers=2):
    agreement = agreement_of(program, file, device, folder, *options)
    assert agreement.layers >= layers
    assert agreement.largest_step <= 1
    assert agreement.differing <= 0.1  # truncating would change half
    assert agreement.error < tolerances.FP32_OUTPUT


def kernels_of(program, file, *options):
    result = program.run_model(file, "cpu", "--iterations", "2", "--kernels", "portable", *options)[0]
    return result, " ".join(use["kernel"] for use in result["kernels_used"])


@pytest.mark.parametrize("form", STATIC)
def test_static_forms(program, scratch, form):
    file = quantised_network(scratch, **STATIC[form])
    assert_agrees_by_layer(program, file, scratch, layers=12)
    result, kernels = kernels_of(program, file)
    assert (result["precision"], result["accumulator"]) == ("int8", "int32")
    assert "convolution: tiles" in kernels
    assert all("pairs" in use["kernel"] for use in result["kernels_used"] if use["kernel"].startswith("convolution"))


@pytest.mark.parametrize("precision", ["int8", "fp32"])
@pytest.mark.parametrize("length", [3, 7])
def test_quantising_keeps_the_number_of_parameters(program, scratch, precision, length):
    """A pass reads only a part of the table of positions, and the scales of the filters are no parameters."""
    text = f"""g (int64[2, {length}] ids) => (float[2, {length}, 6] y) {{
        e = Gather (words, ids)   p = Gather (places, first)   s = Add (e, p)   m = MatMul (s, w)   y = Add (m, b) }}"""
    weights = {"words": (20, 8), "places": (9, 8), "w": (8, 6), "b": (6,)}
    plain = write_graph(scratch / "float.onnx", text, first=np.arange(length), **weights)
    quantization.quantize_dynamic(plain, scratch / "a.onnx", per_channel=True)
    description = program.call("describe", "--model", str(scratch / "a.onnx"), "--precision", precision)
    assert description["parameters"] == sum(np.prod(shape) for shape in weights.values())


def test_the_quantiser_writes_the_operators_that_are_claimed(scratch):
    assert operators_in(quantised_network(scratch, **STATIC["qoperator"])) >= OF_NETWORK | {
        "QLinearConv",
        "QLinearMatMul",
    }
    nodes = onnx.load(quantised_network(scratch, **STATIC["qdq-contrib"])).graph.node
    assert {node.op_type for node in nodes if node.domain == "com.microsoft"} == OF_CONTRIB_QDQ


def test_where_on_levels(program, scratch):
    text = """g (uint8[4, 9] x, uint8[4, 9] z, float[4, 9] c) => (uint8[4, 9] y) {
        zero = Constant <value = float {0}> ()
        picks = Greater (c, zero)   y = com.microsoft.QLinearWhere (picks, x, s, n, z, t, n, t, m) }"""
    scales = {"s": np.array(0.13, np.float32), "t": np.array(0.31, np.float32)}
    file = write_graph(scratch / "a.onnx", text, n=np.array(9, np.uint8), m=np.array(40, np.uint8), **scales)
    assert_agrees_by_layer(program, file, scratch, layers=1)


@pytest.mark.parametrize("device", ["cpu", "vulkan", "reference"])
def test_in_floating_point_the_rounding_stays(program, scratch, device):
    file = quantised_network(scratch, **STATIC["qdq-unsigned"])
    assert_agrees_by_layer(program, file, scratch, "--precision", "fp32", device=device)
    assert "multiplied in floating point" in " ".join(kernels_of(program, file, "--precision", "fp32")[0]["notes"])


def test_a_device_without_int8_falls_back_to_fp32(program, scratch):
    assert "int8" not in program.device("vulkan")["precisions"]
    options = ["--iterations", "1", "--tuning-limit", "0"]
    assert program.run_model(quantised_network(scratch), "vulkan", *options)[0]["precision"] == "fp32"


def test_on_a_gpus_integer_units(program_on_stand_in, scratch):
    file = quantised_network(scratch, **STATIC["qdq-unsigned"])
    assert_agrees_by_layer(program_on_stand_in, file, scratch, "--tuning-limit", "0", device="cuda")


def test_sixteen_bit_levels(program, scratch):
    file = quantised_network(scratch, 21, activation_type=QuantType.QUInt16, weight_type=QuantType.QInt4)
    assert program.call("describe", "--model", str(file))["precision"] == "fp32"
    assert_agrees_by_layer(program, file, scratch)


def test_dynamic_convolutions(program, scratch):
    plain = write_graph(scratch / "float.onnx", NETWORK, **WEIGHTS)
    quantization.quantize_dynamic(plain, scratch / "a.onnx", weight_type=QuantType.QUInt8)
    assert operators_in(scratch / "a.onnx") >= {"ConvInteger", "MatMulInteger", "DynamicQuantizeLinear"}
    assert_agrees_by_layer(program, scratch / "a.onnx", scratch, layers=6)
    assert "pairs" in kernels_of(program, scratch / "a.onnx")[1]


def test_dynamic_transformer(program, scratch):
    plain = write_graph(scratch / "float.onnx", ENCODER, **ENCODER_WEIGHTS)
    types = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(plain, scratch / "a.onnx", per_channel=True, reduce_range=True, extra_options=types)
    file = optimised(scratch / "a.onnx")
    assert operators_in(file) >= OF_ENCODER
    assert_agrees_by_layer(program, file, scratch)


@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_lstm(program, scratch, per_channel):
    text = """g (float[4, 1, 6] x) => (float[] y) {
        y = LSTM <hidden_size = 5, direction = "bidirectional"> (x, w, r, b) }"""
    plain = write_graph(scratch / "float.onnx", text, w=(2, 20, 6), r=(2, 20, 5), b=(2, 40))
    file = scratch / "a.onnx"
    quantization.quantize_dynamic(plain, file, per_channel=per_channel, reduce_range=True)  # or its own sums saturate
    assert operators_in(file) == {"DynamicQuantizeLSTM"}
    dump = dump_file(program, file, "cpu", scratch / "dump")
    assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT < error_against_onnx_runtime(plain, dump)
    assert "pairs" in kernels_of(program, file)[1]


def test_pytorchs_idle_casts_cost_no_step(program, scratch):
    text = """g (float[1, 8, 6, 6] x) => (float[] y) { q = QuantizeLinear (x, s, z)   c = Cast <to = 2> (q)
        d = DequantizeLinear (c, s, z)   e = DequantizeLinear (w, s)   y = Conv (d, e) }"""
    numbers = {"s": np.array(0.02, np.float32), "z": np.array(99, np.uint8), "w": np.ones((4, 8, 1, 1), np.int8)}
    result, _ = kernels_of(program, write_graph(scratch / "a.onnx", text, **numbers), "--profile")
    assert [step["operation"] for step in result["profile"]] == ["pointwise", "convolution"]


def test_an_input_of_levels_is_an_image(program, scratch):
    text = """g (int8[1, 12, 10, 3] x) => (float[] y) {
        d = DequantizeLinear (x, s)   t = Transpose <perm = [0, 3, 1, 2]> (d)   y = Conv (t, w) }"""
    file = write_graph(scratch / "a.onnx", text, s=np.array(0.01, np.float32), w=(4, 3, 3, 3))
    assert kernels_of(program, file)[0]["unit"] == "images/s"
    pixels = dump_file(program, file, "cpu", scratch / "dump").arrays("inputs")["x"]
    assert pixels.min() < -100 < 100 < pixels.max()


def test_a_float_file_compares_with_its_quantised_version(program, scratch):
    file, history = quantised_network(scratch), ["--db", str(scratch / "history.sqlite")]
    program.call("run", "--model", f"{scratch / 'float.onnx'},{file}", "--device", "cpu", "--iterations", "3", *history)
    assert len(program.call("compare", "last", "--across", "model,precision", *history)["rows"]) == 1


def test_float8_levels(program, scratch):
    text = """g (float[6, 32] x) => (float[6, 16] y) {
        q = QuantizeLinear (x, s, zero)   d = DequantizeLinear (q, s, zero)
        p = QuantizeLinear (w, s, zero)   e = DequantizeLinear (p, s, zero)   y = MatMul (d, e) }"""
    zero = np.zeros((), onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.FLOAT8E4M3FN))
    file = write_graph(scratch / "a.onnx", text, 21, s=np.array(0.004, np.float32), zero=zero, w=(32, 16))
    assert program.call("describe", "--model", str(file))["precision"] == "fp8"
    assert "quantised already" in refusal(program, file, "--precision", "int8")
    for device in ("cpu", "vulkan"):
        dump = dump_file(program, file, device, scratch / "dump")  # neither has fp8
        assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT


def write_blocks(path, bits, block, depth, zeros, level=0):
    random, blocks = np.random.default_rng(3), -(-depth // block)
    weights = {"w": random.integers(0, 256, (21, blocks, block * bits // 8), np.uint8), "s": (21 * blocks,), "b": (21,)}
    if zeros:
        weights["z"] = random.integers(0, 256, 21 * -(-blocks * bits // 8), np.uint8)
    settings = f"K = {depth}, N = 21, bits = {bits}, block_size = {block}, accuracy_level = {level}"
    text = f"""g (float[2, length, {depth}] x) => (float[] y) {{
        y = com.microsoft.MatMulNBits <{settings}> (x, w, s, {"z" if zeros else ""}, , b) }}"""
    return write_graph(path, text, **weights)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize(
    ("bits", "block", "depth", "zeros", "length", "is_packed"),
    [
        (4, 32, 96, True, 1, True),
        (4, 128, 160, False, 9, True),
        (8, 32, 64, True, 2, True),
        (4, 16, 40, True, 3, False),
    ],
)
def test_weights_in_blocks(program, scratch, device, bits, block, depth, zeros, length, is_packed):
    file = write_blocks(scratch / "a.onnx", bits, block, depth, zeros)
    dump = dump_file(program, file, device, scratch / "dump", "--size", str(length))
    assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT
    result, kernels = kernels_of(program, file)
    assert ("linear layer" in kernels) == is_packed != ("held in floating point" in " ".join(result["notes"]))


def test_blocks_may_round_their_activations_where_the_file_allows(program, scratch):
    file = write_blocks(scratch / "a.onnx", 4, 32, 96, True, level=4)
    result, kernels = kernels_of(program, file)
    assert result["precision"] == "int8"
    assert "8-bit blocks" in kernels
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < 1e-3


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_each_product_heeds_its_own_accuracy_level_whatever_precedes_it(program_on_stand_in, scratch, device):
    blocks = "com.microsoft.MatMulNBits <K = 32, N = 32, bits = 4, block_size = 32, accuracy_level = {}>"
    text = f"""g (float[1, 3, 32] x) => (float[] a, float[] b, float[] c, float[] plain) {{
        m = MatMul (x, v)   r = Relu (m)   a = {blocks.format(4)} (r, w, s)
        p = Softmax (x)   b = {blocks.format(4)} (p, w, s)
        n = LayerNormalization (x, s)   c = {blocks.format(4)} (n, w, s)   plain = {blocks.format(0)} (x, w, s) }}"""
    packed = np.random.default_rng(5).integers(0, 256, (32, 1, 16), np.uint8)
    file = write_graph(scratch / "a.onnx", text, v=(32, 32), w=packed, s=(32,))
    dump = dump_file(program_on_stand_in, file, device, scratch / "dump", "--tuning-limit", "0")
    assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT


def test_a_table_in_blocks(program, scratch):
    random = np.random.default_rng(4)
    text = """g (int64[2, 5] ids) => (float[] y, float[] n) {
        y = com.microsoft.GatherBlockQuantized <block_size = 16> (w, ids, s, z)
        n = com.microsoft.GatherBlockQuantized <block_size = 16> (w, ids, s) }"""
    packed = {"w": random.integers(0, 256, (11, 32), np.uint8), "z": random.integers(0, 256, (11, 2), np.uint8)}
    file = write_graph(scratch / "a.onnx", text, s=(11, 4), **packed)
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT


def test_what_a_quantised_file_cannot_do(program, scratch):
    file = quantised_network(scratch)
    assert "cannot be trained" in refusal(program, file, "--mode", "training")
    assert "quantised already" in refusal(program, file, "--precision", "fp8")
    weights_only = write_blocks(scratch / "c.onnx", 4, 32, 32, False)
    assert "rounds no activation" in refusal(program, weights_only, "--precision", "int8")
    text = "g (float[2, 3] x) => (uint8[2, 3] y) { y = QuantizeLinear (x, s) }"
    assert "2 scales or zero points for an axis of 3" in refusal(program, write_graph(scratch / "b.onnx", text, s=(2,)))
    assert "scale must be positive" in refusal(
        program, write_graph(scratch / "b.onnx", text, s=np.zeros((), np.float32))
    )


@pytest.mark.usefixtures("program_on_stand_in")
def test_a_float_file_in_fp8_on_a_gpu(cli, scratch, monkeypatch):
    monkeypatch.setenv("STAND_IN_CUDA_CARDS", f"Ada,sm_89,0000:a1:00.0,{'a' * 32},4096")
    program = Program(cli, scratch)
    file = write_graph(scratch / "a.onnx", NETWORK, **WEIGHTS)
    result = program.run_model(file, "cuda", "--precision", "fp8", "--iterations", "1", "--tuning-limit", "0")[0]
    assert any("matrix units" in use["kernel"] for use in result["kernels_used"])
    assert 1e-4 < result["distance_from_fp32"] < 0.1
