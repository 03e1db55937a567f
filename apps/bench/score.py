#!/usr/bin/env python3
"""Compares the results of granum-bench with a peer's, as a Markdown table and perhaps a chart.

Each side counts with its fastest implementation of a workload, by the median over the runs in its file. Approximate
implementations are left out. The status is 1 if a workload of the peer's is missing, or has another checksum.
"""

import argparse
import json
import math
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

LATENCIES = ["launch_fenced", "launch_batch", "small_reduce", "alloc"]
EVERYDAY = ["conv2d", "lbm", "solve4", "gather", "column_sum", "matmul"]


class Result(NamedTuple):
    microseconds: float
    checksum: str


def fastest(path: Path) -> dict[str, Result]:
    times: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if not row["impl"].endswith(("rsqrt", "graph")):
            times[row["workload"], row["impl"], row["checksum"]].append(row["median_us"])
    best: dict[str, Result] = {}
    for (workload, _, checksum), samples in times.items():
        result = Result(statistics.median(samples), checksum)
        best[workload] = min(best.get(workload, result), result)
    return best


def agree(workload: str, ours: Result, theirs: Result) -> bool:
    if workload == "nbody":
        return math.isclose(float(ours.checksum), float(theirs.checksum), rel_tol=1e-4)
    return ours.checksum == theirs.checksum


def cell(result: Result) -> str:
    return f"{result.microseconds:,.{0 if result.microseconds >= 100 else 2}f}"


def draw(speedups: dict[str, float], title: str, path: Path) -> None:
    import matplotlib.pyplot as plt  # Only the chart needs it.

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "granum"})
    names = sorted(speedups, key=speedups.__getitem__)
    figure, axes = plt.subplots(figsize=(7, 1 + 0.22 * len(names)), layout="constrained")
    colours = ["#2a7ab0" if speedups[name] >= 1 else "#c8552b" for name in names]
    bars = axes.barh(names, [speedups[name] - 1 for name in names], left=1, color=colours)
    axes.bar_label(bars, [f"{speedups[name]:.2f}" for name in names], padding=3)
    axes.set(xscale="log", title=title, xlabel="Speed-up of Granum")
    axes.set_xlim(min(1, *speedups.values()) / 1.4, max(1, *speedups.values()) * 1.4)
    axes.set_xticks([1, 2, 4, 8], ["1", "2", "4", "8"])
    axes.minorticks_off()
    axes.margins(y=0.01)
    axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(path, metadata={"Date": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("granum", type=Path, help="the output of granum-bench")
    parser.add_argument("peer", type=Path, help="that of the peer, from the same machine")
    parser.add_argument("--limit", type=Path, metavar="FILE", help="adds the times of cuda_bench, from its output")
    parser.add_argument("--without", nargs="+", default=[], metavar="WORKLOAD", help="what the mean also leaves out")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="draws the speed-ups, with matplotlib")
    parser.add_argument("--title", default="", help="that of the chart")
    options = parser.parse_args()
    ours, theirs = fastest(options.granum), fastest(options.peer)
    if wrong := [name for name in theirs if name not in ours or not agree(name, ours[name], theirs[name])]:
        print(f"{options.granum} lacks {', '.join(wrong)} or has other checksums; use one size", file=sys.stderr)
        return 1

    speedups = {name: theirs[name].microseconds / ours[name].microseconds for name in theirs}
    limits = fastest(options.limit) if options.limit else {}
    print("| Workload | Granum | Peer | Speed-up |" + " Limit | Over the limit |" * bool(limits))
    print("|---|---:|---:|---:|" + "---:|---:|" * bool(limits))
    for name, speedup in speedups.items():
        row = f"| {name} | {cell(ours[name])} | {cell(theirs[name])} | {speedup:.2f} |"
        if name in limits and name not in LATENCIES:
            row += f" {cell(limits[name])} | {ours[name].microseconds / limits[name].microseconds:.2f} |"
        print(row)
    if counted := [speedups[name] for name in speedups if name not in LATENCIES + EVERYDAY + options.without]:
        print(f"| **geometric mean of {len(counted)}** | | | **{statistics.geometric_mean(counted):.2f}** |")
    if options.chart:
        draw({name: speedups[name] for name in speedups if name not in LATENCIES}, options.title, options.chart)
    return 0


if __name__ == "__main__":
    sys.exit(main())
