"""The user decides a file's inputs and outputs, and what they leave open gets sizes that the graph admits."""

import json

import numpy as np
import onnx
import pytest
from graphs import dump_file, error_against_onnx_runtime, refusal, write_classifier, write_graph

import tolerances
from program import ProgramError

BRIEFLY = ["--device", "cpu:0", "--iterations", "10"]


def shapes_of(program, file, *options):
    return {each["name"]: each["shape"] for each in program.call("describe", "--model", str(file), *options)["inputs"]}


def write_sequence_model(path):
    return write_graph(
        path, "g (float[batch, length, 4] x) => (float[batch, length, 3] y) { y = MatMul (x, w) }", w=(4, 3)
    )


def write_decoder(path, total):
    text = """g (int64[batch, new] input_ids, int64[batch, total] attention_mask, float[batch, 1, past, 8] past_key)
        => (float[batch, 1, new, 8] y) {
        e = Gather (table, input_ids)   q = Unsqueeze (e, one)   k = Concat <axis = 2> (past_key, q)
        t = Transpose <perm = [0, 1, 3, 2]> (k)   s = MatMul (q, t)   c = Cast <to = 1> (attention_mask)
        m = Unsqueeze (c, two)   a = Add (s, m)   p = Softmax (a)   y = MatMul (p, k) }"""
    model = onnx.load(write_graph(path, text, table=(50, 8), one=np.array([1]), two=np.array([1, 2])))
    model.graph.input[1].type.tensor_type.shape.dim[1].dim_param = total
    onnx.save(model, path)
    return path


def write_switch(path, name="rate"):
    """Its branches reuse the name of its output, as Optimum's merged decoders do."""
    text = f"""g (float[batch, 4] x, int64 {name}) => (float[batch, n] y) {{
        high = Equal ({name}, usual)
        y = If <then_branch = a () => (float[batch, 3] y) {{ y = MatMul (x, w) }},
                else_branch = b () => (float[batch, 4] y) {{ y = Relu (x) }}> (high) }}"""
    return write_graph(path, text, w=(4, 3), usual=np.array(16000))


def test_describe_lists_the_inputs(program, scratch):
    inputs = program.call("describe", "--model", str(write_classifier(scratch / "a.onnx")))["inputs"]
    axes = ["batch", "", "height", "width"]
    assert inputs == [{"name": "x", "type": "float32", "shape": [1, 3, 224, 224], "axes": axes}]


def test_a_shape_is_held_against_the_file(program, scratch):
    file = write_classifier(scratch / "a.onnx")
    for typed in ("x=2x3x48x320", "x=(2, 3, 48, 320)", "x = [2,3,48,320]"):
        assert shapes_of(program, file, "--shape", typed) == {"x": [2, 3, 48, 320]}
    assert "x [batch, 3, height, width], and cannot be 1x1x8x8" in refusal(program, file, "--shape", "x=1x1x8x8")
    assert "cannot be 3x8x8" in refusal(program, file, "--shape", "x=3x8x8")
    assert "no input 'image'; it has 'x'" in refusal(program, file, "--shape", "image=1x3x8x8")
    assert "given both 9 and 8" in refusal(program, file, "--shape", "x=1x3x8x8", "--dim", "height=9")


@pytest.mark.parametrize("form", [np.ascontiguousarray, np.asfortranarray, lambda x: x.astype(np.float64)])
def test_an_npy_file_gives_values_and_shape(program, scratch, form):
    file = write_classifier(scratch / "a.onnx")
    values = np.random.default_rng(0).normal(size=(2, 3, 5, 7)).astype(np.float32)
    np.save(scratch / "a, b.npy", form(values))
    dump = dump_file(program, file, "cpu", scratch / "dump", "--input", f"x={scratch / 'a, b.npy'}")
    assert np.array_equal(dump.arrays("inputs")["x"], values)
    assert error_against_onnx_runtime(file, dump) < tolerances.FP32_OUTPUT


