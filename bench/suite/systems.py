"""Free-run error and CPU time of --lags auto on system-identification benchmarks and on generated plants."""

import argparse
import io
import tempfile
import zlib
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from .page import Block, rewrite_block
from .plants import PLANTS
from .process import fit_model, get_molf_binary, run_process

GENERATED_WARMUP = 50
MAX_TEST_ROW_COUNT = 20_000


def fit_plant(table: Path, model: Path) -> float:
    """Returns the CPU seconds."""
    return fit_model(get_molf_binary(), table, ["y"], model, "--lags", "auto", "--threads", 1)[1].cpu_seconds


def simulate_plant(model: Path, table: Path, warmup: int) -> tuple[float, str]:
    """Returns the RMSE after the warm-up, and the coverage of the 90% interval."""
    result = run_process(get_molf_binary(), "simulate", model, table, "--warmup", warmup, "--interval", 0.9)
    simulated, actual = pd.read_csv(io.StringIO(result.stdout))[warmup:], pd.read_csv(table).y[warmup:]
    coverage = actual.between(simulated.y_low, simulated.y_high).mean()
    return float(np.sqrt(np.mean((simulated.y - actual) ** 2))), f"{coverage:.0%}"


def run_benchmarks(block: Block, directory: Path, names: list[str], model: Path) -> None:
    listing = pd.read_csv(directory / "systems.tsv", sep="\t")
    block.add_header("test", "RMSE", "published", "by", "ratio", "90% interval covers", "fit, CPU s")
    ratios = []
    for name, tests in listing[listing.train.isin(names or listing.train)].groupby("train", sort=False):
        seconds = fit_plant(directory / f"{name}.train.csv.gz", model)
        for test in tests.to_dict("records"):
            rmse, coverage = simulate_plant(model, directory / f"{test['test']}.csv.gz", test["warmup"])
            ratios.append(rmse / test["published"])
            block.add_row(test["test"], rmse, test["published"], test["source"], ratios[-1], coverage, seconds)
    if ratios:
        block.add_row("geometric mean", "", "", "", geometric_mean(ratios), "", "")


def run_generated_plants(block: Block, names: list[str], model: Path) -> None:
    block.add_header("generated plant", "training rows", "RMSE / noise", "90% interval covers", "fit, CPU s")
    train_path, test_path = model.with_name("train.csv"), model.with_name("test.csv")
    for name, (simulate, row_count, noise_level) in PLANTS.items():
        if name in (names or PLANTS):
            random = np.random.default_rng(zlib.crc32(name.encode()))
            u, y = simulate(random, row_count + min(row_count, MAX_TEST_ROW_COUNT))
            noise = noise_level * y.std()
            rows = pd.DataFrame({"u": u, "y": y + random.normal(0, noise, len(y))})
            rows[:row_count].to_csv(train_path, index=False)
            rows[row_count:].to_csv(test_path, index=False)
            seconds = fit_plant(train_path, model)
            rmse, coverage = simulate_plant(model, test_path, GENERATED_WARMUP)
            block.add_row(name, row_count, rmse / noise, coverage, seconds)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data_directory", type=Path, metavar="DATA", help="the directory that contains dynamics/")
    parser.add_argument("names", nargs="*", metavar="SYSTEM", help="run only these systems")


def main(arguments: argparse.Namespace) -> None:
    names = ["rectified_drive"] if arguments.quick else arguments.names
    with rewrite_block(arguments) as block, tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        run_benchmarks(block, arguments.data_directory / "dynamics", names, model)
        run_generated_plants(block, names, model)
