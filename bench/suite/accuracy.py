"""Test error and time of the default fit: DATA beside scikit-learn, and DATA/suite beside CatBoost."""

import argparse
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from . import datasets
from .accuracy_peers import measure_catboost, time_sklearn_deep
from .datasets import Dataset, compute_normalized_rmse, compute_rmse, compute_root_brier_score, predict_table
from .page import Block, format_cell, rewrite_block
from .process import fit_model, get_molf_binary

SKLEARN_PEERS = ["sklearn_default", "sklearn_lbfgs", "sklearn_deep"]
TASK_NAMES = {False: "regression", True: "classification"}


@dataclass
class FitResult:
    wall_seconds: float  # as molf reports it: without reading or writing files
    cpu_seconds: float  # of the whole process
    model_megabytes: float
    error: float  # normalized RMSE, or root Brier score
    unscaled_error: float  # RMSE of the first target in its own units, or root Brier score
    misclassification_rate: float = np.nan
    interval_coverage: float = np.nan

    def format_coverage(self, dataset: Dataset) -> str | None:
        """Returns the coverage of 90% intervals, and its binomial standard error for the number of test rows."""
        if np.isnan(self.interval_coverage):
            return None
        return f"{self.interval_coverage:.1%} ± {np.sqrt(0.9 * 0.1 / len(dataset.test_targets)):.1%}"


type FitFunction = Callable[[Dataset], FitResult]


def evaluate_fit(binary: Path, dataset: Dataset, options: list[str]) -> FitResult:
    """Fits the training file with binary, and scores its predictions of the test file."""
    task_options = ["--task", "classify"] if dataset.is_classification else []
    has_intervals = not dataset.is_classification and "--plain" not in options
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        summary, process = fit_model(binary, dataset.train_path, dataset.targets, model, *task_options, *options)
        output = predict_table(binary, model, dataset.test_path, *(["--interval", "0.9"] if has_intervals else []))
        costs = float(summary["seconds"]), process.cpu_seconds, model.stat().st_size / 1e6
    actual = dataset.test_targets
    if dataset.is_classification:
        probabilities = output.filter(regex="^prob_").astype(float).rename(columns=lambda name: name[len("prob_") :])
        score = compute_root_brier_score(actual, probabilities)
        return FitResult(*costs, score, score, float(np.mean(output[dataset.targets].to_numpy() != actual)))

    def get_columns(suffix: str) -> np.ndarray:
        return output[[name + suffix for name in dataset.targets]].to_numpy(float)

    predicted = get_columns("")
    result = FitResult(*costs, compute_normalized_rmse(actual, predicted), float(compute_rmse(actual, predicted)[0]))
    if has_intervals:
        result.interval_coverage = float(np.mean((get_columns("_low") <= actual) & (actual <= get_columns("_high"))))
    return result


def add_ratio_summary(block: Block, ratios: list[tuple[Dataset, float]], peer: str) -> None:
    """Tabulates the error ratios of each task: over all tables and, if there are any, the held-out ones."""
    block.add_header("tables", "count", f"error / {peer}, geometric mean", "wins", "worst ratio")
    for held_out_only in (False, True):
        for is_classification, task in TASK_NAMES.items():
            subset = {
                dataset.train_path: ratio
                for dataset, ratio in ratios
                if dataset.is_classification == is_classification and (dataset.is_held_out or not held_out_only)
            }
            if subset:
                worst_path, values = max(subset, key=subset.__getitem__), list(subset.values())
                block.add_row(
                    task + ", held out" * held_out_only, len(values), geometric_mean(values),
                    sum(value < 1 for value in values),
                    f"{format_cell(max(values))} ({worst_path.name.partition('.')[0]})",
                )  # fmt: skip


def compare_with_sklearn(arguments: argparse.Namespace, tables: list[Dataset], fit: FitFunction) -> None:
    peer_errors = pd.read_csv(arguments.data_directory / "peers.tsv", sep="\t", index_col="table")
    sklearn_ratios, lightgbm_ratios, total_seconds = [], [], np.zeros(2)
    with rewrite_block(arguments, "scikit-learn", [] if arguments.listed_peers else ["scikit-learn"]) as block:
        block.add_header(
            "table", "molf", "best scikit-learn", "ratio or difference", "LightGBM", "90% intervals cover",
            "molf, s", "`sklearn_deep`, s",
        )  # fmt: skip
        for dataset in tables:
            result = fit(dataset)
            seconds = result.wall_seconds, None if arguments.listed_peers else time_sklearn_deep(dataset)
            total_seconds += [value or 0 for value in seconds]
            sklearn_error = float(peer_errors.loc[dataset.name, SKLEARN_PEERS].min())
            lightgbm_error = float(peer_errors.loc[dataset.name, "lightgbm"])
            if dataset.is_classification:
                rate = result.misclassification_rate
                block.add_row(
                    dataset.name, f"{rate:.2%}", f"{sklearn_error:.2%}", f"{100 * (rate - sklearn_error):+.2f} points",
                    f"{lightgbm_error:.2%}", None, *seconds,
                )  # fmt: skip
                continue
            sklearn_ratios.append((dataset, result.error / sklearn_error))
            lightgbm_ratios.append((dataset, result.error / lightgbm_error))
            block.add_row(
                dataset.name, result.error, sklearn_error, result.error / sklearn_error, lightgbm_error,
                result.format_coverage(dataset), *seconds,
            )  # fmt: skip
        add_ratio_summary(block, sklearn_ratios, "best scikit-learn's")
        add_ratio_summary(block, lightgbm_ratios, "LightGBM's")
        add_total_time(block, "seconds", "`sklearn_deep`", total_seconds)


