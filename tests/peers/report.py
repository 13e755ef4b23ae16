"""The results of ./dev bench, as Markdown."""

import statistics
from collections.abc import Iterable

from comparisons import Outcome, Rounds, Verdict
from program import Json

COLUMNS = {
    "Model": "---",
    "Batch": "---",
    "Ours, items/s": "---:",
    "Peer's": "---:",
    "Ratio": "---:",
    "Range of rounds": "---",
    "Peer": "---",
}
MEMORY_COLUMNS = {"Ours, MiB": "---:", "Peer's, MiB": "---:", "Memory ratio": "---:"}


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def model_row(rounds: Rounds) -> str:
    speeds = [f"{statistics.median(side):.4g}" for side in (rounds.ours, rounds.theirs)]
    spread = f"{min(rounds.ratios):.2f} to {max(rounds.ratios):.2f}"
    cells = [rounds.model, rounds.amount, *speeds, f"{rounds.ratio:.2f}", spread, rounds.peer]
    if rounds.their_bytes:
        cells += [f"{size / 2**20:.0f}" for size in (rounds.our_bytes, rounds.their_bytes)]
        cells.append(f"{rounds.memory_ratio:.2f}")
    return row(cells)


def mean_row(outcome: Outcome) -> str:
    cells = ["**Geometric mean**", "", "", "", f"**{outcome.mean_ratio:.2f}**", "", ""]
    if outcome.comparison.target.memory:
        cells += ["", "", f"**{outcome.mean_memory_ratio:.2f}**"]
    return row(cells)


def verdict_text(outcome: Outcome) -> str:
    target = outcome.comparison.target
    memory = f", and memory of at most {target.memory:.2f}" if target.memory else ""
    misses = f" ({'; '.join(outcome.misses)})" if outcome.verdict == Verdict.MISSED else ""
    return f"A mean of {target.mean:.2f}, no model under {target.floor:.2f}{memory}: {outcome.verdict.value}{misses}."


def wait_text(outcome: Outcome) -> list[str]:
    """A model's shortest wait is that of a round whose tuning was complete."""
    waits = [(min(rounds.waits_s), rounds.model) for rounds in outcome.models if rounds.waits_s]
    if not waits:
        return []
    seconds, model = max(waits)
    return [f"\nThe longest wait with a warm cache, apart from the checked pass: {seconds:.1f} s, for {model}."]


def faults(outcome: Outcome) -> list[str]:
    rejected = [f"{rounds.model} rejected {kernel}" for rounds in outcome.models for kernel in rounds.rejected]
    return [*(f"{model} failed: {reason}" for model, reason in outcome.failures.items()), *rejected]


def outcome_text(title: str, outcome: Outcome, device: Json) -> str:
    threads = device["threads"] and f"{device['threads']} threads"
    facts = ", ".join(filter(None, [device["name"], device["driver"], device["library"], threads]))
    columns = COLUMNS | (MEMORY_COLUMNS if outcome.comparison.target.memory else {})
    lines = [
        f"### {title}",
        "",
        f"FP32, on {device['id']} ({facts}). {verdict_text(outcome)}",
        "",
        row(columns.keys()),
        row(columns.values()),
        *map(model_row, outcome.models),
        *([mean_row(outcome)] if outcome.models else []),
        *wait_text(outcome),
        *(f"\n{fault}" for fault in faults(outcome)),
    ]
    return "\n".join(lines) + "\n"


def setting_text(run: Json, rounds: int, duration_s: float) -> str:
    system = run["system"]
    return (
        f"Tensordyno {run['engine']} on {system['cpu']}, {system['threads']} threads, "
        f"{system['memory_bytes'] / 2**30:.0f} GiB, {system['os']}. Each figure is the median of {rounds} interleaved "
        f"rounds, each of at least {duration_s:g} s a side."
    )
