"""What a user does with a file, and the files that must be refused."""

import os
import shutil

import numpy as np
import onnx
import pytest
from graphs import dump_file, error_against_onnx_runtime, refusal, write_classifier, write_graph
from node_cases import cases_of

import tolerances
from program import ProgramError

TINY = ["--size", "8x8", "--device", "cpu:0", "--iterations", "3"]


def test_a_file_gets_all_that_a_built_in_model_has(program, scratch):
    file = write_classifier(scratch / "Željko's net, v2.onnx")
    history = ["--db", str(scratch / "history")]
    run = program.call(
        "run", "--model", str(file), "--mode", "inference,training", "--batch", "2,4", "--profile", *TINY, *history
    )
    assert [each["batch"] for each in run["results"]] == [2, 4, 2, 4]
    assert "cross-entropy" in " ".join(run["results"][2]["notes"])
    assert all(each["profile"] for each in run["results"])
    assert program.call("rerun", "last", *history)["results"][0]["model"] == run["results"][0]["model"]

    moved = shutil.move(file, scratch / "other.onnx")
    assert (
        program.call("run", "--model", str(moved), *TINY, *history)["results"][0]["model"] == run["results"][0]["model"]
    )
    with pytest.raises(ProgramError, match=r"is cancelled: Željko's net, v2\.onnx: it cannot be read"):
        program.call("rerun", run["run"]["id"], *history)
    write_classifier(moved, "batch, 3, side, side")
    assert (
        program.call("run", "--model", str(moved), *TINY, *history)["results"][0]["model"] != run["results"][0]["model"]
    )


def test_symbolic_axes(program, scratch):
    def first_shape(file, *options):
        return program.call("describe", "--model", str(file), *options)["layers"][0]["shape"]

    file = write_classifier(scratch / "open.onnx")
    assert first_shape(file) == [1, 224, 224, 8]
    assert first_shape(file, "--batch", "3", "--size", "10x12") == [3, 10, 12, 8]
    assert first_shape(file, "--dim", "width=7,height=9") == [1, 9, 7, 8]
    assert "no dimension 'depth'; it has 'batch', 'height', 'width'" in refusal(program, file, "--dim", "depth=3")
    fixed = write_classifier(scratch / "fixed.onnx", "2, 3, 8, 8")
    assert first_shape(fixed) == [2, 8, 8, 8]
    assert "fixes its batch at 2" in refusal(program, fixed, "--batch", "4")
    assert "fixes its inputs' sizes" in refusal(program, fixed, "--size", "9x9")


@pytest.mark.parametrize("opset", [9, 13])
def test_channels_last_as_keras_converters_write_it(program, scratch, opset):
    text = """g (float[unk__6, 9, 9, 3] x) => (float[unk__6, 5] y) {
        t = Transpose <perm = [0, 3, 1, 2]> (x)   a = Conv <auto_pad = "SAME_UPPER", strides = [2, 2]> (t, w)
        u = Transpose <perm = [0, 2, 3, 1]> (a)   c = Add (u, b)   r = Relu (c)
        s = Transpose <perm = [0, 3, 1, 2]> (r)   p = MaxPool <kernel_shape = [2, 2]> (s)
        q = Transpose <perm = [0, 2, 3, 1]> (p)   f = Reshape (q, flat)   m = MatMul (f, v)   y = Softmax (m) }"""
    file = write_graph(
        scratch / "keras.onnx", text, opset, w=(8, 3, 2, 2), b=(8,), v=(128, 5), flat=np.array([-1, 128])
    )
    assert (
        error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump", "--batch", "3"))
        < tolerances.FP32_OUTPUT
    )
    run = program.call("run", "--model", str(file), *TINY[2:], "--profile", "--db", str(scratch / "history"))
    assert not {step["layer"] for step in run["results"][0]["profile"]} & {"t", "u", "s", "q"}


