"""./dev bench gives its peers the right work, and draws the right conclusions."""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import ncnn
import numpy as np
import pytest

import peer
import peer_ncnn
import report
from comparisons import COMPARISONS, CPU_WORK, VULKAN_WORK, Amount, Outcome, Rounds, Target, Verdict
from contest import Contest, Journal
from program import Workload
from small_models import small_workloads

MODELS = list(VULKAN_WORK)


def outcome_with(ratios, work=VULKAN_WORK, our_bytes=1, **rest):
    models = [
        Rounds(model, [ratio], [1.0], our_bytes=our_bytes, their_bytes=100)
        for model, ratio in zip(MODELS, ratios, strict=False)
    ]
    comparison = replace(COMPARISONS[0], work=VULKAN_WORK, target=Target(mean=2, floor=0.9, memory=0.7))
    return Outcome(comparison, work, models=models, **rest)


def bench(cli, options):
    command = [sys.executable, Path(__file__).with_name("bench.py"), "--cli", cli, *options.split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_ratio_is_the_median_of_the_rounds_own_ratios():
    assert Rounds("any", [1, 20, 30], [1, 2, 10]).ratio == 3


def test_the_target_is_for_the_geometric_mean_each_model_and_the_memory():
    assert outcome_with([1, 4, 2.01], our_bytes=69).verdict == Verdict.MET
    assert outcome_with([1, 4, 1.99]).verdict == Verdict.MISSED
    assert outcome_with([1, 4, 1.99]).misses == ["the mean is under 2.00"]
    assert outcome_with([0.89, 9, 9]).misses == [f"under 0.90: {MODELS[0]}"]
    assert outcome_with([9, 9, 9], our_bytes=71).verdict == Verdict.MISSED


def test_the_cpu_is_compared_on_the_whole_zoo(program):
    assert CPU_WORK.keys() == program.default_batches.keys()


def test_other_work_is_not_judged():
    assert outcome_with([9, 9], dict.fromkeys(MODELS[:2], Amount(1))).verdict == Verdict.NOT_JUDGED
    assert outcome_with([9, 9, 9], dict.fromkeys(MODELS, Amount(1, "96x96"))).verdict == Verdict.NOT_JUDGED
    assert outcome_with([9, 9, 9], dict.fromkeys(MODELS, Amount(2))).verdict == Verdict.NOT_JUDGED


def test_speed_does_not_make_up_for_faults():
    assert outcome_with([9, 9], failures={MODELS[2]: "out of memory"}).verdict == Verdict.FAILED
    outcome = outcome_with([9, 9, 9])
    outcome.models[0].rejected = ["a kernel"]
    assert outcome.verdict == Verdict.FAILED
    assert "rejected a kernel" in report.faults(outcome)[0]


def test_a_gpu_that_is_not_there_is_no_success(cli, scratch):
    run = bench(cli, f"--gpu {scratch} --gpu-device cuda:99")
    assert run.returncode == 1
    assert "there is no cuda:99 device" in run.stderr


def test_the_journal_measures_each_thing_once(scratch):
    first, second = Rounds("a", [1.5], [2.0], rejected=["a kernel"]), Rounds("a", [3.0], [4.0])
    assert Journal(scratch / "journal").recall_or("one", lambda: first) == first
    assert Journal(scratch / "journal").recall_or("one", lambda: second) == first
    assert Journal(scratch / "journal").recall_or("two", lambda: second) == second


@pytest.mark.parametrize(
    ("model", "size"), [("resnet-50", "64x96"), ("mobilenet-v2", "64x96"), ("inception-v3", "75x107")]
)
def test_ncnn_gets_the_dumped_network(program, scratch, model, size):
    dump = program.dump(Workload(model, "inference", 1, size), "cpu:0", scratch)
    net = ncnn.Net()
    peer_ncnn.load(net, dump)

    peer.require_agreement(peer_ncnn.infer(net, peer_ncnn.only_image(dump)), dump)
    with pytest.raises(peer.PeerError, match="differ"):
        peer.require_agreement({"logits": np.zeros_like(dump.logits())}, dump)
    with pytest.raises(peer.PeerError, match="would use the CPU"):
        peer_ncnn.require_vulkan(net)


def test_a_peer_that_disagrees_is_named_and_left_out_unless_all_do(program, monkeypatch):
    def rivals_of(_self, other, job, _processes):
        if job == "wrong":
            raise peer.DisagreementError("they differ")
        return {other.title: lambda: 1.0}

    monkeypatch.setattr(Contest, "_rivals", rivals_of)
    contest = Contest(program, COMPARISONS[0], argparse.Namespace())
    first, second = COMPARISONS[0].peers

    rivals, wrong = contest._sound_rivals({first: "right", second: "wrong"}, None)
    assert (list(rivals), wrong) == ([first.title], [second.title])
    with pytest.raises(peer.DisagreementError):
        contest._sound_rivals({first: "wrong", second: "wrong"}, None)


def test_the_wait_is_the_slowest_models_best_round():
    outcome = outcome_with([1, 1])
    outcome.models[0].waits_s, outcome.models[1].waits_s = [15.0, 0.5], [1.2, 1.4]
    assert f"1.2 s, for {MODELS[1]}" in report.wait_text(outcome)[0]


TINY = "--models mobilenet-v2 --size 96x96 --rounds 1 --duration 0.2"


@pytest.mark.full
def test_every_peer_is_reported(cli):
    run = bench(cli, f"{TINY} --comparisons cpu-inference cpu-training vulkan-inference")
    assert run.returncode == 0, run.stderr
    assert all(f"against {title}" in run.stdout for title in ["the faster of ONNX Runtime", "PyTorch", "ncnn"])
    assert all(words in run.stdout for words in ["and OpenVINO", "Memory ratio"])
    assert run.stdout.count("| mobilenet-v2 |") == 3


def cpu_cases():
    for comparison in COMPARISONS[:2]:
        for workload in small_workloads(comparison.mode):
            # OpenVINO's SPADE disagrees with ONNX Runtime's and ours, so the benchmark leaves it out.
            peers = [each for each in comparison.peers if (workload.model, each.package) != ("spade", "openvino")]
            if workload.variant == "usual":
                yield pytest.param(workload, peers, id=f"{workload.model}-{workload.mode}")


@pytest.mark.full
@pytest.mark.parametrize(("workload", "peers"), list(cpu_cases()))
def test_the_cpus_peers_run_every_model(program, scratch, workload, peers):
    dump = program.dump(workload, "cpu:0", scratch, "--tuning-limit", "0")
    for other in peers:
        job = peer.Job(other.module, dump, workload, 1, program.device("cpu"), duration_s=0.01)
        assert peer.measure_here(job, frozenset()) > 0
        if workload.mode == "training":  # weights and their gradients, at the least
            assert peer.peak_bytes_here(job) >= 2 * 4 * program.describe(workload)["parameters"]
