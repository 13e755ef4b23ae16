"""Transfers on the clock, and the gates that an engineer puts into a pipeline."""

import pytest
from graphs import write_graph

from program import ProgramError


@pytest.fixture
def run(program, scratch):
    def run(*options, widths=(4,)):
        text = "g (float[batch, 4] x) => (float[batch, n] y) { y = MatMul (x, w) }"
        files = ",".join(str(write_graph(scratch / f"v{width}.onnx", text, w=(4, width))) for width in widths)
        return program.call("run", "--model", files, "--device", "cpu:0", *options, "--db", str(scratch / "history"))

    return run


@pytest.fixture
def compare(program, scratch):
    return lambda *words: program.call("compare", *words, "--db", str(scratch / "history"))


def test_transfers_make_other_work(run, compare):
    plain, moved = run("--iterations", "10"), run("--iterations", "10", "--with-transfers")
    assert moved["results"][0]["method"] == "with-transfers"
    assert len(compare(plain["run"]["id"], moved["run"]["id"])["rows"]) == 2


def test_transfers_are_refused_where_they_would_not_be_timed(program):
    with pytest.raises(ProgramError, match="cannot take transfers"):
        program.call("run", "--model", "smollm2-135m", "--with-transfers")


def test_a_limit_on_latency(run, compare):
    (result,) = run("--iterations", "20")["results"]
    assert compare("last", "--fail-above-ms", str(result["median_ms"] * 1.01))["verdict"] == "pass"
    with pytest.raises(ProgramError, match="exit code 1"):
        compare("last", "--fail-above-ms", str(result["median_ms"] * 0.99))
    with pytest.raises(ProgramError, match="exit code 1"):  # 20 passes have no 99th percentile
        compare("last", "--fail-above-ms", "1000", "--percentile", "99")


def test_two_versions_of_a_model_share_a_row(run, compare):
    old, new = (run("--iterations", "10", widths=[width])["run"]["id"] for width in (4, 8))
    assert len(compare(old, new)["rows"]) == 2
    both = run("--iterations", "10", widths=[4, 8])["run"]["id"]
    for runs in ([old, new], [both]):
        comparison = compare(*runs, "--across", "model", "--fail-below", "99.9%")
        assert comparison["verdict"] == "pass"
        assert [each["name"][:7] for each in comparison["contenders"]] == ["v4.onnx", "v8.onnx"]
        assert all(cell["throughput"] > 0 for cell in comparison["rows"][0]["cells"])
