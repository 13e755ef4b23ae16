"""Files as other tools write them: optimised by ONNX Runtime, with functions, in old opsets, without initializers."""

import numpy as np
import onnx
import onnx.parser
import pytest
from graphs import dump_file, error_against_onnx_runtime, refusal, write_graph
from test_quantised import QUANTISED_OPERATORS

import tolerances

MAP, TOKENS = "float[2, 3, 5, 5] x", "float[2, 5, 8] x"
NORM = {"g": (8,), "b": (8,)}
PROJECTION = {"w": (8, 24), "b": (24,)}
PADDED = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)

# The operator's attributes and inputs, the graph's inputs, and the weights.
FUSED = {
    "FusedConv-relu": ('<activation = "Relu", pads = [1, 1, 1, 1]> (x, w, b, x)', MAP, {"w": (3, 3, 3, 3), "b": (3,)}),
    "FusedConv-clip": ('<activation = "Clip", activation_params = [-0.2, 0.4]> (x, w)', MAP, {"w": (4, 3, 3, 3)}),
    "FusedConv-hard": ('<activation = "HardSigmoid", activation_params = [0.3, 0.4]> (x, w)', MAP, {"w": (4, 3, 1, 1)}),
    "FusedGemm": (
        '<activation = "LeakyRelu", activation_alpha = 0.2, alpha = 0.5, transB = 1> (x, w, b)',
        "float[2, 8] x",
        {"w": (3, 8), "b": (3,)},
    ),
    "FusedMatMul": ("<alpha = 0.5, transB = 1> (x, x)", TOKENS, {}),
    "FusedMatMul-batch": ("<transA = 1, transBatchA = 1, transBatchB = 1> (x, x)", TOKENS, {}),
    "Gelu": ("(x)", TOKENS, {}),
    "BiasGelu": ("(x, b)", TOKENS, {"b": (8,)}),
    "FastGelu": ("(x, b)", TOKENS, {"b": (8,)}),
    "QuickGelu": ("(x)", TOKENS, {}),
    "SkipLayerNormalization": ("(x, z, g, b, c)", f"{TOKENS}, float[2, 5, 8] z", {**NORM, "c": (8,)}),
    "SkipSimplifiedLayerNormalization": ("<epsilon = 0.1> (x, z, g, b)", f"{TOKENS}, float[2, 5, 8] z", NORM),
    "EmbedLayerNormalization": (
        "(ids, kinds, words, places, segments, g, b)",
        "int32[2, 5] ids, int32[2, 5] kinds",
        {"words": (20, 8), "places": (9, 8), "segments": (2, 8), **NORM},
    ),
    "Attention-lengths": ("<num_heads = 2> (x, w, b, m)", TOKENS, {**PROJECTION, "m": np.array([3, 5], np.int32)}),
    "Attention-causal": ("<num_heads = 2, unidirectional = 1> (x, w, b, m)", TOKENS, {**PROJECTION, "m": PADDED}),
    "Attention-widths": ("<num_heads = 2, qkv_hidden_sizes = [6, 6, 12], scale = 0.3> (x, w, b)", TOKENS, PROJECTION),
    "MultiHeadAttention": (
        "<num_heads = 2> (x, k, v, b, m, a)",
        f"{TOKENS}, float[2, 5, 8] k, float[2, 5, 8] v",
        {"b": (24,), "m": PADDED, "a": (1, 2, 5, 5)},
    ),
    "RotaryEmbedding": ("(x, first, c, s)", TOKENS, {"first": np.array([2]), "c": (9, 2), "s": (9, 2)}),
    "RotaryEmbedding-part": (
        "<interleaved = 1, num_heads = 1, rotary_embedding_dim = 4> (x, places, c, s)",
        TOKENS,
        {"places": np.arange(10).reshape(2, 5) % 9, "c": (9, 2), "s": (9, 2)},
    ),
}


def assert_agrees(program, file, folder, device="cpu"):
    assert error_against_onnx_runtime(file, dump_file(program, file, device, folder)) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize("case", FUSED)
def test_fused_operators(program, scratch, case):
    call, inputs, weights = FUSED[case]
    outputs = "y, lengths" if case.startswith("Embed") else "y"
    text = f"g ({inputs}) => (float[] y) {{ {outputs} = com.microsoft.{case.split('-')[0]} {call} }}"
    assert_agrees(program, write_graph(scratch / "a.onnx", text, **weights), scratch / "dump")


def test_every_fused_operator_has_a_case(operators):
    ours = {name.removeprefix("com.microsoft.") for name in operators if name.startswith("com.microsoft.")}
    assert ours == {case.split("-")[0] for case in FUSED} | {"GroupQueryAttention"} | QUANTISED_OPERATORS


@pytest.mark.parametrize(
    ("tokens", "past", "packed", "settings"),
    [
        (1, 6, False, "do_rotary = 1"),
        (5, 0, True, "do_rotary = 1, rotary_interleaved = 1, scale = 0.4"),
        (4, 3, True, "do_rotary = 1, local_window_size = 3, softcap = 0.7"),
    ],
)
def test_group_query_attention(program, scratch, tokens, past, packed, settings):
    cache = f"float[1, 2, {past}, 16]"
    parts = (
        f"float[1, {tokens}, 128] q"
        if packed
        else f"float[1, {tokens}, 64] q, float[1, {tokens}, 32] k, float[1, {tokens}, 32] v"
    )
    text = f"""g ({parts}, {cache} old_k, {cache} old_v) => (float[] y, float[] keys, float[] values) {{
        y, keys, values = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, {settings}>
            (q, {", " if packed else "k, v"}, old_k, old_v, lasts, total, c, s) }}"""
    lengths = {"lasts": np.array([past + tokens - 1], np.int32), "total": np.array(past + tokens, np.int32)}
    assert_agrees(program, write_graph(scratch / "a.onnx", text, c=(9, 8), s=(9, 8), **lengths), scratch / "dump")


