"""Test error, interval coverage and time of the default fit on small designs, beside SMT's Kriging."""

import argparse
import hashlib
import importlib.metadata
import json
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean, median

from threadpoolctl import threadpool_limits

from .page import Block, format_cell, rewrite_block
from .process import CACHE_DIRECTORY
from .surrogate_fits import Design, Fit, fit_design, generate_design
from .surrogate_functions import FUNCTIONS, Function, is_held_out
from .surrogate_simulations import SIMULATIONS

RUN_COUNTS = [30, 100, 250]
NOISE_LEVELS = [0.0, 0.05]  # relative to the function's standard deviation
KERNELS = ["squar_exp", "matern52"]


@dataclass
class Comparison:
    design: Design
    fit: Fit
    error_ratio: float
    kriging_cpu_seconds: float  # of the faster kernel


def get_group(function: Function) -> str:
    return "simulations" if function in SIMULATIONS else "held out" if is_held_out(function) else "tuning"


def get_cache_path(design: Design, kernel: str) -> Path:
    key = design.inputs.tobytes() + design.targets.tobytes() + (kernel + importlib.metadata.version("smt")).encode()
    return CACHE_DIRECTORY / "kriging" / f"{hashlib.sha256(key).hexdigest()[:24]}.json"


def run_kriging(design: Design, kernel: str, reuses_result: bool) -> tuple[float, float]:
    """Returns the test error and the CPU seconds of training, and caches them."""
    cache_path = get_cache_path(design, kernel)
    if not (reuses_result and cache_path.exists()):
        from smt.surrogate_models import KRG  # importing it takes seconds

        model = KRG(corr=kernel, eval_noise=design.has_noise, print_global=False)
        model.set_training_values(design.inputs, design.targets)
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            model.train()
            seconds = time.process_time() - start
            error = design.compute_error(model.predict_values(design.test_inputs).ravel())
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        cache_path.write_text(json.dumps([error, seconds]))
    error, seconds = json.loads(cache_path.read_text())
    return error, seconds


def compare_with_kriging(design: Design, arguments: argparse.Namespace) -> Comparison | None:
    if arguments.only_cached and not all(get_cache_path(design, kernel).exists() for kernel in KERNELS):
        return None
    reuses_peers = arguments.cached_kriging or arguments.only_cached
    errors, seconds = zip(*(run_kriging(design, kernel, reuses_peers) for kernel in KERNELS), strict=True)
    fit = fit_design(design)
    return Comparison(design, fit, fit.error / min(errors), min(seconds))


def add_error_summary(block: Block, comparisons: list[Comparison]) -> None:
    block.add_header(
        "designs", "count", "error / Kriging's, geometric mean", "median", "wins", "worst", "90% intervals cover"
    )
    for has_noise in (False, True):
        for group in ("tuning", "held out", "simulations"):
            subset = [
                c for c in comparisons if c.design.has_noise == has_noise and get_group(c.design.function) == group
            ]
            if subset:
                ratios, worst = [c.error_ratio for c in subset], max(subset, key=lambda c: c.error_ratio)
                block.add_row(
                    f"{'noisy' if has_noise else 'noise-free'}, {group}", len(subset),
                    geometric_mean(ratios), median(ratios), sum(ratio < 1 for ratio in ratios),
                    f"{format_cell(worst.error_ratio)} ({worst.design.function.name}, {len(worst.design.targets)})",
                    f"{fmean(c.fit.coverage for c in subset):.1%}",
                )  # fmt: skip


def add_cost_summary(block: Block, comparisons: list[Comparison]) -> None:
    block.add_header("runs", "molf, mean CPU s", "Kriging", "worst ratio", "model file, mean kB", "largest")
    for run_count in sorted({len(c.design.targets) for c in comparisons}):
        subset = [c for c in comparisons if len(c.design.targets) == run_count]
        block.add_row(
            run_count, fmean(c.fit.cpu_seconds for c in subset), fmean(c.kriging_cpu_seconds for c in subset),
            max(c.fit.cpu_seconds / c.kriging_cpu_seconds for c in subset),
            fmean(c.fit.kilobytes for c in subset), max(c.fit.kilobytes for c in subset),
        )  # fmt: skip


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="FUNCTION", help="run only these functions")
    parser.add_argument("--skip-held-out", action="store_true", help="omit the functions that are excluded from tuning")
    parser.add_argument("--small", action="store_true", help="omit the largest designs, where SMT takes most time")
    parser.add_argument("--cached-kriging", action="store_true", help="reuse SMT's results from an earlier run")
    parser.add_argument("--only-cached", action="store_true", help="reuse them, and omit the designs that have none")


def main(arguments: argparse.Namespace) -> None:
    functions = [
        function for function in FUNCTIONS + SIMULATIONS
        if function.name in (arguments.names or [function.name])
        and not (arguments.skip_held_out and get_group(function) != "tuning")
    ]  # fmt: skip
    run_counts = RUN_COUNTS[:-1] if arguments.small else RUN_COUNTS
    if arguments.quick:
        functions, run_counts = functions[:2], RUN_COUNTS[:1]
    with rewrite_block(arguments, packages=["smt"]) as block:
        labels = [f"{count}{', noisy' * (level > 0)}" for level in NOISE_LEVELS for count in run_counts]
        block.add_header("error / Kriging's, by runs", "inputs", "group", *labels)
        comparisons: list[Comparison] = []
        for function in functions:
            designs = [generate_design(function, count, level) for level in NOISE_LEVELS for count in run_counts]
            row = [compare_with_kriging(design, arguments) for design in designs]
            ratios = (c.error_ratio if c else None for c in row)
            block.add_row(function.name, len(function.bounds), get_group(function), *ratios)
            comparisons += filter(None, row)
        add_error_summary(block, comparisons)
        add_cost_summary(block, comparisons)
