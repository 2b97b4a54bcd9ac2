"""Error, interval coverage and CPU time of --lags auto, beside statsforecast's AutoETS and AutoARIMA."""

import argparse
import functools
import hashlib
import importlib.metadata
import io
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from .forecast_series import GENERATED_COUNT, Frequency, Series, generate_series, list_public_series
from .page import Block, rewrite_block
from .process import CACHE_DIRECTORY, fit_model, get_molf_binary, run_process

PEERS = ["AutoETS", "AutoARIMA"]
NAIVE = "seasonal naive"

# The rows of a forecast are the prediction and the bounds of its 90% interval. It comes with its CPU seconds.
Forecast = tuple[np.ndarray, float]


@dataclass
class Score:
    errors: list[float] = field(default_factory=list)
    is_covered: list[bool] = field(default_factory=list)
    cpu_seconds: float = 0

    def compute_rmse(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.errors))))


@dataclass
class Comparison:
    series: Series
    scores: dict[str, Score]

    def compute_ratio(self, *names: str) -> float:
        """Returns molf's RMSE over the lowest of the named methods'."""
        return self.scores["molf"].compute_rmse() / min(self.scores[name].compute_rmse() for name in names)


def run_peer(name: str, history: np.ndarray, frequency: Frequency, reuses_result: bool) -> Forecast:
    key = history.tobytes() + f"{name} {frequency.season} {frequency.horizon}".encode()
    key += importlib.metadata.version("statsforecast").encode()
    cache_path = CACHE_DIRECTORY / "forecasts" / f"{hashlib.sha256(key).hexdigest()[:24]}.json"
    if not (reuses_result and cache_path.exists()):
        from statsforecast import models  # importing it takes seconds

        model = getattr(models, name)(season_length=frequency.season)
        with warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            result = model.forecast(history, frequency.horizon, level=[90])
            seconds = time.process_time() - start
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_text(json.dumps([[list(result[row]) for row in ("mean", "lo-90", "hi-90")], seconds]))
    rows, seconds = json.loads(cache_path.read_text())
    return np.array(rows), seconds


def run_molf(history: np.ndarray, frequency: Frequency) -> Forecast:
    dates = pd.date_range(end="2019-12-31", periods=len(history), freq=frequency.pandas_name, unit="s")
    with tempfile.TemporaryDirectory() as directory:
        table, model = Path(directory, "history.csv"), Path(directory, "model.json")
        pd.DataFrame({"date": dates, "y": history}).to_csv(table, index=False)
        _, fit = fit_model(get_molf_binary(), table, ["y"], model, "--lags", "auto", "--threads", 1)
        options = ["--steps", frequency.horizon, "--interval", 0.9, "--threads", 1]
        forecast = run_process(get_molf_binary(), "forecast", model, table, *options)
    rows = pd.read_csv(io.StringIO(forecast.stdout))[["y", "y_low", "y_high"]].to_numpy(float).T
    return rows, fit.cpu_seconds + forecast.cpu_seconds


def repeat_last_season(history: np.ndarray, frequency: Frequency) -> Forecast:
    return np.tile(np.resize(history[-frequency.season :], frequency.horizon), (3, 1)), 0


def score_method(series: Series, run_method: Callable[[np.ndarray, Frequency], Forecast]) -> Score:
    score = Score()
    for origin in series.list_origins():
        actual = series.values[origin : origin + series.frequency.horizon]
        (predicted, low, high), seconds = run_method(series.values[:origin], series.frequency)
        score.errors += list(predicted - actual)
        score.is_covered += list((low <= actual) & (actual <= high))
        score.cpu_seconds += seconds
    return score


def compare_methods(series: Series, reuses_peers: bool) -> Comparison:
    scores = {"molf": score_method(series, run_molf), NAIVE: score_method(series, repeat_last_season)}
    for name in PEERS:
        scores[name] = score_method(series, functools.partial(run_peer, name, reuses_result=reuses_peers))
    return Comparison(series, scores)


def add_summaries(block: Block, subsets: dict[str, list[Comparison]]) -> None:
    subsets = {name: subset for name, subset in subsets.items() if subset}
    block.add_header(
        "molf's error over that of", "series", *PEERS, "the better on each series", NAIVE,
        "seasonal series at most 0.9 of it",
    )  # fmt: skip
    for name, subset in subsets.items():
        rivals = [[PEERS[0]], [PEERS[1]], PEERS, [NAIVE]]
        ratios = (geometric_mean(c.compute_ratio(*names) for c in subset) for names in rivals)
        seasonal = [c.compute_ratio(NAIVE) <= 0.9 for c in subset if c.series.is_seasonal]
        block.add_row(name, len(subset), *ratios, f"{sum(seasonal)} of {len(seasonal)}")
    methods = ["molf", *PEERS]
    block.add_header("series", *(f"{name}, CPU s" for name in methods), *(f"{name} covers" for name in methods))
    for name, subset in subsets.items():
        seconds = (sum(c.scores[method].cpu_seconds for c in subset) for method in methods)
        coverages = (fmean(fmean(c.scores[method].is_covered) for c in subset) for method in methods)
        block.add_row(name, *seconds, *(f"{coverage:.1%}" for coverage in coverages))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data_directory", type=Path, metavar="DATA", help="the directory that contains dynamics/")
    parser.add_argument("--generated", type=int, default=GENERATED_COUNT, metavar="N", help="use the first N series")
    parser.add_argument("--skip-held-out", action="store_true", help="omit the series that are excluded from tuning")
    parser.add_argument("--cached-peers", action="store_true", help="reuse the peers' results from an earlier run")


def main(arguments: argparse.Namespace) -> None:
    def compare_all(listing: list[Series]) -> list[Comparison]:
        selected = [series for series in listing if not (arguments.skip_held_out and series.is_held_out)]
        return [compare_methods(s, arguments.cached_peers) for s in selected[: 1 if arguments.quick else None]]

    with rewrite_block(arguments, packages=["statsforecast"]) as block, threadpool_limits(1):
        public = compare_all(list_public_series(arguments.data_directory))
        block.add_header("molf's error over that of", "rows", "seasonal", "held out", *PEERS, NAIVE)
        for c in public:
            flags = ("yes" * c.series.is_seasonal, "yes" * c.series.is_held_out)
            block.add_row(c.series.name, len(c.series.values), *flags, *map(c.compute_ratio, [*PEERS, NAIVE]))
        generated = compare_all([generate_series(index) for index in range(arguments.generated)])
        subsets: dict[str, list[Comparison]] = {}
        for name, subset in (("public", public), ("generated", generated)):
            subsets |= {name: subset, f"{name}, held out": [c for c in subset if c.series.is_held_out]}
        add_summaries(block, subsets)
        if arguments.generated != GENERATED_COUNT:
            block.add_paragraph(f"This run used {arguments.generated:,} generated series, not {GENERATED_COUNT:,}.")
