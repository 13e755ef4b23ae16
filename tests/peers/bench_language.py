"""Holds language models against llama.cpp, round by round, on the same GGUF files.

The peer is llama-bench on the CPU and through Vulkan, with or without flash attention, whichever is faster. For CUDA
on an H100 it is llama.cpp's published figures. Exit code: 0 the targets are met; 3 there are none; 4 one is missed.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from program import Json, Program, ProgramError

MODELS = ["llama-2-7b", "llama-3.2-1b"]
PROMPT, GENERATE = 512, 128
TARGET_RATIOS = {"cpu": {"pp512": 1.5, "tg128": 1.1}, "vulkan": {"pp512": 1.0, "tg128": 1.1}}

# Llama 2 7B Q4_0 on an H100 80 GB, in tokens/s. The first is from llama.cpp's discussion 15013.
PUBLISHED_H100 = {"pp512": 11_263.0, "tg128": 280.7}
TARGET_H100 = {"pp512": 15_000.0, "tg128": 400.0}

NOT_JUDGED, MISSED = 3, 4


@dataclass
class Row:
    model: str
    test: str
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    peer: str = ""
    target: float | None = None

    @property
    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=True)]

    @property
    def is_missed(self) -> bool:
        return self.target is not None and statistics.median(self.ratios) < self.target

    def __str__(self) -> str:
        own = f"{self.model} {self.test} {statistics.median(self.ours):.5g} tokens/s"
        if not self.theirs:
            return f"{own}: no peer"
        ratio = f"{statistics.median(self.ratios):.2f}, from {min(self.ratios):.2f} to {max(self.ratios):.2f}"
        verdict = f"{self.target:.2f} {'MISSED' if self.is_missed else 'met'}" if self.target else "not judged"
        return f"{own}, {self.peer} {statistics.median(self.theirs):.5g}: ratio {ratio}; target {verdict}"


def name_of(prompt: int, generate: int) -> str:
    return f"pp{prompt}" if prompt else f"tg{generate}"


class LlamaBench:
    def __init__(self, program: str, device: Json, file: Path, repeats: int) -> None:
        self._device = device
        self._command = [program, "-m", str(file), "-r", str(repeats), "-o", "json"]
        self._command += ["-t", str(device["threads"])] if device["api"] == "cpu" else ["-ngl", "99"]
        self._flash_attention: dict[str, str] = {}

    def add_round(self, row: Row) -> None:
        """The first finds the faster attention."""
        prompt, generate = (row.test[2:] if row.test.startswith(kind) else "0" for kind in ("pp", "tg"))
        command = [*self._command, "-p", prompt, "-n", generate, "-fa", self._flash_attention.get(row.test, "0,1")]
        environment = os.environ | {"GGML_VK_VISIBLE_DEVICES": self._device["id"].partition(":")[2]}
        run = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)
        if run.returncode != 0:
            raise ProgramError(f"{run.stderr[-2000:]}\nllama-bench ended with {run.returncode}")
        best = max(json.loads(run.stdout), key=lambda each: each["avg_ts"])
        if self._device["api"] == "vulkan" and not best["gpu_info"].startswith(self._device["name"].split(" (")[0]):
            raise ProgramError(f"llama-bench ran on '{best['gpu_info']}', and not on {self._device['name']}")
        self._flash_attention[row.test] = str(int(best["flash_attn"]))
        row.theirs.append(best["avg_ts"])
        row.peer = f"llama.cpp {best['build_commit']} (fa {int(best['flash_attn'])})"


def set_target(row: Row, device: Json) -> None:
    if device["api"] in TARGET_RATIOS and device["kind"] != "software" and row.model in MODELS:
        row.target = TARGET_RATIOS[device["api"]].get(row.test)
    elif device["api"] == "cuda" and "H100" in device["name"] and row.model == MODELS[0] and row.test in TARGET_H100:
        row.peer, row.theirs = "llama.cpp as published", [PUBLISHED_H100[row.test]] * len(row.ours)
        row.target = TARGET_H100[row.test] / PUBLISHED_H100[row.test]


def contest(program: Program, model: str, folder: Path, options: argparse.Namespace) -> list[Row]:
    device = program.device(options.device)
    program.call("dump", "--model", model, "--prompt", "1", "--generate", "0", "--device", "cpu", "--out", str(folder))
    file = folder / "model.gguf"
    repeats = 5 if device["kind"].endswith("gpu") else 1  # on a processor one takes many seconds
    peer = options.llama_bench or os.environ.get(f"LLAMA_BENCH_{device['api'].upper()}")
    llama_bench = LlamaBench(peer, device, file, repeats) if peer and device["api"] in TARGET_RATIOS else None
    rows = []
    for prompt, generate in [(options.prompt, 0), (0, options.generate)]:
        rows.append(row := Row(model, name_of(prompt, generate)))
        work = ["--prompt", str(prompt), "--generate", str(generate), "--iterations", str(repeats)]
        for _ in range(options.rounds):
            row.ours.append(program.run_model(file, device["id"], *work)[0]["throughput"])
            if llama_bench:
                llama_bench.add_round(row)
        set_target(row, device)
        print(row, flush=True)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --language", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="cpu:0", help="default: %(default)s")
    parser.add_argument("--llama-bench", help="default: Debian's for the CPU, and conda-forge's for Vulkan")
    parser.add_argument("--model", nargs="+", default=MODELS, help="built in; default: %(default)s")
    parser.add_argument("--prompt", type=int, default=PROMPT, help="default: %(default)s")
    parser.add_argument("--generate", type=int, default=GENERATE, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch), options.cache)
        rows = [row for model in options.model for row in contest(program, model, Path(scratch, model), options)]
    judged = [row for row in rows if row.target]
    missed = sum(row.is_missed for row in judged)
    print(f"{len(judged) - missed} of {len(judged)} targets met" if judged else "no target for this device and work")
    return MISSED if missed else 0 if judged else NOT_JUDGED


if __name__ == "__main__":
    sys.exit(main())