def compare_with_catboost(arguments: argparse.Namespace, tables: list[Dataset], fit: FitFunction) -> None:
    ratios, total_seconds = [], np.zeros(2)
    with rewrite_block(arguments, "catboost", [] if arguments.listed_peers else ["catboost"]) as block:
        block.add_header(
            "table", "task", "held out", "molf", "CatBoost", "ratio", "90% intervals cover",
            "molf, CPU s", "CatBoost, CPU s", "model, MB",
        )  # fmt: skip
        for dataset in tables:
            result = fit(dataset)
            error, seconds = dataset.metadata["catboost"], None
            if not arguments.listed_peers:
                error, seconds = measure_catboost(dataset, arguments.cached_catboost)
            total_seconds += result.cpu_seconds, seconds or 0
            ratios.append((dataset, result.unscaled_error / error))
            block.add_row(
                dataset.name, TASK_NAMES[dataset.is_classification], "yes" * dataset.is_held_out,
                result.unscaled_error, error, result.unscaled_error / error, result.format_coverage(dataset),
                result.cpu_seconds, seconds, result.model_megabytes,
            )  # fmt: skip
        add_ratio_summary(block, ratios, "CatBoost's")
        add_total_time(block, "CPU seconds", "CatBoost", total_seconds)


def add_total_time(block: Block, unit: str, peer: str, total_seconds: np.ndarray) -> None:
    molf_total, peer_total = map(format_cell, total_seconds)
    comparison = f", and {peer} takes {peer_total}" if total_seconds[1] else ""
    block.add_paragraph(f"In total, molf takes {molf_total} {unit}{comparison}.")


def print_baseline_comparison(results: list[tuple[Dataset, FitResult, FitResult]]) -> None:
    """Prints each ratio molf / baseline. The page does not hold them, since it describes one version."""
    block, ratios = Block(), []
    block.add_header("table", "error", "baseline", "ratio", "s", "baseline", "ratio", "CPU s", "baseline", "ratio")
    for dataset, result, baseline in results:
        pairs = [(getattr(result, name), getattr(baseline, name)) for name in ("error", "wall_seconds", "cpu_seconds")]
        ratios.append([value / baseline_value for value, baseline_value in pairs])
        label = f"{dataset.train_path.parent.name}/{dataset.name}"
        block.add_row(label, *(cell for pair in pairs for cell in (*pair, pair[0] / pair[1])))
    add_ratio_summary(block, [(dataset, new.error / old.error) for dataset, new, old in results], "baseline's")
    error_ratio, wall_ratio, cpu_ratio = map(geometric_mean, zip(*ratios, strict=True))
    block.add_paragraph(
        f"Geometric means of molf / baseline on {len(results)} tables: "
        f"error {error_ratio:.4f}, wall time {wall_ratio:.3f}, CPU time {cpu_ratio:.3f}."
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)
    parser.add_argument("--only", choices=["scikit-learn", "catboost"], help="only the tables of DATA, or DATA/suite")
    parser.add_argument("--listed-peers", action="store_true", help="run no peer: use the errors in the .tsv files")
    parser.add_argument("--cached-catboost", action="store_true", help="reuse CatBoost's results from an earlier run")
    parser.add_argument("--skip-held-out", action="store_true", help="leave out the held-out tables, while tuning")
    parser.add_argument("--baseline", type=Path, metavar="BINARY", help="also fit each table with this molf binary")


def main(arguments: argparse.Namespace) -> None:
    comparisons = []
    if arguments.only != "catboost":
        comparisons.append((compare_with_sklearn, datasets.list_datasets(arguments.data_directory)))
    if arguments.only != "scikit-learn":
        suite = datasets.list_datasets(arguments.data_directory / "suite")
        for dataset in sorted(suite, key=lambda dataset: dataset.name)[2::3]:
            dataset.is_held_out = True
        comparisons.append((compare_with_catboost, suite))
    datasets.check_names(arguments.names, [dataset for _, tables in comparisons for dataset in tables])

    baseline_results = []

    def fit(dataset: Dataset) -> FitResult:
        # CPU time is compared on one thread, since idle threads poll.
        options = ["--threads", "1"] * ("catboost" in dataset.metadata) + arguments.fit_options
        result = evaluate_fit(get_molf_binary(), dataset, options)
        if arguments.baseline:
            baseline = evaluate_fit(arguments.baseline.resolve(), dataset, options)
            baseline_results.append((dataset, result, baseline))
        return result

    for compare, tables in comparisons:
        eligible = [dataset for dataset in tables if not (arguments.skip_held_out and dataset.is_held_out)]
        if selected := datasets.select_datasets(arguments, eligible):
            compare(arguments, selected, fit)
    if baseline_results:
        print_baseline_comparison(baseline_results)
