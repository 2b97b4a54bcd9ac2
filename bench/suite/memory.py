"""Fits of tables that are larger than the memory budget."""

import argparse

from .large_fits import FIT_OPTIONS, fit_table
from .page import format_megabytes, format_seconds, rewrite_block


def main(arguments: argparse.Namespace) -> None:
    with rewrite_block(arguments) as block:
        block.add_header("fit", "in memory", "peak", "`--memory 128MB`", "peak", "relative speed", "same model")
        for label, options in FIT_OPTIONS.items():
            in_memory, streamed = (
                fit_table(200 if arguments.quick else 5_000_000, f"{options} --memory {budget}")
                for budget in ("8GB", "128MB")
            )
            block.add_row(
                label,
                format_seconds(in_memory.process.wall_seconds), format_megabytes(in_memory.process.peak_megabytes),
                format_seconds(streamed.process.wall_seconds), format_megabytes(streamed.process.peak_megabytes),
                in_memory.process.wall_seconds / streamed.process.wall_seconds,
                "yes" if in_memory.model_digest == streamed.model_digest else "no",
            )  # fmt: skip

        block.add_header("rows", "iteration", "for each row", "peak")
        for row_count in [2000] if arguments.quick else [100_000, 1_000_000, 5_000_000, 10_000_000]:
            # Every iteration of owo-molf does the same work, but the first also includes initialization.
            fit = fit_table(row_count, "--plain --method owo-molf --hidden 30 --iterations 4 --memory 128MB")
            history = fit.summary["history"]
            seconds = (history[-1]["seconds"] - history[0]["seconds"]) / (len(history) - 1)
            peak = format_megabytes(fit.process.peak_megabytes)
            block.add_row(row_count, format_seconds(seconds), f"{1e9 * seconds / row_count:.0f} ns", peak)
