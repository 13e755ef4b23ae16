"""Models that are hard to check: each is right, or says that it cannot be checked. None blames the device."""

import collections
import os

import numpy as np
import onnx
import pytest
from graphs import dump_file, error_against_onnx_runtime, write_graph
from hard_graphs import count_disagreements, draw_graph

import tolerances
from program import Dump

ROUTES = [("cpu", "fp32"), ("cpu", "bf16"), ("vulkan", "fp32"), ("vulkan", "fp16")]


def options_for(program, api, precision):
    device = program.device(api)
    if precision not in device["precisions"]:
        pytest.skip(f"{device['id']} lacks {precision}")
    return ["--device", device["id"], "--precision", precision, *(["--tuning-limit", "0"] if api != "cpu" else [])]


def measure(program, file, *options):
    command = ["run", "--model", str(file), "--iterations", "5", "--db", str(file.with_name("history")), *options]
    return program.document_of(*command)["results"][0]


def real(value):
    return np.array(value, np.float32)


@pytest.mark.parametrize("device", ["cpu", "vulkan", "reference"])
@pytest.mark.parametrize("kind", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 2.0**40), (1, -1e4)])
def test_softmax_of_large_logits(program, scratch, device, kind, scale, shift):
    text = f"g (float[1, 1000] x) => (float[1, 1000] y) {{ s = Mul (x, k)  z = Add (s, c)  y = {kind} (z) }}"
    file = write_graph(scratch / "logits.onnx", text, k=real(scale), c=real(shift))
    dump = dump_file(program, file, device, scratch / "dump")
    y = dump.arrays("outputs")["y"]
    assert np.sum(y if kind == "Softmax" else np.exp(y)) == pytest.approx(1, abs=1e-5)
    if device != "reference":  # which does not round the logits
        assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize(("kind", "scale", "shift"), [("Erf", 1e-6, 0), ("Softplus", 1, -30)])
def test_functions_keep_their_digits_near_zero(program, scratch, device, kind, scale, shift):
    text = f"g (float[1, 1000] x) => (float[1, 1000] y) {{ s = Mul (x, k)  z = Add (s, c)  y = {kind} (z) }}"
    file = write_graph(scratch / "small.onnx", text, k=real(scale), c=real(shift))
    assert error_against_onnx_runtime(file, dump_file(program, file, device, scratch / "dump")) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize("window", [(3, 3), (5, 5), (1, 7)])
def test_winograd_beside_an_outlier_is_no_fault(program, scratch, window):
    text = "g (float[1, 32, 96, 96] x) => (float[] y) { y = Conv (x, w) }"
    file = write_graph(scratch / "a.onnx", text, w=(32, 32, *window))
    sky = np.random.default_rng(1).uniform(0, 0.01, (1, 32, 96, 96)).astype(np.float32)
    sky[0, 5, 41, 47] = 3000
    np.save(scratch / "x.npy", sky)
    result = measure(program, file, "--device", "cpu", "--kernels", "portable", "--input", f"x={scratch / 'x.npy'}")
    assert (result["status"], result["rejected"]) == ("ok", []), result["reason"]


@pytest.mark.parametrize(("api", "precision"), ROUTES)
def test_a_large_max_pool_sends_its_gradient_to_the_winner(program, scratch, api, precision):
    """Each channel of the product copies one of the input's, so any precision has the same winner, but for ties."""
    text = """g (float[batch, 8, 56, 56] x) => (float[batch, 8] y) {
        c = Conv (x, w)  p = GlobalMaxPool (c)  y = Flatten (p) }"""
    file = write_graph(scratch / "pool.onnx", text, w=np.eye(8, dtype=np.float32).reshape(8, 8, 1, 1))
    options = options_for(program, api, precision)
    program.call("dump", "--model", str(file), "--mode", "training", "--out", str(scratch / "dump"), *options)
    dump = Dump(scratch / "dump")
    slopes = dump.arrays("gradients")["w"][:, :, 0, 0] / dump.arrays("output_gradients")["y"][0][:, None]
    largest = dump.arrays("inputs")["x"][0].max(axis=(1, 2))
    np.testing.assert_allclose(np.diag(slopes), largest, rtol=2e-2)


