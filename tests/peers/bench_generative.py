"""Holds a step of Stable Diffusion, Whisper base and GPT-2's training against eager PyTorch, round by round.

The peers are diffusers' and transformers' classes with PyTorch's fused attention, and on the CPU also whisper.cpp.
The CPU runs fp32, and a GPU fp16. Exit code: 0 the targets are met; 3 there are none; 4 one is missed.
"""

import argparse
import functools
import gc
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

import library_models
from bench_language import MISSED, NOT_JUDGED
from program import Json, Program
from torch_device import select_device, synchronise
from whisper_cpp import WhisperBench, write_model

TOKENS, SEQUENCES, LENGTH, VOCABULARY = 128, 4, 1024, 50257
TARGET_OF_GPUS = 1.3

Timer = Callable[[], float]


@dataclass(frozen=True)
class Bench:
    ours: Json  # the device, as we describe it
    device: str  # as PyTorch names it
    folder: Path

    @property
    def is_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def dtype(self) -> torch.dtype:
        return torch.float32 if self.is_cpu else torch.float16

    def random(self, *shape: int) -> torch.Tensor:
        return torch.randn(*shape, device=self.device, dtype=self.dtype)

    def tokens(self, *shape: int) -> torch.Tensor:
        return torch.randint(VOCABULARY, shape, device=self.device)

    def seconds(self, work: Callable[[], object]) -> float:
        """The median of as many passes as begin within a second."""
        times: list[float] = []
        while sum(times) < 1:
            start = time.perf_counter()
            work()
            synchronise(self.device)
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def timer(self, work: Callable[[], object]) -> Timer:
        self.seconds(work)
        return functools.partial(self.seconds, work)


def denoising(bench: Bench) -> dict[str, Timer]:
    unet = library_models.stable_diffusion_unet().to(bench.device, bench.dtype).eval().requires_grad_(False)
    latents, text = bench.random(2, 4, 64, 64), bench.random(2, 77, 768)
    step = torch.tensor(500, device=bench.device)

    def arrange(layout: torch.memory_format) -> Timer:
        unet.to(memory_format=layout)
        return bench.timer(functools.partial(unet, latents.contiguous(memory_format=layout), step, text))

    return {"PyTorch": arrange(min((torch.contiguous_format, torch.channels_last), key=lambda each: arrange(each)()))}


def transcribing(bench: Bench) -> dict[str, Timer]:
    model = library_models.whisper_base().to(bench.device, bench.dtype).eval()
    mel, tokens = bench.random(1, 80, 3000), bench.tokens(TOKENS, 1, 1)

    @torch.inference_mode()
    def transcribe() -> None:
        sound, cache = model.model.encoder(mel), None
        for token in tokens:
            cache = model(encoder_outputs=sound, decoder_input_ids=token, past_key_values=cache).past_key_values

    peers = {"PyTorch": bench.timer(transcribe)}
    if bench.is_cpu and (program := os.environ.get("WHISPER_BENCH")):
        write_model(model, bench.folder / "whisper.bin")
        peers["whisper.cpp"] = WhisperBench(
            program, bench.folder / "whisper.bin", bench.ours["threads"], TOKENS
        ).seconds
    return peers


def training(bench: Bench) -> dict[str, Timer]:
    model = library_models.gpt2().to(bench.device).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, weight_decay=0.1, fused=True)
    tokens, labels = bench.tokens(SEQUENCES, LENGTH), bench.tokens(SEQUENCES * LENGTH)

    def train() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16, enabled=not bench.is_cpu):
            loss = torch.nn.functional.cross_entropy(model(tokens).logits.flatten(0, 1), labels)
        torch.autograd.backward(loss)
        optimizer.step()

    return {"PyTorch": bench.timer(train)}


@dataclass(frozen=True)
class Contest:
    peers: Callable[[Bench], dict[str, Timer]]
    target_of_cpus: float
    options: tuple[str, ...] = ()


CONTESTS = {
    "stable-diffusion-1.5": Contest(denoising, 1.3, ("--steps", "2")),
    "whisper-base": Contest(transcribing, 1.2, ("--steps", str(TOKENS))),
    "gpt-2": Contest(training, 1.1, ("--mode", "training", "--batch", str(SEQUENCES))),
}


def our_seconds(program: Program, bench: Bench, model: str) -> float:
    """Of a pass; but of one step, for a picture."""
    manner = (
        ["--precision", "fp32", "--iterations", "1"] if bench.is_cpu else ["--precision", "fp16", "--duration", "1"]
    )
    (result,) = program.run_model(model, bench.ours["id"], *CONTESTS[model].options, *manner)
    return 1 / float(result["steps_per_s"]) if result["steps_per_s"] else float(result["median_ms"]) / 1000


def is_met(program: Program, bench: Bench, model: str, rounds: int) -> bool:
    peers = CONTESTS[model].peers(bench)
    times: dict[str, list[float]] = {name: [] for name in ("we", *peers)}
    for _ in range(rounds):
        times["we"].append(our_seconds(program, bench, model))
        for name, timer in peers.items():
            times[name].append(timer())
    fastest = min(peers, key=lambda name: statistics.median(times[name]))
    ratios = [theirs / ours for ours, theirs in zip(times["we"], times[fastest], strict=True)]
    ratio, target = statistics.median(ratios), CONTESTS[model].target_of_cpus if bench.is_cpu else TARGET_OF_GPUS
    medians = ", ".join(f"{name} {1000 * statistics.median(each):.5g} ms" for name, each in times.items())
    verdict = f"target {target:.2f} {'met' if ratio >= target else 'MISSED'}"
    print(f"{model}: {medians}; ratio {ratio:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}; {verdict}", flush=True)
    return ratio >= target


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --generative", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--device", default="cpu:0", help="default: %(default)s")
    parser.add_argument("--model", nargs="+", choices=CONTESTS, default=list(CONTESTS))
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    options = parser.parse_args()
    met = 0
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch), options.cache)
        ours = program.device(options.device)
        if ours["api"] == "vulkan":
            print("PyTorch has no Vulkan")
            return NOT_JUDGED
        bench = Bench(ours, select_device(program, ours["id"]), Path(scratch))
        if bench.is_cpu:
            torch.set_num_threads(ours["threads"])
        for model in options.model:
            met += is_met(program, bench, model, options.rounds)
            gc.collect()
            torch.cuda.empty_cache()
    print(f"{met} of {len(options.model)} targets met")
    return 0 if met == len(options.model) else MISSED


if __name__ == "__main__":
    sys.exit(main())