def test_half_weights_and_several_inputs(program, scratch):
    text = """g (int32[batch, length] words, float16[batch, 4] extra)
        => (float[batch, length, 4] y, int64[batch, length] best) {
        n = Less (words, zero)   r = Add (words, rows)   w = Where (n, r, words)   e = Gather (table, w)
         u = Unsqueeze (extra, one)   s = Add (e, u)   y = Cast <to = 1> (s)
        best = ArgMax <axis = 2, keepdims = 0> (y) }"""
    table = np.random.default_rng(1).normal(size=(50, 4)).astype(np.float16)
    file = write_graph(
        scratch / "half.onnx",
        text,
        table=table,
        one=np.array([1]),
        zero=np.array(0, np.int32),
        rows=np.array(50, np.int32),
    )
    dump = dump_file(program, file, "cpu", scratch / "dump", "--batch", "2", "--size", "30")
    words = dump.arrays("inputs")["words"]
    assert (words.dtype, words.shape) == (np.int32, (2, 30))
    assert len(np.unique(words)) > 20
    assert error_against_onnx_runtime(file, dump) < 1e-3  # the file's own arithmetic has 16 bits


def test_constants_are_folded_in_the_files_own_precision(program, scratch):
    """Transformers bucket distances so, and in float64 the distance 16 would fall into the bucket below."""
    text = """g (float[2, 4] x) => (float[2, 4] y) {
        r = Constant <value = float[1] {2}> ()   k = Constant <value = float {2.7725887}> ()
        n = Constant <value = float {8}> ()
        l = Log (r)   q = Div (l, k)   p = Mul (q, n)   i = Cast <to = 7> (p)
        e = Gather (table, i)   y = Add (x, e) }"""
    file = write_graph(scratch / "buckets.onnx", text, table=(4, 4))
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT


def test_a_recurrent_layer_as_a_loop(program, scratch):
    text = """g (float[5, 2, 4] x, float[2, 4] start) => (float[5, 2, 4] y) {
        yes = Constant <value = bool {1}> ()   many = Constant <value = int64 {99}> ()
        last, y = Loop (many, yes, start) <body = step (int64 t, bool go, float[2, 4] h)
            => (bool on, float[2, 4] n, float[2, 4] o) {
            e = Gather (x, t)   m = MatMul (h, w)   s = Add (m, e)   n = Tanh (s)
            o = Identity (n)   on = Less (t, end) }> }"""
    file = write_graph(scratch / "loop.onnx", text, w=(4, 4), end=np.array(4))
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT
    assert dump_file(program, file, "cpu", scratch / "dump", "--mode", "training").arrays("gradients").keys() == {"w"}
    endless = text.replace("(many,", '("",').replace("Less (t, end)", "Identity (go)").replace("(x, t)", "(x, end)")
    assert "node 'last' (Loop)" in refusal(program, write_graph(file, endless, w=(4, 4), end=np.array(4)))