@pytest.mark.parametrize(("api", "precision"), ROUTES)
def test_integers_are_exact_in_every_precision(program, scratch, api, precision):
    text = """g (float[16, 8] x, int64[16, 1] words) => (int64[16, 1] best, int64[16, 1] next, float[16, 8] y) {
        a = MatMul (x, w)   best = ArgMax <axis = 1> (a)   e = Gather (table, words)   next = Add (words, best)
        f = Cast <to = 1> (words)   y = MatMul (f, v) }"""
    file = write_graph(scratch / "indices.onnx", text, w=(8, 5000), table=(5000, 4), v=(1, 8))
    model = onnx.load(file)
    model.graph.output.append(onnx.helper.make_tensor_value_info("e", 1, None))
    onnx.save(model, file)
    program.call("dump", "--model", str(file), "--out", str(scratch / "dump"), *options_for(program, api, precision))
    inputs, outputs = Dump(scratch / "dump").arrays("inputs"), Dump(scratch / "dump").arrays("outputs")
    w, table = (onnx.numpy_helper.to_array(each) for each in model.graph.initializer[:2])
    assert tolerances.shortfall(inputs["x"] @ w, outputs["best"][:, 0]) < 0.05
    np.testing.assert_array_equal(outputs["next"], inputs["words"] + outputs["best"])
    np.testing.assert_array_equal(outputs["e"], table[inputs["words"]])


@pytest.mark.parametrize(
    "nodes", ["y = Mul (x, low)", "s = Mul (x, wide)  y = Max (s, low)", "a = Add (x, low)  y = LeakyRelu (a)"]
)
def test_a_hugely_negative_constant_that_is_no_mask_keeps_its_value(program, scratch, nodes):
    text = f"g (float[4, 64] x) => (float[4, 64] y) {{ {nodes} }}"
    file = write_graph(scratch / "low.onnx", text, low=real(-1e10), wide=real(1e6))
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT


def test_a_long_sum_of_equal_terms_does_not_blame_the_device(program, scratch):
    text = "g (float[1, 150528] x) => (float[1, 4] y) { y = MatMul (x, w) }"
    file = write_graph(scratch / "long.onnx", text, w=np.full((150528, 4), 0.01, np.float32))
    result = measure(program, file, "--device", "cpu", "--input", "x=1")
    assert result["status"] == "ok", result["reason"]


def hidden(where, value):
    return np.where(where, value, 0).astype(np.float32)


LATER, FIRST = np.triu(np.ones((8, 8), bool), 1), np.arange(8) < 3


@pytest.mark.parametrize(
    ("nodes", "masks"),
    [
        ("b = Add (x, m)  c = Add (b, n)  y = Softmax (c)", {"m": hidden(FIRST, -1e9), "n": hidden(LATER, -np.inf)}),
        ("b = Add (x, m)  y = LogSoftmax (b)", {"m": hidden(LATER, -1e9)}),
        ("b = Add (x, m)  c = Div (b, n)  y = Softmax (c)", {"m": hidden(LATER, -1e9), "n": real(1e4)}),
        ("b = Mul (x, n)  c = Add (b, m)  y = Softmax (c)", {"m": hidden(LATER, -3.4e38), "n": real(3e4)}),
    ],
)
def test_a_mask_hides_what_the_files_own_does(program, scratch, nodes, masks):
    file = write_graph(scratch / "mask.onnx", f"g (float[8, 8] x) => (float[8, 8] y) {{ {nodes} }}", **masks)
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT


@pytest.mark.parametrize(("api", "precision"), ROUTES)
@pytest.mark.parametrize(("where", "status"), [(LATER, "ok"), (LATER | FIRST, "unsupported")])
def test_a_mask_of_infinities_is_checked_unless_it_hides_a_whole_row(program, scratch, api, precision, where, status):
    text = "g (float[8, 8] x) => (float[8, 8] y) { a = MatMul (x, w)  b = Add (a, m)  y = Softmax (b) }"
    file = write_graph(scratch / "mask.onnx", text, w=(8, 8), m=hidden(where, -np.inf))
    assert measure(program, file, *options_for(program, api, precision))["status"] == status


