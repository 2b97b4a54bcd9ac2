"""The tables of a data directory, and the error metrics on them."""

import argparse
import functools
import hashlib
import io
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from .process import BENCH_DIRECTORY, CACHE_DIRECTORY, run_process


@dataclass
class StandardizedArrays:
    """Standardized rows, with missing values imputed and text one-hot encoded. Labels are unchanged."""

    x: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray


@dataclass
class Dataset:
    name: str
    train_path: Path
    test_path: Path
    target_count: int
    is_classification: bool
    metadata: dict[str, Any]  # the table's row of tables.tsv
    is_held_out: bool = False

    @functools.cached_property
    def targets(self) -> list[str]:
        return list(pd.read_csv(self.train_path, nrows=0).columns[-self.target_count :])

    @functools.cached_property
    def test_targets(self) -> np.ndarray:
        dtype = str if self.is_classification else float
        return pd.read_csv(self.test_path, usecols=self.targets, dtype=dtype).to_numpy()

    @functools.cached_property
    def cache_directory(self) -> Path:
        """A directory keyed by the contents of both files and the target count."""
        digest = hashlib.sha256(self.train_path.read_bytes() + self.test_path.read_bytes()).hexdigest()
        directory = CACHE_DIRECTORY / f"{self.name}-{self.target_count}-{digest[:8]}"
        directory.mkdir(parents=True, exist_ok=True)
        return directory

    @functools.cached_property
    def arrays(self) -> StandardizedArrays:
        train, test = pd.read_csv(self.train_path), pd.read_csv(self.test_path)
        encoder = make_pipeline(
            make_column_transformer(
                (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
                remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            ),
            StandardScaler(),
        )
        x = encoder.fit_transform(train.drop(columns=self.targets))
        test_x = encoder.transform(test.drop(columns=self.targets))
        y, test_y = train[self.targets].to_numpy(), test[self.targets].to_numpy()
        if not self.is_classification:
            scaler = StandardScaler().fit(y)
            y, test_y = scaler.transform(y), scaler.transform(test_y)
        return StandardizedArrays(*map(np.ascontiguousarray, (x, y, test_x, test_y)))


def compute_rmse(actual: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Returns the RMSE of each column."""
    return np.sqrt(np.mean((actual - predicted.reshape(actual.shape)) ** 2, axis=0))


def compute_normalized_rmse(actual: np.ndarray, predicted: np.ndarray) -> float:
    """Returns the mean over columns of RMSE / standard deviation of actual."""
    return float(np.mean(compute_rmse(actual, predicted) / actual.std(axis=0)))


def compute_root_brier_score(labels: np.ndarray, probabilities: pd.DataFrame) -> float:
    """Returns sqrt(mean over rows of sum over classes of (p - one-hot label)²). A class with no column has p = 0."""
    differences = pd.get_dummies(labels.ravel(), dtype=float).sub(probabilities, fill_value=0)
    return float(np.sqrt((differences**2).sum(axis=1).mean()))


def predict_table(binary: Path, model: Path, table: Path, *options: object) -> pd.DataFrame:
    """Runs molf predict. Cells are strings, so that labels keep their spelling."""
    output = run_process(binary, "predict", model, table, *options).stdout
    return pd.read_csv(io.StringIO(output), dtype=str, keep_default_na=False)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data_directory",
        type=Path,
        metavar="DATA",
        help="a directory of NAME.train.csv and NAME.test.csv, with the targets last; "
        "a tables.tsv there describes them in place of bench/tables.tsv",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these tables")
    parser.add_argument(
        "--fit-options", type=shlex.split, default=[], metavar="'OPTIONS'", help="more options for molf fit"
    )


def list_datasets(directory: Path) -> list[Dataset]:
    """Returns the tables of tables.tsv that are in directory, as CSV or gzipped CSV."""
    listing = directory / "tables.tsv" if (directory / "tables.tsv").exists() else BENCH_DIRECTORY / "tables.tsv"
    datasets = []
    for row in pd.read_csv(listing, sep="\t").to_dict("records"):
        for extension in ("csv", "csv.gz"):
            train_path, test_path = (directory / f"{row['table']}.{part}.{extension}" for part in ("train", "test"))
            if train_path.exists():
                is_classification = row["task"] == "classify"
                datasets.append(
                    Dataset(row["table"], train_path, test_path, row.get("targets", 1), is_classification, row)
                )
                break
    if not datasets:
        sys.exit(f"{directory} contains none of the tables in {listing}")
    return datasets


def check_names(names: list[str], datasets: list[Dataset]) -> None:
    known_names = sorted({dataset.name for dataset in datasets})
    if unknown_names := [name for name in names if name not in known_names]:
        sys.exit(f"unknown tables {', '.join(unknown_names)}: expected some of {', '.join(known_names)}")


def select_datasets(arguments: argparse.Namespace, datasets: list[Dataset]) -> list[Dataset]:
    """Applies the NAME arguments, or --quick, which keeps the smallest table of each task."""
    if arguments.names:
        return [dataset for dataset in datasets if dataset.name in arguments.names]
    if arguments.quick:
        largest_first = sorted(datasets, key=lambda dataset: -dataset.train_path.stat().st_size)
        return list({dataset.is_classification: dataset for dataset in largest_first}.values())
    return datasets
