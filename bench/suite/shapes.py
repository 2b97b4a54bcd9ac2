"""The default method beside CG and L-BFGS, on generated tables of extreme shapes."""

import argparse
import math
from typing import Any

from .page import format_seconds, rewrite_block
from .process import run_go_program

# Rows, inputs, hidden units and outputs.
SHAPES = [(20_000, 500, 30, 1), (10_000, 100, 45, 2), (5_000, 10, 60, 100), (1_000_000, 8, 30, 1)]
NOISE_STD_DEV = 0.02


def find_time_to_goal(summary: dict[str, Any], goal: float) -> float:
    return next((step["seconds"] for step in summary["history"] if step["train_mse"] <= goal), math.inf)


def main(arguments: argparse.Namespace) -> None:
    with rewrite_block(arguments) as block:
        block.add_header(
            "rows, network", "E of the noise", "E of `cg`", "`lbfgs`", "`auto`",
            "time of the better of `cg` and `lbfgs`", "time of `auto`",
        )  # fmt: skip
        for rows, inputs, hidden, outputs in [(200, 4, 6, 2)] if arguments.quick else SHAPES:
            summaries = run_go_program(
                "shapes", rows=rows, inputs=inputs, hidden=hidden, outputs=outputs, noise=NOISE_STD_DEV,
                time="50ms" if arguments.quick else "4s",
            )  # fmt: skip
            baseline = min(summaries["cg"], summaries["lbfgs"], key=lambda summary: summary["train_mse"])
            goal = baseline["train_mse"] * (1 + 1e-6)  # the history and the final score differ by rounding
            block.add_row(
                f"{rows:,}, {inputs}:{hidden}:{outputs}", outputs * NOISE_STD_DEV**2,
                *(summaries[method]["train_mse"] for method in ("cg", "lbfgs", "auto")),
                *(format_seconds(find_time_to_goal(summary, goal)) for summary in (baseline, summaries["auto"])),
            )  # fmt: skip
