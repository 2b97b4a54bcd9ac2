"""One process beside two MPI ranks, and the terms of the cost model in docs/scale.md."""

import argparse
import json
import shlex

from .large_fits import FIT_OPTIONS, TARGETS, fit_table, generate_table
from .page import format_megabytes, format_seconds, rewrite_block
from .process import build_program, run_process


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--launcher", type=shlex.split, default=["mpirun"], metavar="'COMMAND'", help="the MPI launcher and its options"
    )


def main(arguments: argparse.Namespace) -> None:
    launcher = [*arguments.launcher, "-n", "2"]
    with rewrite_block(arguments) as block:
        launcher_version = run_process(arguments.launcher[0], "--version").stdout.partition("\n")[0]
        block.add_paragraph(f"The launcher is {launcher_version}.")
        block.add_header(
            "fit", "one process", "two ranks", "speed-up", "peak of one", "peak of a rank", "E of one", "E of two"
        )
        for label, options in FIT_OPTIONS.items():
            fits = [
                fit_table(200 if arguments.quick else 5_000_000, f"{options} --threads 1", prefix)
                for prefix in ([], launcher)
            ]
            seconds = [fit.process.wall_seconds for fit in fits]
            block.add_row(
                label, *map(format_seconds, seconds), seconds[0] / seconds[1],
                *(format_megabytes(fit.process.peak_megabytes) for fit in fits),
                *(f"{fit.summary['train_mse']:.6g}" for fit in fits),
            )  # fmt: skip

        table = generate_table(2000 if arguments.quick else 100_000)
        costs = json.loads(run_process(*launcher, build_program("bench/collectives"), table, *TARGETS).stdout)
        block.add_header("method", "c", "s", "k", "B")
        for cost in costs["iterations"]:
            block.add_row(
                f"`{cost['method']}`, {cost['hidden_units']} units", f"{1e9 * cost['seconds_per_row']:.0f} ns",
                format_seconds(cost["serial_seconds"]), f"{cost['sum_count']:.1f}",
                format_megabytes(cost["byte_count"] / 1e6),
            )  # fmt: skip
        block.add_paragraph(
            f"A sum of one number takes {1e6 * costs['scalar_sum_seconds']:.0f} µs, "
            f"and a sum of 1 MB takes {1e6 * costs['megabyte_sum_seconds']:.0f} µs."
        )
