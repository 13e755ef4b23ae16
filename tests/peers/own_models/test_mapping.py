"""A model's weights are read where they lie in its file."""

import concurrent.futures
import contextlib
import os
import time
from pathlib import Path

import onnx
import pytest
from graphs import write_graph


def write_chain(path, layers, width, external=False):
    nodes = " ".join(f"m{n} = MatMul (x{n}, w{n})  x{n + 1} = Tanh (m{n})" for n in range(layers))
    weights = {f"w{n}": (width, width) for n in range(layers)}
    write_graph(path, f"g (float[batch, {width}] x0) => (float[batch, {width}] x{layers}) {{ {nodes} }}", **weights)
    if not external:
        return path
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.bin")
    return path.with_name("weights.bin")


def descendants(process):
    for thread in Path(f"/proc/{process}/task").iterdir():
        for child in (thread / "children").read_text().split():
            yield child
            yield from descendants(child)


def of_descendants(name):
    """That file of each process that this one has started."""
    with contextlib.suppress(OSError):  # one has just ended
        return [Path(f"/proc/{process}/{name}").read_text() for process in descendants(os.getpid())]
    return []


def start(pool, program, model, *options):
    history = str(model.with_name("history"))
    return pool.submit(program.document_of, "run", "--model", str(model), "--device", "cpu", "--db", history, *options)


def peak_private_bytes(program, model):
    peak = 0
    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = start(pool, program, model, "--iterations", "3")
        while not run.done():
            # Until it has started the program, a child shows this process's memory.
            lines = "".join(each for each in of_descendants("status") if "tensordyno" in each).splitlines()
            peak = max([peak, *(int(line.split()[1]) << 10 for line in lines if line.startswith("RssAnon"))])
            time.sleep(0.002)
    assert run.result()["results"][0]["status"] == "ok"
    return peak


@pytest.mark.skipif("UBSAN_OPTIONS" in os.environ, reason="the asan preset's heap keeps what is freed, and shadows it")
@pytest.mark.parametrize("external", [False, True])
def test_weights_are_held_once(program, scratch, external):
    write_chain(scratch / "small.onnx", 1, 1024)
    size = write_chain(scratch / "large.onnx", 41, 1024, external).stat().st_size
    growth = peak_private_bytes(program, scratch / "large.onnx") - peak_private_bytes(program, scratch / "small.onnx")
    assert 0.5 * size < growth < 1.3 * size


@pytest.mark.parametrize("external", [False, True])
def test_a_file_that_is_overwritten_in_mid_test_is_no_fault_of_the_device(program, scratch, external):
    weights = write_chain(scratch / "model.onnx", 8, 1024, external)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        run = start(pool, program, scratch / "model.onnx", "--duration", "2")
        # The history is opened once the file has been inspected, so this is the test's own mapping.
        while not run.done() and not (
            (scratch / "history").exists() and str(weights) in "".join(of_descendants("maps"))
        ):
            time.sleep(0.002)
        time.sleep(0.1)
        weights.write_bytes(b"")
    result = run.result()["results"][0]
    assert result["status"] == "cancelled"
    assert result["reason"].startswith(f"{weights.name}: ")