def test_fused_attention_with_a_past(program, scratch):
    text = f"""g ({TOKENS}, float[2, 2, 2, 3, 4] both, float[2, 2, 3, 4] k, float[2, 2, 3, 4] v)
        => (float[] y, float[] present, float[] z, float[] keys, float[] n) {{
        y, present = com.microsoft.Attention <num_heads = 2, unidirectional = 1> (x, w, b, , both)
        z, keys, values = com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = 1> (x, y, x, , , , k, v)
        n = SimplifiedLayerNormalization (z, g) }}"""
    assert_agrees(program, write_graph(scratch / "a.onnx", text, g=(8,), **PROJECTION), scratch / "dump")


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_sine_and_cosine_of_large_angles(program, scratch, device):
    np.save(scratch / "x.npy", np.linspace(-3000, 3000, 4001, dtype=np.float32)[None])
    text = "g (float[1, 4001] x) => (float[1, 4001] s, float[1, 4001] c) { s = Sin (x)   c = Cos (x) }"
    file = write_graph(scratch / "a.onnx", text)
    dump = dump_file(program, file, device, scratch / "dump", "--input", f"x={scratch / 'x.npy'}")
    assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT


def test_erfc(program, scratch):
    text = "g (float[2, 9] x) => (float[2, 9] y, float[2, 9] z) { y = Erfc (x)   z = Erf (x) }"
    outputs = dump_file(program, write_graph(scratch / "a.onnx", text), "cpu", scratch / "dump").arrays("outputs")
    assert np.allclose(outputs["y"] + outputs["z"], 1, atol=1e-6)


FUNCTIONS = """<ir_version: 9, opset_import: ["": 17, "own": 1]>
    g (float[2, 4] x) => (float[2, 4] y) { t = own.Twice <slope = 0.5> (x)   y = own.Leak (t) }
    <domain: "own", opset_import: ["": 17]>
    Leak <slope: float = 0.25> (a) => (b) { t = Neg (a)   b = LeakyRelu <alpha: float = @slope> (t) }
    <domain: "own", opset_import: ["": 17, "own": 1]>
    Twice <slope> (a) => (b) { t = own.Leak <slope: float = @slope> (a)   b = own.Leak (t) }"""


def test_functions_of_its_own(program, scratch):
    onnx.save(onnx.parser.parse_model(FUNCTIONS), scratch / "a.onnx")
    dump = dump_file(program, scratch / "a.onnx", "cpu", scratch / "dump")
    expected = dump.arrays("inputs")["x"]
    for slope in (0.5, 0.25, 0.25):
        expected = np.where(expected > 0, -slope * expected, -expected)
    assert np.array_equal(dump.arrays("outputs")["y"], expected)
    onnx.save(onnx.parser.parse_model(FUNCTIONS.replace("Neg (a)", "own.Twice (a)")), scratch / "a.onnx")
    assert "calls itself" in refusal(program, scratch / "a.onnx")


@pytest.mark.parametrize("opset", [7, 8])
def test_old_opsets(program, scratch, opset):
    text = f"""g ({MAP}) => (float[] y) {{ c = Conv (x, w)   n = BatchNormalization <spatial = 1> (c, s, s, s, v)
        u = Upsample <scales = [1.0, 1.0, 2.0, 2.0]> (n)   y = Softmax (u) }}"""
    file = write_graph(scratch / "a.onnx", text, opset, w=(4, 3, 3, 3), s=(4,), v=np.ones(4, np.float32))
    assert_agrees(program, file, scratch / "dump")


def test_weights_in_constant_nodes_count_and_train(program, scratch):
    text = """g (float[batch, 2] x) => (float[batch, 3] y) { w = Constant <value = float[2, 3] {1, 2, 3, 4, 5, 6}> ()
        six = Constant <value = float[1] {6}> ()   m = MatMul (x, w)   y = Div (m, six) }"""
    file = write_graph(scratch / "a.onnx", text)
    assert program.call("describe", "--model", str(file))["parameters"] == 6
    assert set(dump_file(program, file, "cpu", scratch / "dump", "--mode", "training").arrays("gradients")) == {"w"}


def test_what_cannot_run_says_what_to_do(program, scratch):
    (scratch / "a.ort").write_bytes(b"\x14\0\0\0ORTM" + bytes(64))
    assert "use the .onnx file" in refusal(program, scratch / "a.ort")
    text = "g (float[2] x) => (float[2] y) { y = com.microsoft.MatMulBnb4 (x, s) }"
    assert "measure the float file" in refusal(program, write_graph(scratch / "a.onnx", text, s=()))


def test_a_file_laid_out_for_one_processor_gets_advice_whatever_else_it_lacks(program, scratch):
    model = onnx.load(write_graph(scratch / "a.onnx", "g (float[2, 2] x) => (float[] y) { a = Relu (x)  y = Det (a) }"))
    model.graph.node[0].domain, model.graph.node[0].op_type = "com.microsoft.nchwc", "ReorderInput"
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft.nchwc", 1))
    onnx.save(model, scratch / "a.onnx")
    message = refusal(program, scratch / "a.onnx")
    assert "Det" in message
    assert "laid it out for one processor" in message