def with_external_weights(folder, location=None):
    folder.mkdir(exist_ok=True)
    file = write_classifier(folder / "net.onnx")
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="weights.bin", size_threshold=0)
    model = onnx.load(file, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location or "weights.bin"
    file.write_bytes(model.SerializeToString())
    return file


def test_external_weights(program, scratch):
    file = with_external_weights(scratch / "model")
    assert error_against_onnx_runtime(file, dump_file(program, file, "cpu", scratch / "dump")) < tolerances.FP32_OUTPUT
    name = program.call("describe", "--model", str(file))["model"]
    weights = file.with_name("weights.bin")
    weights.write_bytes(weights.read_bytes()[::-1])
    assert program.call("describe", "--model", str(file))["model"] != name
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "the weights 'v' lie in 'weights.bin': it is cut short" in refusal(program, file)
    weights.unlink()
    assert "the weights 'w' lie in 'weights.bin': it cannot be read" in refusal(program, file)


@pytest.mark.parametrize("location", ["../secret", "sub/../../secret", "{}/secret", "link"])
def test_external_weights_stay_in_the_folder(program, scratch, location):
    (scratch / "secret").write_bytes(bytes(2000))
    file = with_external_weights(scratch / "model", location.format(scratch))
    file.with_name("link").symlink_to(scratch / "secret")
    assert "outside the model's folder" in refusal(program, file)


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        (
            "a = NonZero (x)  b = Det (a)  c = Det (b)  y = com.acme.Magic (c)",
            "not supported: Det (2 nodes), NonZero, com.acme.Magic",
        ),
        ("a = Add (x, b)  b = Relu (a)  y = Relu (b)", "node 'a' (Add) is part of a cycle"),
        ("y = Add (x, ghost)", "node 'y' (Add): nothing makes 'ghost'"),
        ("y = Relu (x)  y = Tanh (x)", "makes 'y' a second time"),
        ("y = Expand (x, huge)", "node 'y' (Expand): "),
        ("y = MatMul (x, x)", "node 'y' (MatMul): "),
        ("y = Shape (x)", "nothing to measure"),
    ],
)
def test_bad_graphs(program, scratch, nodes, reason):
    file = write_graph(
        scratch / "bad.onnx", f"g (float[2, 3] x) => (float[] y) {{ {nodes} }}", huge=np.array([2**40, 2**40, 2, 3])
    )
    message = refusal(program, file)
    assert "bad.onnx: " in message
    assert reason in message


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda whole: whole[: len(whole) // 2], "cut short"),
        (lambda whole: whole[:-6], "cut short"),
        (lambda _: b"", "it is empty"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (lambda _: b"PK\x03\x04 archive/data.pkl", "export the model to ONNX"),
        (lambda _: b"<!DOCTYPE html><title>404</title>", "a web page"),
        (lambda _: b"\x89PNG\r\n\x1a\n" + bytes(99), "is no ONNX file"),
    ],
)
def test_bad_bytes(program, scratch, damage, reason):
    file = write_classifier(scratch / "bad.onnx")
    file.write_bytes(damage(file.read_bytes()))
    assert reason in refusal(program, file)


def test_limits(program, scratch):
    with (scratch / "huge.onnx").open("wb") as sparse:
        sparse.truncate(2**31)
    assert "the limit is" in refusal(program, scratch / "huge.onnx")
    model = onnx.load(write_classifier(scratch / "long.onnx"))
    model.graph.node.extend([onnx.NodeProto()] * 250_000)
    onnx.save(model, scratch / "long.onnx")
    assert "more than 250000 nodes" in refusal(program, scratch / "long.onnx")
    old = write_graph(scratch / "old.onnx", "g (float[2] x) => (float[2] y) { y = Relu (x) }", 6)
    assert "opset 6" in refusal(program, old)
    assert "cannot be trained" in refusal(
        program,
        write_graph(old, "g (float[2] x) => (float[2] y) { y = Relu (x) }"),
        "--mode",
        "training",
        command="run",
    )


def test_a_dump_does_not_replace_its_model(program, scratch):
    dump = dump_file(program, write_classifier(scratch / "net.onnx"), "cpu", scratch / "dump", "--size", "8x8")
    assert "replace the model" in refusal(
        program, dump.model, "--device", "cpu:0", "--out", str(dump.folder), command="dump"
    )


def test_damaged_graphs_are_refused_or_run(run_tool, operators, scratch):
    """TENSORDYNO_FUZZ_ROUNDS makes it longer."""
    rounds = int(os.environ.get("TENSORDYNO_FUZZ_ROUNDS", "5000"))
    files = [case.write(scratch) / "model.onnx" for case in cases_of(operators)]
    accepted = int(run_tool("onnx_fuzz", 0, rounds, *files))
    print(f"{accepted} of {rounds} were accepted")
    assert rounds / 10 < accepted < rounds * 9 / 10
