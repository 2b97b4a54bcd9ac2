"""The cost of the Python package, and its predictions beside scikit-learn's."""

import argparse
import importlib
import os
import statistics
import sys
import time
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor

from .page import Block, format_seconds, rewrite_block
from .process import REPOSITORY_DIRECTORY, get_molf_binary, measure_seconds

INPUT_COUNT = 8
LARGE_FIT_EFFORT = 0.1  # a shorter fit than the default, so the layer is a larger fraction of it
# Hidden units and activation. The third is MLPRegressor's default.
NETWORKS = [((10,), "relu"), ((30,), "tanh"), ((100,), "relu"), ((128, 128), "relu")]


def generate_rows(row_count: int) -> tuple[dict[str, Any], np.ndarray]:
    """Returns the inputs in each container, and the target."""
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, (row_count, INPUT_COUNT))
    y = np.sin(3 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2 + 0.1 * random.standard_normal(row_count)
    frame = pd.DataFrame(x).add_prefix("input")
    mixed = frame.assign(
        input6=random.choice(["steel", "brass", "iron"], row_count),
        input7=pd.to_datetime(random.integers(19_000, 20_000, row_count), unit="D"),
    )
    return {"array": x, "frame of numbers": frame, "frame with text and dates": mixed}, y


def time_fit(model: Any, x: Any, y: np.ndarray) -> tuple[float, float]:
    """Returns the seconds of the fit in Go, and those that the layer adds."""
    start = time.perf_counter()
    seconds = model.fit(x, y).summary_["seconds"]
    return seconds, time.perf_counter() - start - seconds


def add_fit_rows(block: Block, molf: Any, large_row_count: int) -> None:
    def add_row(label: str, timings: list[tuple[float, float]]) -> None:
        fit_seconds, layer_seconds = map(statistics.median, zip(*timings))
        fraction = f"{layer_seconds / fit_seconds:.1%}"
        block.add_row(label, format_seconds(fit_seconds), format_seconds(layer_seconds), fraction)

    block.add_header("`fit`", "in Go", "added by the layer", "fraction")
    containers, y = generate_rows(200)
    add_row("200 rows, array, starting the worker", [time_fit(molf.MolfRegressor(), containers["array"], y)])
    for name, x in containers.items():
        add_row(f"200 rows, {name}", [time_fit(molf.MolfRegressor(), x, y) for _ in range(3)])
    containers, y = generate_rows(large_row_count)
    for name in "array", "frame with text and dates":
        timing = time_fit(molf.MolfRegressor(effort=LARGE_FIT_EFFORT), containers[name], y)
        add_row(f"{large_row_count:,} rows, {name}, effort {LARGE_FIT_EFFORT}", [timing])


def time_predict(model: Any, x: Any) -> float:
    return statistics.median(measure_seconds(partial(model.predict, x)))


def add_predict_rows(block: Block, molf: Any, row_count: int) -> None:
    containers, y = generate_rows(row_count)
    modes = [f"{row_count:,} rows", "one row"]
    block.add_header("`predict`", *(f"{mode}, {name}" for mode in modes for name in ("molf", "MLPRegressor")))
    cases = [("array", *network) for network in NETWORKS] + [("frame of numbers", *NETWORKS[2])]
    for name, hidden, activation in [*cases, ("frame with text and dates", *NETWORKS[2])]:
        x = containers[name]
        models = [molf.MolfRegressor(method="adam", plain=True, hidden=hidden, activation=activation, iterations=5)]
        if name != "frame with text and dates":
            models.append(MLPRegressor(hidden_layer_sizes=hidden, activation=activation, max_iter=5, random_state=0))
        for model in models:
            model.fit(x[:2000], y[:2000])
        cells = [
            format_seconds(time_predict(models[index], rows)) if index < len(models) else None
            for rows in (x, x[:1])
            for index in (0, 1)
        ]
        block.add_row(f"{list(hidden)} {activation}, {name}", *cells)


def main(arguments: argparse.Namespace) -> None:
    os.environ["MOLF_BINARY"] = str(get_molf_binary())
    sys.path.insert(0, str(REPOSITORY_DIRECTORY / "python" / "src"))
    molf = importlib.import_module("molf")
    warnings.simplefilter("ignore")
    with rewrite_block(arguments, packages=["scikit-learn", "pandas"]) as block:
        add_fit_rows(block, molf, 2000 if arguments.quick else 1_000_000)
        add_predict_rows(block, molf, 2000 if arguments.quick else 1_000_000)
