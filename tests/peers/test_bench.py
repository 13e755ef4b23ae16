"""./dev bench gives its peers the right work, and draws the right conclusions."""

import subprocess
import sys
from pathlib import Path

import ncnn
import numpy as np
import pytest

import peer
import peer_ncnn
from comparisons import COMPARISONS, MODELS, SIZE, Outcome, Rounds
from program import Workload


def outcome_with(ratios, size=SIZE):
    models = [Rounds(model, [ratio], [1.0], frozenset()) for model, ratio in zip(MODELS, ratios, strict=False)]
    return Outcome(COMPARISONS[0], size, models)


def test_a_ratio_is_the_median_of_the_rounds_own_ratios():
    assert Rounds("any", [1, 20, 30], [1, 2, 10], frozenset()).ratio == 3


def test_the_target_is_for_the_geometric_mean():
    target = COMPARISONS[0].target
    assert outcome_with([target * 0.5, target * 2, target * 1.01]).meets_target is True
    assert outcome_with([target * 0.5, target * 2, target * 0.99]).meets_target is False


def test_other_work_gets_no_verdict():
    assert outcome_with([9, 9]).meets_target is None
    assert outcome_with([9, 9, 9], size="96x96").meets_target is None


@pytest.mark.parametrize(
    ("model", "size"), [("resnet-50", "64x96"), ("mobilenet-v2", "64x96"), ("inception-v3", "75x107")]
)
def test_ncnn_gets_the_dumped_network(program, scratch, model, size):
    dump = program.dump(Workload(model, "inference", 1, size), "cpu:0", scratch)
    net = ncnn.Net()
    peer_ncnn.load(net, dump)

    peer.require_agreement(peer_ncnn.infer(net, peer_ncnn.only_image(dump)), dump)
    with pytest.raises(peer.PeerError, match="differ"):
        peer.require_agreement(np.zeros_like(dump.logits()), dump)
    with pytest.raises(peer.PeerError, match="would use the CPU"):
        peer_ncnn.require_vulkan(net)


@pytest.mark.full
def test_every_comparison_is_reported(cli):
    options = ["--models", "mobilenet-v2", "--size", "96x96", "--rounds", "1", "--duration", "0.2"]
    bench = [sys.executable, Path(__file__).with_name("bench.py"), "--cli", cli, *options]
    text = subprocess.run(bench, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert all(f"against {comparison.peer}" in text for comparison in COMPARISONS)
    assert text.count("| mobilenet-v2 |") == len(COMPARISONS)
