"""Runs molf fit and molf predict on each case of a directory, and exits with status 1 if any fails."""

import argparse
import csv
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .datasets import compute_rmse
from .page import Block, format_cell, rewrite_block
from .process import ProcessResult, get_molf_binary, run_process

# The exit statuses of molf for invalid input and for invalid usage. A Go panic also exits with 2.
REFUSAL_STATUSES = (1, 2)


def compute_error(output: str, expected_path: Path) -> float:
    """Returns the misclassification rate, or the largest RMSE / standard deviation of any target."""
    predicted, expected = (
        pd.read_csv(source, dtype=str, keep_default_na=False) for source in (io.StringIO(output), expected_path)
    )
    if len(predicted) != len(expected):
        return np.inf
    if predicted.columns.str.startswith("prob_").any():
        return float(np.mean(predicted[expected.columns].to_numpy() != expected.to_numpy()))
    values = expected.to_numpy(float)
    scales = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
    return float(np.max(compute_rmse(values, predicted[expected.columns].to_numpy(float)) / scales))


def get_error_message(result: ProcessResult) -> str:
    """Returns standard error without the notes, which also name columns."""
    return " ".join(line for line in result.stderr.splitlines() if not line.startswith("note:"))


def run_case(directory: Path, case: dict[str, str]) -> tuple[bool, str]:
    """Returns whether the case passed, and a description of its result."""
    binary, has_new_rows = get_molf_binary(), (directory / "new.csv").exists()
    with tempfile.TemporaryDirectory() as output_directory:
        # Paths are relative, so that the directory's name cannot match must_mention.
        model = Path(output_directory, "model.json")
        fit_arguments = ["fit", "train.csv", "--target", case["targets"], "-o", model]
        result = run_process(binary, *fit_arguments, directory=directory, check=False)
        if has_new_rows:
            if result.exit_status:
                return False, f"fit failed: {get_error_message(result)}"
            result = run_process(binary, "predict", model, "new.csv", directory=directory, check=False)
    if result.exit_status:
        message = get_error_message(result)
        is_refusal = (
            case["expect"] == "refuse" and result.exit_status in REFUSAL_STATUSES and "goroutine " not in message
        )
        return is_refusal and case["must_mention"].lower() in message.lower(), message
    if case["expect"] == "refuse":
        return False, f"exit status 0, expected an error that contains {case['must_mention']!r}"
    error = compute_error(result.stdout, directory / "want.csv")
    return error <= float(case["tolerance"]), f"error {format_cell(error)}, tolerance {case['tolerance']}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data_directory", type=Path, metavar="DATA", help="the directory that contains cases.tsv")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these cases")


def main(arguments: argparse.Namespace) -> None:
    listing = arguments.data_directory / "cases.tsv"
    with listing.open(newline="") as file:
        cases = {case["name"]: case for case in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)}
    if unknown_names := [name for name in arguments.names if name not in cases]:
        sys.exit(f"{listing} does not list {', '.join(unknown_names)}")
    names, failed_names = arguments.names or list(cases)[: 1 if arguments.quick else None], []
    with rewrite_block(arguments) as block:
        progress = Block()
        progress.add_header("case", "expected", "passed", "result")
        for name in names:
            passed, description = run_case(arguments.data_directory / name, cases[name])
            progress.add_row(name, cases[name]["expect"], "yes" if passed else "NO", description)
            if not passed:
                failed_names.append(name)
        failures = f" These fail: {', '.join(failed_names)}." if failed_names else ""
        block.add_paragraph(f"{len(names) - len(failed_names)} of {len(names)} cases pass.{failures}")
    sys.exit(1 if failed_names else 0)
