"""The time to reach a training error, beside scikit-learn, PyTorch and dense Levenberg-Marquardt."""

import argparse
import contextlib
import json
import math
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from . import datasets
from .datasets import Dataset, compute_normalized_rmse, predict_table
from .page import Block, format_cell, format_seconds, format_thread_count, get_output_page, rewrite_block
from .process import CACHE_DIRECTORY, THREAD_COUNTS, build_program, fit_model, get_molf_binary, run_process
from .race_peers import TRAINERS, ErrorRecorder, Predictor, train_sklearn_lbfgs

SEEDS = range(1, 6)
DEFAULT_HIDDEN_UNITS = 20
PLOTTED_TABLES = ["wind", "house_8l"]
# The tables whose races informed the method. Every other table is held out.
TUNING_TABLES = {
    *("twod", "mattrn", "single2", "oh7", "naval", "power_plant", "energy", "yacht", "wine_red", "abalone"),
    *("california", "concrete", "houses", "kin8nm", "protein", "wine_quality"),
    *("ames", "colleges", "miami", "socmob", "tecator_fat", "bike"),
}


@dataclass
class RunResult:
    settings: str
    reached_goal: bool
    seconds: float  # at the goal, or at the timeout
    test_error: float
    history_seconds: list[float]
    history_errors: list[float]

    @property
    def time_to_goal(self) -> float:
        return self.seconds if self.reached_goal else math.inf

    def get_sort_key(self) -> tuple[float, float]:
        return self.time_to_goal, min(self.history_errors, default=math.inf)


