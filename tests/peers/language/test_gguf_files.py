"""GGUF files as users have them: split, renamed, cut short, or of another kind."""

import struct
import subprocess

import gguf
import pytest
from small_files import SmallModel, Type

WORK = ["--prompt", "9", "--generate", "2", "--precision", "fp32", "--device", "cpu", "--tuning-limit", "0"]


def refusal(cli, file):
    run = subprocess.run([cli, "describe", "--model", file], capture_output=True, text=True, timeout=60, check=False)
    assert run.returncode == 2, run.stderr
    return run.stderr


def logits_of(program, file):
    program.call("dump", "--model", str(file), *WORK, "--out", str(file) + ".dump")
    return (file.parent / f"{file.name}.dump/outputs/logits.npy").read_bytes()


@pytest.fixture
def parts(scratch):
    SmallModel().write(scratch / "Modèle.gguf", split_max_tensors=8)
    return sorted(scratch.glob("*-of-00003.gguf"))


def test_any_part_of_a_split_file_gives_the_whole_model(program, scratch, parts):
    whole = logits_of(program, SmallModel().write(scratch / "whole.GGUF"))
    assert [logits_of(program, part) == whole for part in parts] == [True] * 3


def test_a_missing_or_cut_part_is_named(cli, parts):
    parts[2].write_bytes(parts[2].read_bytes()[:-100])
    assert f"{parts[2].name}: it is cut short" in refusal(cli, parts[0])
    parts[1].unlink()
    assert f"{parts[1].name} is missing" in refusal(cli, parts[0])


def test_a_renamed_part_is_told_its_name(cli, parts):
    assert "must end in -00001-of-00003.gguf" in refusal(cli, parts[0].rename(parts[0].with_name("a.gguf")))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-100], "cut short"),
        (lambda data: data[:300], "ends within its header"),
        (lambda _: b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (lambda data: b"ABCD" + data[4:], "no GGUF file"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "LFS"),
        (lambda data: b"tjgg" + data[4:], "old format"),
        (lambda data: data[:4] + struct.pack("<I", 1) + data[8:], "version 1"),
        (lambda data: data[:8] + struct.pack("<Q", 2**60) + data[16:], f"claims {2**60} tensors"),
        (lambda data: data[:16] + struct.pack("<Q", 2**64 - 1) + data[24:], f"claims {2**64 - 1} keys"),
    ],
)
def test_damaged_and_foreign_files_are_refused_with_the_cause(cli, scratch, change, cause):
    file = SmallModel().write(scratch / "a.gguf")
    file.write_bytes(change(file.read_bytes()))
    assert cause in refusal(cli, file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: setattr(model, "architecture", "gemma3"), "its architecture is 'gemma3'"),
        (lambda model: model.keys.update(block_count=2**31), "llama.block_count is 2147483648"),
        (lambda model: model.keys.update(block_count=3), "lacks the tensor blk.2."),
        (lambda model: model.keys.update(feed_forward_length=[512, 256]), "differs by layer"),
        (lambda model: model.keys.update(feed_forward_length=1024), "where its keys say"),
        (lambda model: model.keys.update({"rope.scaling.type": "longrope"}), "'longrope'"),
        (lambda model: model.keys.pop("embedding_length"), "lacks the key llama.embedding_length"),
        (lambda model: model.add_vector("blk.0.attn_sinks.weight", 4), "attn_sinks.weight is no part of a llama"),
    ],
)
def test_other_models_are_refused_with_the_cause(cli, scratch, change, cause):
    change(model := SmallModel())
    assert cause in refusal(cli, model.write(scratch / "a.gguf"))


def test_another_type_or_byte_order_is_named(cli, scratch):
    assert "the type Q2_K" in refusal(cli, SmallModel(types=[Type.Q2_K]).write(scratch / "a.gguf"))
    swapped = SmallModel(types=[Type.F32]).write(scratch / "b.gguf", endianess=gguf.GGUFEndian.BIG)
    assert "big-endian" in refusal(cli, swapped)


def test_the_reader_survives_damage_anywhere_in_the_header(cli, scratch):
    files = [SmallModel(each).write(scratch / f"{each}.gguf") for each in ("qwen2", "qwen3moe")]
    subprocess.run([cli.with_name("gguf_fuzz"), "4000", *files], check=True)