def test_wrong_values_are_refused(program, scratch):
    def fault_of(file, name, values):
        np.save(scratch / "v.npy", values)
        return refusal(program, file, "--input", f"{name}={scratch / 'v.npy'}")

    images, decoder = write_classifier(scratch / "a.onnx"), write_decoder(scratch / "d.onnx", "total")
    assert "holds uint8, and the input 'x' is float32" in fault_of(images, "x", np.ones((1, 3, 8, 8), np.uint8))
    assert "cannot be 1x8x8x3" in fault_of(images, "x", np.ones((1, 8, 8, 3), np.float32))
    assert "cannot hold nan" in fault_of(images, "x", np.full((1, 3, 8, 8), np.nan))
    assert "must hold numbers" in fault_of(images, "x", np.array(["text"]))
    assert "one of 50 rows, so it cannot hold 50" in fault_of(decoder, "input_ids", np.array([[3, 50]]))
    assert "is int64, and cannot hold 1.5" in refusal(program, decoder, "--input", "input_ids=1.5")
    np.save(scratch / "v.npy", np.ones((1, 3, 8, 8)))
    (scratch / "v.npy").write_bytes((scratch / "v.npy").read_bytes()[:-1])
    assert "v.npy: it is cut short" in refusal(program, images, "--input", f"x={scratch / 'v.npy'}")


def test_a_value_decides_a_branch(program, scratch):
    file = write_switch(scratch / "a.onnx")
    assert "--input rate=NUMBER" in refusal(program, file)
    for rate, width in ((16000, 3), (8000, 4)):
        dump = dump_file(program, file, "cpu", scratch / f"dump{rate}", "--input", f"rate={rate}")
        assert dump.arrays("outputs")["y"].shape == (1, width)
    assert program.call("describe", "--model", str(write_switch(scratch / "b.onnx", "sr")))["parameters"] == 12


def test_the_graph_is_cut_where_the_refusal_says(program, scratch):
    text = "g (float[batch, 4] x) => (int64[2, n] y) { scores = MatMul (x, w)   y = NonZero (scores) }"
    file = write_graph(scratch / "a.onnx", text, w=(4, 3))
    assert "NonZero; to measure the part before that, give --output scores" in refusal(program, file)
    dump = dump_file(program, file, "cpu", scratch / "dump", "--output", "scores")
    expected = dump.arrays("inputs")["x"] @ onnx.numpy_helper.to_array(onnx.load(file).graph.initializer[0])
    assert np.allclose(dump.arrays("outputs")["scores"], expected, atol=1e-6)
    assert "no tensor or node 'score'" in refusal(program, file, "--output", "score")


@pytest.mark.parametrize("total", ["past + new", "past + 1", "total_sequence_length", "new"])
def test_a_decoder_counts_tokens(program, scratch, total):
    file = write_decoder(scratch / "a.onnx", total)
    assert shapes_of(program, file) == {"input_ids": [1, 1], "attention_mask": [1, 129], "past_key": [1, 1, 128, 8]}
    history = ["--db", str(scratch / "history")]
    run = program.call("run", "--model", str(file), "--dim", "new=4", "--size", "6", "--batch", "2", *BRIEFLY, *history)
    (result,) = run["results"]
    assert result["unit"] == "tokens/s"
    assert result["throughput"] == pytest.approx(8000 / result["median_ms"])
    (scratch / "run.json").write_text(json.dumps(run))
    program.call("import", str(scratch / "run.json"), "--db", str(scratch / "other"))


GREY = "g (float[N, C, H, W] x) => (float[N, 2, H, W] y) { y = Conv (x, w) }", {"w": (2, 1, 1, 1)}
NO_BATCH = "g (float[0, 4] x) => (float[0, 3] y) { y = MatMul (x, w) }", {"w": (4, 3)}
SOUND = "g (float[batch, 1, samples] x) => (float[batch, 2, n] y) { y = Conv (x, w) }", {"w": (2, 1, 400)}
PIXELS = (
    """g (int32[1, H, W, 3] x) => (float[1, 2, H, W] y) {
    f = Cast <to = 1> (x)   t = Transpose <perm = [0, 3, 1, 2]> (f)   y = Conv (t, w) }""",
    {"w": (2, 3, 1, 1)},
)
STATE = (
    """g (float[?, ?, 4] x, float[1, ?, 2] h) => (float[?, 1, ?, 2] y) {
    t = Transpose <perm = [1, 0, 2]> (x)   y = RNN <hidden_size = 2> (t, w, r, , , h) }""",
    {"w": (1, 2, 4), "r": (1, 2, 2)},
)


