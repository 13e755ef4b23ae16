"""The results of ./dev bench, as Markdown."""

import importlib.metadata
import statistics

from comparisons import Outcome, Rounds
from program import Json

HEADER = ["Model", "Tensordyno, images/s", "Peer, images/s", "Ratio", "Range of rounds", "Peer's tweaks"]
ALIGNMENT = ["---", "---:", "---:", "---:", "---", "---"]
VERDICTS = {True: "met", False: "MISSED", None: "not judged on other models or sizes"}


def row(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def model_row(rounds: Rounds) -> str:
    speeds = [f"{statistics.median(side):.2f}" for side in (rounds.ours, rounds.theirs)]
    spread = f"{min(rounds.ratios):.2f} to {max(rounds.ratios):.2f}"
    return row([rounds.model, *speeds, f"{rounds.ratio:.2f}", spread, ", ".join(sorted(rounds.tweaks)) or "none"])


def outcome_text(outcome: Outcome, device: Json) -> str:
    comparison = outcome.comparison
    peer = f"{comparison.peer} {importlib.metadata.version(comparison.package)}"
    threads = device["threads"] and f"{device['threads']} threads"
    facts = ", ".join(filter(None, [device["name"], device["driver"], device["library"], threads]))
    target = f"target {comparison.target:.2f}: {VERDICTS[outcome.meets_target]}"
    lines = [
        f"### {comparison.name} against {peer}",
        "",
        f"Batch {comparison.batch}, {outcome.size}, FP32, on {device['id']} ({facts}).",
        "",
        row(HEADER),
        row(ALIGNMENT),
        *map(model_row, outcome.models),
        row(["**Geometric mean**", "", "", f"**{outcome.mean_ratio:.2f}**", target, ""]),
    ]
    return "\n".join(lines) + "\n"


def setting_text(run: Json, rounds: int, duration_s: float) -> str:
    system = run["system"]
    return (
        f"Tensordyno {run['engine']} on {system['cpu']}, {system['threads']} threads, "
        f"{system['memory_bytes'] / 2**30:.0f} GiB, {system['os']}. Each figure is the median of {rounds} interleaved "
        f"rounds, each of at least {duration_s:g} s a side."
    )
