"""The coverage of the default fit's 90% prediction intervals on the regression tables of DATA and DATA/suite."""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from . import datasets
from .datasets import Dataset, predict_table
from .page import rewrite_block
from .process import CORE_COUNT, fit_model, get_molf_binary

LEVEL = 0.9
MAX_CALIBRATION_ROWS = 10_000
MIN_ROWS_PER_THIRD = 100
MAX_RESPLIT_ROWS, RESPLIT_COUNT = 5000, 5


@dataclass
class Coverage:
    is_covered: np.ndarray  # by test row and target
    standard_error: float

    @property
    def mean(self) -> float:
        return float(self.is_covered.mean())

    @property
    def z(self) -> float:
        return (self.mean - LEVEL) / self.standard_error


def count_effective_rows(rows: pd.DataFrame) -> float:
    """Returns Kish's effective sample size, with identical rows as one weighted row."""
    counts = rows.value_counts().to_numpy()
    return float(counts.sum() ** 2 / (counts**2).sum())


def measure_coverage(train: pd.DataFrame, test: pd.DataFrame, targets: list[str], options: list[str]) -> Coverage:
    with tempfile.TemporaryDirectory() as directory:
        train_path, test_path, model = (Path(directory, name) for name in ("train.csv", "test.csv", "model.json"))
        train.to_csv(train_path, index=False)
        test.to_csv(test_path, index=False)
        summary, _ = fit_model(get_molf_binary(), train_path, targets, model, *options)
        output = predict_table(get_molf_binary(), model, test_path, "--interval", LEVEL)
    low, high = (output[[name + suffix for name in targets]].to_numpy(float) for suffix in ("_low", "_high"))
    actual = test[targets].to_numpy(float)
    validation_row_count = min(summary["targets"][0]["held_out"]["rows"], MAX_CALIBRATION_ROWS)
    calibration_size = validation_row_count * count_effective_rows(train) / len(train)
    variance = LEVEL * (1 - LEVEL) * (1 / calibration_size + 1 / count_effective_rows(test))
    return Coverage((low <= actual) & (actual <= high), float(np.sqrt(variance)))


def find_lowest_third(inputs: pd.DataFrame, is_covered: np.ndarray) -> tuple[float, int] | None:
    """Returns the lowest coverage of any target in a third of a numeric input's range, and that third's row count."""
    thirds = []
    for name in inputs:
        values = pd.to_numeric(inputs[name], errors="coerce")
        if values.nunique() > 1:
            for _, rows in pd.DataFrame(is_covered).groupby(pd.cut(values, 3).to_numpy(), observed=True):
                if len(rows) >= MIN_ROWS_PER_THIRD:
                    thirds.append((float(rows.mean().min()), len(rows)))
    return min(thirds, default=None)


def measure_resplit_coverage(dataset: Dataset, train: pd.DataFrame, test: pd.DataFrame, options: list[str]) -> float:
    """Returns the mean coverage over random splits of both files' rows, at the same sizes."""
    rows = pd.concat([train, test])
    shuffles = [rows.sample(frac=1, random_state=seed) for seed in range(RESPLIT_COUNT)]
    splits = [(shuffled[: len(train)], shuffled[len(train) :]) for shuffled in shuffles]
    return float(np.mean([measure_coverage(*split, dataset.targets, options).mean for split in splits]))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)


def measure_table(dataset: Dataset, options: list[str]) -> tuple[Coverage, list[object]]:
    """Returns the coverage of the test file, and the cells of the table's row after its name."""
    paths = dataset.train_path, dataset.test_path
    train, test = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths)
    coverage = measure_coverage(train, test, dataset.targets, options)
    third = find_lowest_third(test.drop(columns=dataset.targets), coverage.is_covered)
    is_resplit = abs(coverage.z) > 2 and len(train) <= MAX_RESPLIT_ROWS
    return coverage, [
        len(test), f"{coverage.mean:.1%}", f"{coverage.standard_error:.1%}", f"{coverage.z:+.1f}",
        *((f"{third[0]:.1%}", third[1]) if third else (None, None)),
        f"{measure_resplit_coverage(dataset, train, test, options):.1%}" if is_resplit else None,
    ]  # fmt: skip


def main(arguments: argparse.Namespace) -> None:
    directories = [arguments.data_directory, arguments.data_directory / "suite"]
    tables = [table for path in directories for table in datasets.list_datasets(path) if not table.is_classification]
    datasets.check_names(arguments.names, tables)
    tables, coverages = datasets.select_datasets(arguments, tables), []
    get_molf_binary()  # builds it once, before the threads start
    # Nothing is timed, so the tables may share the cores.
    with rewrite_block(arguments) as block, ThreadPoolExecutor(CORE_COUNT) as executor:
        block.add_header("table", "test rows", "coverage", "standard error", "z", "lowest third", "its rows", "resplit")
        results = executor.map(lambda dataset: measure_table(dataset, arguments.fit_options), tables)
        for dataset, (coverage, cells) in zip(tables, results, strict=True):
            coverages.append(coverage)
            block.add_row("suite/" * (dataset.train_path.parent != arguments.data_directory) + dataset.name, *cells)
        scores = np.array([coverage.z for coverage in coverages])
        block.add_paragraph(
            f"**The mean coverage is {np.mean([coverage.mean for coverage in coverages]):.1%}.** The root mean square "
            f"of z is {np.sqrt(np.mean(scores**2)):.2f}, where sampling error alone gives 1; "
            f"{np.sum(np.abs(scores) > 2)} of {len(scores)} tables are beyond ±2."
        )