@pytest.mark.parametrize(
    "nodes", ["y = Add (x, x)", "y = Sub (few, x)", "s = Cast <to = 3> (x)  n = Mul (s, s)  y = Cast <to = 2> (n)"]
)
def test_small_integers_wrap_around(program, scratch, nodes):
    file = write_graph(
        scratch / "bytes.onnx", f"g (uint8[4, 64] x) => (uint8[4, 64] y) {{ {nodes} }}", few=np.array(9, np.uint8)
    )
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) == 0


@pytest.mark.parametrize(("api", "precision"), ROUTES)
@pytest.mark.parametrize(("factor", "status"), [(31, "ok"), (1_000_003, "ok"), (1_000_000_007, "unsupported")])
def test_hashed_rows_are_exact_or_not_checked(program, scratch, api, precision, factor, status):
    text = "g (int64[2, 70] x) => (float[] y) { m = Mul (x, factor)  r = Mod (m, rows)  y = Gather (table, r) }"
    file = write_graph(scratch / "hash.onnx", text, factor=np.array(factor), rows=np.array(1000), table=(1000, 4))
    options = options_for(program, api, precision)
    assert measure(program, file, *options)["status"] == status
    if status == "ok" and precision == "fp32":
        assert error_against_onnx_runtime(file, dump_file(program, file, api, scratch / "dump")) == 0


@pytest.mark.parametrize("scale", [1.7, 1.1, 0.3, 2.6])
def test_the_rounding_of_a_scale_picks_no_other_pixel(program, scratch, scale):
    text = """g (float[1, 2, 40, 40] x) => (float[] y) {
        y = Resize <coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"> (x, , scales) }"""
    file = write_graph(scratch / "resize.onnx", text, scales=real([1, 1, scale, scale]))
    dump = dump_file(program, file, "cpu", scratch / "dump")
    y = dump.arrays("outputs")["y"]
    picked = np.arange(y.shape[-1]) * 10 // round(10 * scale)
    np.testing.assert_array_equal(y, dump.arrays("inputs")["x"][:, :, picked][..., picked])


HARD = {
    "variance by squares": (
        """g (float[batch, 64] x) => (float[batch, 1] y) { a = MatMul (x, w)  b = Add (a, m)  q = Mul (b, b)
            mq = ReduceMean <axes = [-1]> (q)  mb = ReduceMean <axes = [-1]> (b)
            m2 = Mul (mb, mb)  y = Sub (mq, m2) }""",
        {"w": (64, 64), "m": real(128)},
    ),
    "equal rows": (
        """g (int32[batch, 512] bytes) => (float[batch, 1, 64] y) { u = Unsqueeze (bytes, last)  f = Cast <to = 1> (u)
            b = MatMul (f, w)  q = Mul (b, b)  mq = ReduceMean <axes = [1]> (q)  mb = ReduceMean <axes = [1]> (b)
            m2 = Mul (mb, mb)  y = Sub (mq, m2) }""",
        {"w": (1, 64), "last": np.array([2])},
    ),
    "pole": (
        """g (float[batch, 32, 32, 32] x) => (float[batch, 32, 32, 32] y) {
            a = Conv <pads = [1, 1, 1, 1]> (x, w, b)  y = Reciprocal (a) }""",
        {"w": (32, 32, 3, 3), "b": (32,)},
    ),
    "saturated softmax": (
        "g (float[batch, 64] x) => (float[batch, 64] y) { a = MatMul (x, w)  y = Softmax (a) }",
        {"w": np.random.default_rng(0).normal(0, 300, (64, 64)).astype(np.float32)},
    ),
}


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("mode", ["inference", "training"])
@pytest.mark.parametrize("name", HARD)
def test_a_sound_device_passes_an_ill_conditioned_model(program, scratch, name, mode, precision):
    text, weights = HARD[name]
    file = write_graph(scratch / "hard.onnx", text, **weights)
    result = measure(program, file, "--mode", mode, *options_for(program, "cpu", precision))
    assert (result["status"], result["reason"], result["rejected"]) == ("ok", None, [])