def select_median_run(results: list[RunResult]) -> RunResult:
    """Returns the run of median time, with the median test error of the runs that reached the goal."""
    result = sorted(results, key=RunResult.get_sort_key)[min(len(SEEDS) // 2, len(results) - 1)]
    if result.reached_goal:
        result.test_error = statistics.median_high(run.test_error for run in results if run.reached_goal)
    return result


def load_or_compute(path: Path, compute: Callable[[], Any], use_cache: bool) -> Any:
    """Returns the JSON in path, which compute rewrites unless it exists and use_cache is set."""
    if not (use_cache and path.exists()):
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


@contextlib.contextmanager
def limit_threads(thread_count: int) -> Iterator[None]:
    torch.set_num_threads(thread_count)
    with threadpool_limits(thread_count):
        yield


def compute_goal(dataset: Dataset, hidden_units: int) -> dict[str, float]:
    """Returns the goal E, and the first peer's timeout: 1.5 times the slowest run that set the goal."""
    recorders = []
    for seed in SEEDS:
        with limit_threads(1):
            x, y = dataset.arrays.x, dataset.arrays.y
            recorders.append(ErrorRecorder(goal=0, timeout=math.inf))
            train_sklearn_lbfgs(x, y, hidden_units, seed, recorders[-1], iterations=1000)
    return {
        "goal": statistics.median(recorder.errors[-1] for recorder in recorders),
        "timeout": 1.5 * max(recorder.seconds[-1] for recorder in recorders),
    }


def run_peer(dataset: Dataset, hidden_units: int, name: str, dtype: str, goal: float, timeout: float) -> RunResult:
    arrays = dataset.arrays
    x, y = arrays.x.astype(dtype), arrays.y.astype(dtype)

    def train_once(thread_count: int, seed: int, goal: float, timeout: float) -> tuple[ErrorRecorder, Predictor]:
        with limit_threads(thread_count):
            recorder = ErrorRecorder(goal, timeout)
            return recorder, TRAINERS[name](x, y, hidden_units, seed, recorder)

    def time_evaluation(thread_count: int) -> float:
        train_once(thread_count, seed=0, goal=0, timeout=0.001)  # warm-up
        return train_once(thread_count, seed=0, goal=0, timeout=0.08)[0].seconds_per_evaluation

    thread_count = min(THREAD_COUNTS, key=time_evaluation)
    settings = f"{dtype}, {format_thread_count(thread_count)}"
    results: list[RunResult] = []
    for seed in SEEDS:
        recorder, predictor = train_once(thread_count, seed, goal, timeout)
        reached_goal = recorder.errors[-1] <= goal
        test_error = compute_normalized_rmse(arrays.test_y, predictor(arrays.test_x))
        seconds = recorder.seconds[-1] if reached_goal else timeout
        results.append(RunResult(settings, reached_goal, seconds, test_error, recorder.seconds, recorder.errors))
        if sum(not result.reached_goal for result in results) > len(SEEDS) // 2:
            break  # the median run is a timeout, whatever the remaining seeds do
    return select_median_run(results)


def run_peers(dataset: Dataset, hidden_units: int, goal: float, timeout: float) -> dict[str, dict[str, object]]:
    best_results = {}
    # The shortest time so far is the next timeout, so the peer that is likely fastest runs first.
    # That is LM for one target; its cost grows with the target count.
    for name in sorted(TRAINERS, key=lambda name: (name == "dense LM") != (dataset.target_count == 1)):
        results = []
        for dtype in ("float32", "float64"):
            results.append(run_peer(dataset, hidden_units, name, dtype, goal, timeout))
            timeout = min(timeout, results[-1].time_to_goal)
        best_results[name] = asdict(min(results, key=RunResult.get_sort_key))
    return {name: best_results[name] for name in TRAINERS}


def write_standardized_tables(dataset: Dataset) -> tuple[Path, Path]:
    arrays, paths = dataset.arrays, (dataset.cache_directory / "train.csv", dataset.cache_directory / "test.csv")
    columns = [f"input{i + 1}" for i in range(arrays.x.shape[1])] + dataset.targets
    for path, rows in zip(paths, ((arrays.x, arrays.y), (arrays.test_x, arrays.test_y)), strict=True):
        pd.DataFrame(np.hstack(rows), columns=columns).to_csv(path, index=False)
    return paths


def run_molf(dataset: Dataset, hidden_units: int, goal: float, options: list[str]) -> list[RunResult]:
    binary, model, results = get_molf_binary(), dataset.cache_directory / "model.json", []
    train_path, test_path = write_standardized_tables(dataset)
    options = ["--plain", "--goal", repr(goal), "--hidden", str(hidden_units), "--activation", "tanh", *options]
    for seed in SEEDS:
        summary, _ = fit_model(binary, train_path, dataset.targets, model, "--seed", seed, *options)
        # The training error is recomputed from the saved model, independently of molf's summary.
        train_output, test_output = (
            predict_table(binary, model, path)[dataset.targets].to_numpy(float) for path in (train_path, test_path)
        )
        reached_goal = bool(np.sum((train_output - dataset.arrays.y) ** 2) / len(train_output) <= goal * (1 + 1e-9))
        seconds, errors = ([step[key] for step in summary["history"]] for key in ("seconds", "train_mse"))
        test_error = compute_normalized_rmse(dataset.arrays.test_y, test_output)
        results.append(RunResult("", reached_goal, summary["seconds"], test_error, seconds, errors))
    return results


def build_chart(title: str, goal: float, results: dict[str, RunResult]) -> dict[str, object]:
    """Returns the JSON form of a chart.Chart."""
    series: list[dict[str, Any]] = []
    for name, result in results.items():
        # At most 80 points, evenly spaced on the log axis, keep the file small.
        indices = np.unique(np.geomspace(1, len(result.history_seconds), 80).round().astype(int) - 1)
        x, y = (np.take(values, indices).tolist() for values in (result.history_seconds, result.history_errors))
        series.append({"Name": name, "X": x, "Y": y})
    x_range = [min(curve["X"][0] for curve in series), max(curve["X"][-1] for curve in series)]
    series.append({"Name": "goal", "X": x_range, "Y": [goal, goal], "Style": 2})  # chart.ReferenceLine
    axes = {"X": {"Label": "seconds", "Log": True}, "Y": {"Label": "training error", "Log": True}}
    return {"Title": title, "Series": series, **axes}


def run_race(arguments: argparse.Namespace, dataset: Dataset, block: Block) -> tuple[float, dict[str, object]]:
    """Adds the row of one table to block, and returns molf's speed-up and the chart."""
    hidden_units = arguments.hidden or dataset.metadata.get("race_hidden", DEFAULT_HIDDEN_UNITS)
    # The goal is deterministic, so it is always cached.
    limits = load_or_compute(
        dataset.cache_directory / f"goal-{hidden_units}.json", lambda: compute_goal(dataset, hidden_units), True
    )
    records = load_or_compute(
        dataset.cache_directory / f"peer-runs-{hidden_units}.json",
        lambda: run_peers(dataset, hidden_units, **limits),
        arguments.reuse_peers,
    )
    peer_results = {name: RunResult(**record) for name, record in records.items()}
    peer_name, peer = min(peer_results.items(), key=lambda item: item[1].time_to_goal)
    runs = run_molf(dataset, hidden_units, limits["goal"], arguments.fit_options)
    molf = select_median_run(runs)
    speedup = peer.seconds / molf.time_to_goal
    block.add_row(
        dataset.name, hidden_units, limits["goal"], f"{peer_name}, {peer.settings}", format_seconds(peer.time_to_goal),
        format_seconds(molf.time_to_goal), speedup, f"{sum(run.reached_goal for run in runs)} of {len(runs)}",
        peer.test_error, molf.test_error,
    )  # fmt: skip
    return speedup, build_chart(dataset.name, limits["goal"], {"molf": molf, **peer_results})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets.add_arguments(parser)
    parser.add_argument("--reuse-peers", action="store_true", help="use the peers' times from the previous run")
    parser.add_argument("--hidden", type=int, help="hidden units, in place of race_hidden in tables.tsv, or else 20")


def main(arguments: argparse.Namespace) -> None:
    tables = [dataset for dataset in datasets.list_datasets(arguments.data_directory) if not dataset.is_classification]
    if not tables:
        sys.exit(f"{arguments.data_directory} has no regression table")
    datasets.check_names(arguments.names, tables)
    groups: dict[str, list[Dataset]] = {}
    for dataset in sorted(datasets.select_datasets(arguments, tables), key=lambda table: table.name in TUNING_TABLES):
        groups.setdefault("tuning" if dataset.name in TUNING_TABLES else "held-out", []).append(dataset)
    charts = {}
    with rewrite_block(arguments, packages=["scikit-learn", "torch"]) as block:
        for group, members in groups.items():
            block.add_header(
                f"{group} tables", "hidden units", "goal E", "fastest peer", "peer", "molf", "speed-up",
                "molf's seeds at the goal", "test error: peer", "molf",
            )  # fmt: skip
            speedups = []
            for dataset in members:
                speedup, charts[dataset.name] = run_race(arguments, dataset, block)
                speedups.append(speedup)
            finite = [speedup for speedup in speedups if speedup > 0]
            mean = format_cell(statistics.geometric_mean(finite) if finite else None)
            block.add_paragraph(
                f"**molf reaches the goal on {len(finite)} of {len(speedups)} tables. "
                f"On those, the geometric mean of the speed-ups is {mean}.**"
            )
    if page := get_output_page(arguments):
        chart_path = CACHE_DIRECTORY / "race-charts.json"
        chart_path.write_text(
            json.dumps([charts[name] for name in PLOTTED_TABLES if name in charts] or [*charts.values()])
        )
        page.with_name("race.svg").write_text(run_process(build_program("bench/plot"), chart_path).stdout)
