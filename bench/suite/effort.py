"""Test error and CPU time at three values of --effort, beside TabArena's published errors of tuned RealMLP."""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

from . import datasets
from .datasets import Dataset, compute_rmse, predict_table
from .page import rewrite_block
from .process import fit_model, get_molf_binary

EFFORTS = [0.1, 1, 10]
MAX_SMALL_ROW_COUNT = 10_000


def compute_published_metric(dataset: Dataset, output: pd.DataFrame) -> float:
    """Scores the output of molf predict by the metric that tables.tsv names."""
    if dataset.metadata["metric"] == "rmse":
        return float(compute_rmse(dataset.test_targets, output[dataset.targets].to_numpy(float))[0])
    probabilities = output.filter(regex="^prob_").astype(float).sort_index(axis=1)
    labels = np.char.add("prob_", dataset.test_targets.ravel().astype(str))
    if dataset.metadata["metric"] == "1-auc":
        return 1 - float(roc_auc_score(labels == probabilities.columns[0], probabilities.iloc[:, 0]))
    return float(log_loss(labels, probabilities.div(probabilities.sum(axis=1), axis=0), labels=probabilities.columns))


def measure_fit(dataset: Dataset, effort: float, options: list[str]) -> tuple[float, float]:
    """Returns the error over RealMLP's, and the CPU seconds on one thread."""
    options = ["--effort", str(effort), "--threads", "1", *options]
    options += ["--task", "classify"] * dataset.is_classification
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        _, process = fit_model(get_molf_binary(), dataset.train_path, dataset.targets, model, *options)
        output = predict_table(get_molf_binary(), model, dataset.test_path)
    return compute_published_metric(dataset, output) / dataset.metadata["pub_realmlp_tuned"], process.cpu_seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)
    parser.add_argument("--small", action="store_true", help=f"omit the tables of over {MAX_SMALL_ROW_COUNT} rows")


def main(arguments: argparse.Namespace) -> None:
    tables = [
        dataset for dataset in datasets.list_datasets(arguments.data_directory / "suite")
        if dataset.metadata["benchmark"] == "TabArena"
        and not (arguments.small and dataset.metadata["rows"] > MAX_SMALL_ROW_COUNT)
    ]  # fmt: skip
    datasets.check_names(arguments.names, tables)
    with rewrite_block(arguments) as block:
        block.add_header(
            "table", "metric", *(f"error / RealMLP's, effort {effort}" for effort in EFFORTS),
            *(f"CPU s, effort {effort}" for effort in EFFORTS),
        )  # fmt: skip
        rows = []
        for dataset in datasets.select_datasets(arguments, tables):
            results = [measure_fit(dataset, effort, arguments.fit_options) for effort in EFFORTS]
            rows.append([ratio for ratio, _ in results] + [seconds for _, seconds in results])
            block.add_row(dataset.name, dataset.metadata["metric"], *rows[-1])
        block.add_row("geometric mean", None, *map(geometric_mean, zip(*rows, strict=True)))
