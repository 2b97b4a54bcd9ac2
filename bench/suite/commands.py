"""The time and peak memory of each command, on a small and a large generated table."""

import argparse
import statistics
import tempfile
from pathlib import Path

from .page import format_megabytes, format_seconds, rewrite_block
from .process import ProcessResult, get_molf_binary, run_process

# A fixed amount of training, so that the figures do not depend on the default model selection.
PLAIN = "--plain --method adapt-molf --hidden 30 --iterations 5"
TRAINING = f"table.csv --target inv11,inv12,inv21,inv22 {PLAIN}"
# Arguments by label. Each command may read the files of earlier ones.
COMMANDS = {
    "version": "version",
    "generate": "generate matrix-inverse --rows {row_count} -o table.csv",
    "inspect TABLE": "inspect table.csv",
    "fit": f"fit {TRAINING} -o model.json",
    "fit --report": f"fit {TRAINING} -o model.json --report fit.html",
    "cv --folds 3": f"cv {TRAINING} --folds 3",
    "compare --runs 1 --method adapt-molf,lbfgs": f"compare {TRAINING} --runs 1 --method lbfgs",
    "eval": "eval model.json table.csv",
    "predict": "predict model.json table.csv",
    "predict --slopes": "predict model.json table.csv --slopes",
    "explain MODEL TABLE": "explain model.json table.csv",
    "solve": "solve model.json --minimize inv11 --subject-to inv22>=0",
    "fit --lags": f"fit series.csv --target next --ignore x1,x2,x3,x4,x5 --lags next=1:5 -o lags.json {PLAIN}",
    "forecast --steps 1000": "forecast lags.json series.csv --steps 1000",
}


def run_commands(row_count: int, round_count: int) -> dict[str, list[ProcessResult]]:
    """Runs every command once in each round, so that a transient load affects few runs of any one."""
    binary, runs = get_molf_binary(), {label: list[ProcessResult]() for label in COMMANDS}
    with tempfile.TemporaryDirectory() as directory:
        run_process(binary, "generate", "lorenz", "--rows", row_count, "-o", Path(directory, "series.csv"))
        for _ in range(round_count):
            for label, command in COMMANDS.items():
                words = command.format(row_count=row_count).split()
                runs[label].append(run_process(binary, *words, directory=Path(directory), discard_stdout=True))
    return runs


def main(arguments: argparse.Namespace) -> None:
    round_counts = {2000: 1} if arguments.quick else {2000: 11, 1_000_000: 5}  # by row count
    with rewrite_block(arguments) as block:
        results = [run_commands(row_count, round_count) for row_count, round_count in round_counts.items()]
        block.add_header("command", *(cell for count in round_counts for cell in (f"{count:,} rows", "peak memory")))
        for label in COMMANDS:
            cells = []
            for runs in results:
                cells.append(format_seconds(statistics.median(run.wall_seconds for run in runs[label])))
                cells.append(format_megabytes(max(run.peak_megabytes for run in runs[label])))
            block.add_row(f"`{label}`", *cells)
