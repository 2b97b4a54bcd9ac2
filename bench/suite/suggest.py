"""Regret and CPU time of Bayesian optimisation by molf suggest, beside SMT's EGO."""

import argparse
import hashlib
import importlib.metadata
import json
import tempfile
import time
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np
import pandas as pd
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from .page import rewrite_block
from .process import CACHE_DIRECTORY, get_molf_binary, run_process
from .surrogate_functions import FUNCTIONS, Function

GLOBAL_MINIMA = {
    "branin": 0.39788735772973816,
    "hartmann3": -3.862779787332663,
    "hartmann6": -3.322368011415515,
    "goldstein_price": 3.0,
    "rosenbrock": 0.0,
}
INITIAL_RUN_COUNT = 10
ADDED_RUN_COUNT = 25
SEED_COUNT = 5


@dataclass
class Outcome:
    best_value: float
    cpu_seconds: float


def generate_initial_design(function: Function, seed: int) -> np.ndarray:
    random = np.random.default_rng([zlib.crc32(function.name.encode()), seed])
    low, high = np.array(function.bounds).T
    return qmc.scale(qmc.LatinHypercube(len(low), rng=random).random(INITIAL_RUN_COUNT), low, high)


def run_ego(function: Function, seed: int, added_run_count: int, reuses_result: bool) -> Outcome:
    """Runs EGO with its default options, and caches the outcome."""
    inputs = generate_initial_design(function, seed)
    key = inputs.tobytes() + f"{added_run_count} {importlib.metadata.version('smt')}".encode()
    cache_path = CACHE_DIRECTORY / "ego" / f"{hashlib.sha256(key).hexdigest()[:24]}.json"
    if not (reuses_result and cache_path.exists()):
        from smt.applications import EGO  # importing it takes seconds
        from smt.design_space import DesignSpace
        from smt.surrogate_models import KRG

        surrogate = KRG(design_space=DesignSpace(np.array(function.bounds, dtype=float)), print_global=False)
        optimizer = EGO(n_iter=added_run_count, xdoe=inputs, surrogate=surrogate, seed=seed)
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            best_value = optimizer.optimize(lambda x: function.formula(x.T).reshape(-1, 1))[1].item()
            seconds = time.process_time() - start
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_text(json.dumps([best_value, seconds]))
    return Outcome(*json.loads(cache_path.read_text()))


def run_suggest(function: Function, seed: int, added_run_count: int) -> Outcome:
    """Runs one molf process for each added run."""
    inputs, seconds = generate_initial_design(function, seed), 0.0
    ranges = ",".join(f"x{k}={low}:{high}" for k, (low, high) in enumerate(function.bounds))
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "runs.csv")
        for _ in range(added_run_count):
            pd.DataFrame(inputs).add_prefix("x").assign(y=function.formula(inputs.T)).to_csv(path, index=False)
            options = ["--minimize", "y", "--runs", 1, "--range", ranges, "--threads", 1]
            process = run_process(get_molf_binary(), "suggest", path, *options)
            inputs = np.vstack([inputs, np.array(process.stdout.splitlines()[1].split(","), dtype=float)])
            seconds += process.cpu_seconds
    return Outcome(float(function.formula(inputs.T).min()), seconds)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help="run only these functions")
    parser.add_argument("--cached-ego", action="store_true", help="reuse SMT's results from an earlier run")


def main(arguments: argparse.Namespace) -> None:
    functions_by_name = {function.name: function for function in FUNCTIONS}
    names, seeds, added_run_count = arguments.names or list(GLOBAL_MINIMA), range(SEED_COUNT), ADDED_RUN_COUNT
    if arguments.quick:
        names, seeds, added_run_count = names[:1], range(1), 1
    with rewrite_block(arguments, packages=["smt"]) as block:
        block.add_header(
            "function", "inputs", "median regret, molf", "EGO", "designs where molf is lower",
            "mean CPU s, molf", "EGO", "ratio",
        )  # fmt: skip
        for name in names:
            function = functions_by_name[name]
            own = [run_suggest(function, seed, added_run_count) for seed in seeds]
            peer = [run_ego(function, seed, added_run_count, arguments.cached_ego) for seed in seeds]
            regrets = [median(o.best_value for o in outcomes) - GLOBAL_MINIMA[name] for outcomes in (own, peer)]
            seconds = [fmean(o.cpu_seconds for o in outcomes) for outcomes in (own, peer)]
            win_count = sum(a.best_value < b.best_value for a, b in zip(own, peer, strict=True))
            block.add_row(
                name, len(function.bounds), *regrets, f"{win_count} of {len(seeds)}", *seconds, seconds[0] / seconds[1]
            )