@pytest.mark.parametrize(
    ("nodes", "mode", "cause"),
    [
        ("y = Log (a)", "inference", "leaves its function's domain"),
        ("b = Mul (a, huge)  y = Exp (b)", "inference", "overflows"),
        ("b = Mul (a, huge)  c = MatMul (b, w)  d = Mul (c, huge)  y = MatMul (d, w)", "training", "overflows"),
        (
            "i = ArgMax <axis = 1> (a)  m = Mul (i, prime)  r = Mod (m, few)  y = Cast <to = 1> (r)",
            "inference",
            "integers",
        ),
    ],
)
def test_a_model_that_cannot_be_checked_says_so(program, scratch, nodes, mode, cause):
    text = f"g (float[8, 64] x) => (float[] y) {{ a = MatMul (x, w)  {nodes} }}"
    numbers = {"huge": real(1e6), "prime": np.array(1_000_000_007), "few": np.array(997)}
    result = measure(
        program, write_graph(scratch / "wild.onnx", text, w=(64, 64), **numbers), "--mode", mode, "--device", "cpu"
    )
    assert result["status"] == "unsupported"
    assert result["reason"].startswith("This model cannot be checked")
    assert cause in result["reason"]


@pytest.mark.full
def test_a_built_in_model_that_overflows_in_fp16_blames_no_device(program, scratch):
    """One of its batch norms sees only two values."""
    work = ["--model", "inception-resnet-v2", "--mode", "training", "--batch", "2", "--size", "82x82"]
    options = ["--iterations", "20", "--db", str(scratch / "history"), *options_for(program, "vulkan", "fp16")]
    (result,) = program.document_of("run", *work, *options)["results"]
    assert result["status"] == "unsupported"
    assert "cannot be checked in fp16" in result["reason"]


def outcome_of(program, scratch, graph, options, precision):
    """ "ok" or "unsupported" for a sound outcome, and else what went wrong."""
    file = scratch / "random.onnx"
    onnx.save(graph.model(), file)
    results = [program.document_of("dump", "--model", str(file), "--out", str(scratch / "dump"), *options)["result"]]
    if graph.output_type == onnx.TensorProto.FLOAT and graph.kinds() & {"Conv", "MatMul"}:
        results += program.document_of(
            "run",
            "--model",
            str(file),
            "--mode",
            "training",
            "--iterations",
            "5",
            "--db",
            str(scratch / "history"),
            *options,
        ).get("results", [])  # none if a jump leaves no weight a gradient
    for result in results:
        if result["rejected"] or (result["status"] != "ok" and "cannot be checked" not in result["reason"]):
            return f"blames the device in {result['mode']}: {result['reason']} {result['rejected']}"
    if results[0]["status"] != "ok":
        return "unsupported"
    dump = Dump(scratch / "dump")
    (ours,) = dump.arrays("outputs").values()
    wrong = count_disagreements(graph, precision, np.array(dump.arrays("inputs")["x"]), np.array(ours))
    return f"has {wrong} wrong values" if wrong else "ok"


@pytest.mark.parametrize("rounds", [8, pytest.param(150, marks=pytest.mark.full)])
@pytest.mark.parametrize(("api", "precision"), [*ROUTES, pytest.param("cuda", "tf32", marks=pytest.mark.full)])
def test_random_graphs(request, program, scratch, api, precision, rounds):
    """TENSORDYNO_SEED sets the seed. A stand-in rounds tf32 as a GPU does. Only the CPU compiles no kernels."""
    if api == "cuda":
        program = request.getfixturevalue("program_on_stand_in")
    options = options_for(program, api, precision)
    seed = int(os.environ.get("TENSORDYNO_SEED", "0"))
    first = 1000 * [*ROUTES, ("cuda", "tf32")].index((api, precision))
    outcomes = {
        number: outcome_of(program, scratch, draw_graph(seed, number), options, precision)
        for number in range(first, first + (rounds if api == "cpu" else min(rounds, 40)))
    }
    counts = collections.Counter(outcomes.values())
    print(f"{api} {precision}: {counts['ok']} agree, {counts['unsupported']} cannot be checked, of {len(outcomes)}")
    assert {number: text for number, text in outcomes.items() if text not in ("ok", "unsupported")} == {}
    assert counts["ok"] >= len(outcomes) / 2