@pytest.mark.parametrize(
    ("graph", "options", "expected"),
    [
        (GREY, [], {"x": [1, 1, 224, 224]}),
        (NO_BATCH, ["--batch", "5"], {"x": [5, 4]}),
        (SOUND, [], {"x": [1, 1, 16000]}),
        (SOUND, ["--size", "48000"], {"x": [1, 1, 48000]}),
        (PIXELS, ["--size", "6x8"], {"x": [1, 6, 8, 3]}),
        (STATE, ["--batch", "3"], {"x": [3, 128, 4], "h": [1, 3, 2]}),
    ],
)
def test_open_axes_get_sizes_that_the_graph_admits(program, scratch, graph, options, expected):
    assert shapes_of(program, write_graph(scratch / "a.onnx", graph[0], **graph[1]), *options) == expected


def test_a_size_that_does_not_suit_names_the_options(program, scratch):
    fault = refusal(program, write_graph(scratch / "a.onnx", SOUND[0], **SOUND[1]), "--size", "100")
    assert "--size, --dim or --shape. These were x=1x1x100" in fault


def test_the_same_shapes_are_the_same_work(program, scratch):
    def work_of(file, *options):
        run = program.call("run", "--model", str(file), *options, *BRIEFLY, "--db", str(scratch / "history"))
        return [(each["model"], each["batch"], each["size"]) for each in run["results"]]

    file = write_sequence_model(scratch / "a.onnx")
    swept = work_of(file, "--size", "16,64")
    assert [size["height"] for _, _, size in swept] == [16, 64]
    assert work_of(file, "--dim", "length=16,64") == swept
    assert work_of(file, "--shape", "x=1x16x4") == swept[:1]
    text = "g (float[batch, a] x, float[batch, b] z) => (float[batch, n] y) { y = Concat <axis = 1> (x, z) }"
    two = write_graph(scratch / "two.onnx", text)
    assert work_of(two, "--dim", "a=128", "--size", "8")[0][0] != work_of(two, "--size", "8")[0][0]


def test_a_list_takes_the_same_settings(program, scratch):
    write_sequence_model(scratch / "a.onnx")
    np.save(scratch / "x.npy", np.ones((2, 5, 4), np.float32))
    tests = [{"model": "a.onnx", "dim": "length=16,64"}, {"model": "a.onnx", "input": "x=x.npy"}]
    (scratch / "list.json").write_text(json.dumps({"tests": tests}))
    run = program.call("run", "--suite", str(scratch / "list.json"), *BRIEFLY, "--db", str(scratch / "history"))
    assert [(each["batch"], each["size"]["height"]) for each in run["results"]] == [(1, 16), (1, 64), (2, 5)]
    program.call("export", "last", "--out", str(scratch / "run.json"), "--db", str(scratch / "history"))
    assert scratch.name not in (scratch / "run.json").read_text()
    np.save(scratch / "x.npy", np.zeros((2, 5, 4), np.float32))
    with pytest.raises(ProgramError, match="has changed"):
        program.call("rerun", "last", "--db", str(scratch / "history"))


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("MiniLM/onnx/model.onnx", "MiniLM model.onnx"),
        (f"models--Org--t5/snapshots/{'a1' * 20}/encoder_model.onnx", "t5 encoder_model.onnx"),
        ("home/ann/model.onnx", "model.onnx"),
        ("work/detector.onnx", "detector.onnx"),
    ],
)
def test_a_name_that_says_nothing_gets_its_folder(program, scratch, path, title):
    (scratch / path).parent.mkdir(parents=True)
    file = write_sequence_model(scratch / path)
    run = program.call("run", "--model", str(file), *BRIEFLY, "--db", str(scratch / "history"))
    assert run["run"]["models"][0]["title"].startswith(title + " (")


@pytest.mark.parametrize("ending", ["json", "csv", "md"])
def test_a_folder_in_a_title_stays_out_of_exports(program, scratch, ending):
    (scratch / "secret").mkdir()
    file = write_sequence_model(scratch / "secret/model.onnx")
    history = ["--db", str(scratch / "history")]
    program.call("run", "--model", str(file), *BRIEFLY, *history)

    def exported(*options):
        return program.output_of("export", "last", "--format", ending, "--out", "-", *history, *options)

    assert "secret model.onnx" in exported("--with-identifiers")
    assert "model.onnx" in exported()
    assert "secret" not in exported()
