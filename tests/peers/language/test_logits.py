"""Our logits against float32 on the decoded weights, and against llama.cpp's."""

import os
import subprocess
import sys

import llama_cpp
import numpy as np
import pytest
from decoder import Decoder
from small_files import ARCHITECTURES, TYPES, SmallModel, with_scaled_positions
from smollm2 import smollm2_in

PROMPT, GENERATED = 13, 3
MIXES = ["F16", "Q8_0", "Q4_0", "Q4_K_M"]
SCALINGS = ["divisors", "linear", "yarn"]
DEVICES = ["cpu", "vulkan", "cuda", "hip"]  # the last two are the stand-ins


def dump(program, model, api, folder, *options):
    work = ["--model", str(model), "--prompt", str(PROMPT), "--generate", str(GENERATED), "--tuning-limit", "0"]
    program.call("dump", *work, "--device", program.device(api)["id"], "--out", str(folder / "dump"), *options)
    return np.load(folder / "dump/inputs/tokens.npy"), np.load(folder / "dump/outputs/logits.npy")


def worst_error(ours, theirs):
    """The relative L2 of the worst token."""
    theirs = theirs[PROMPT - 1 :]
    assert ours.shape == theirs.shape == (1 + GENERATED, ours.shape[1])
    error = (np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)).max()
    print(f"error {error:.1e}")
    return error


def assert_matches_float32(program, file, api, folder):
    tokens, logits = dump(program, file, api, folder, "--precision", "fp32")
    assert worst_error(logits, Decoder(file).logits(tokens)) < 1e-4


def assert_matches_llama_cpp(program, file, folder):
    """Its Vulkan backend rounds to 16 bits, where its CPU's rounds to 8."""
    _, logits = dump(program, file, "cpu", folder, "--precision", "fp32")
    command = [sys.executable, llama_cpp.__file__, file, folder / "dump/inputs/tokens.npy", folder / "theirs.npy"]
    environment = os.environ | {"GGML_VK_VISIBLE_DEVICES": "0"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace", check=False)
    assert run.returncode == 0, run.stderr[-2000:]
    assert worst_error(logits, np.load(folder / "theirs.npy")) < 5e-3


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("kind", TYPES, ids=lambda each: each.name)
def test_each_architecture_in_each_type(program, scratch, architecture, kind):
    assert_matches_float32(program, SmallModel(architecture, [kind]).write(scratch / "a.gguf"), "cpu", scratch)


@pytest.mark.parametrize("method", SCALINGS)
def test_scaled_positions(program, scratch, method):
    assert_matches_float32(program, with_scaled_positions(method).write(scratch / "a.gguf"), "cpu", scratch)


@pytest.mark.parametrize(("api", "architecture"), [("vulkan", "qwen3moe"), ("cuda", "qwen2")])
def test_the_portable_kernels(program, scratch, api, architecture):
    assert_matches_float32(program, SmallModel(architecture).write(scratch / "a.gguf"), api, scratch)


def test_a_built_in_model_is_dumped_as_the_file_that_gives_its_logits(program, scratch):
    tokens, logits = dump(program, "smollm2-135m", "cpu", scratch, "--precision", "fp32")
    assert worst_error(logits, Decoder(scratch / "dump/model.gguf").logits(tokens)) < 1e-4
    assert 0.3 < logits.std() < 3


@pytest.mark.full
@pytest.mark.parametrize("api", DEVICES[1:])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_with_all_types_in_the_portable_kernels(program, scratch, api, architecture):
    assert_matches_float32(program, SmallModel(architecture, TYPES).write(scratch / "a.gguf"), api, scratch)


@pytest.mark.full
@pytest.mark.parametrize("api", DEVICES)
@pytest.mark.parametrize("mix", MIXES)
def test_the_real_model(program, scratch, api, mix):
    assert_matches_float32(program, smollm2_in(mix), api, scratch)


@pytest.mark.full
@pytest.mark.parametrize("mix", MIXES)
def test_the_real_model_in_llama_cpp(program, scratch, mix):
    assert_matches_llama_cpp(program, smollm2_in(mix), scratch)


@pytest.mark.full
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_each_architecture_with_all_types_in_llama_cpp(program, scratch, architecture):
    assert_matches_llama_cpp(program, SmallModel(architecture, TYPES).write(scratch / "a.gguf"), scratch)


@pytest.mark.full
@pytest.mark.parametrize("method", SCALINGS)
def test_scaled_positions_in_llama_cpp(program, scratch, method):
    assert_matches_llama_cpp(program, with_scaled_positions(method).write(scratch / "a.gguf"), scratch)
