"""Test error of --slopes on 30 runs, beside the default fit without slopes and SMT's gradient-enhanced models."""

import argparse
import time
import warnings
from statistics import fmean, geometric_mean

import numpy as np
from smt.design_space import DesignSpace
from smt.surrogate_models import GEKPLS, GENN
from threadpoolctl import threadpool_limits

from .page import rewrite_block
from .surrogate_fits import Design, fit_design, generate_design
from .surrogate_functions import FUNCTIONS

RUN_COUNT = 30
MAX_INPUT_COUNT = 6
PEERS = ["GEKPLS", "GENN"]


def compute_slopes(design: Design) -> np.ndarray:
    """Returns central differences, with a column for each input."""
    steps, formula = np.diag(1e-6 * np.ptp(design.function.bounds, axis=1)), design.function.formula
    return np.transpose(
        [(formula((design.inputs + step).T) - formula((design.inputs - step).T)) / (2 * step.sum()) for step in steps]
    )


def run_peer(design: Design, slopes: np.ndarray, name: str) -> tuple[float, float]:
    """Returns the test error and the CPU seconds of training."""
    if name == "GENN":
        model = GENN(seed=1, print_global=False)
    else:
        space = DesignSpace(np.array(design.function.bounds, float))
        model = GEKPLS(design_space=space, n_comp=min(slopes.shape[1], 3), extra_points=2, print_global=False)
    model.set_training_values(design.inputs, design.targets)
    for index, column in enumerate(slopes.T):
        model.set_training_derivatives(design.inputs, column, index)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        model.train()
        seconds = time.process_time() - start
        return design.compute_error(model.predict_values(design.test_inputs).ravel()), seconds


def main(arguments: argparse.Namespace) -> None:
    functions = [function for function in FUNCTIONS if len(function.bounds) <= MAX_INPUT_COUNT]
    with rewrite_block(arguments, packages=["smt"]) as block:
        block.add_header("RMSE / std dev", "inputs", "molf", "with `--slopes`", *PEERS, "90% intervals cover")
        errors, seconds, coverages = [], [], []
        for function in functions[: 1 if arguments.quick else None]:
            design = generate_design(function, RUN_COUNT, 0)
            slopes = compute_slopes(design)
            fits = [fit_design(design), fit_design(design, slopes)]
            results = [(fit.error, fit.cpu_seconds) for fit in fits] + [run_peer(design, slopes, p) for p in PEERS]
            errors.append([error for error, _ in results])
            seconds.append([cpu_seconds for _, cpu_seconds in results])
            coverages.append(fits[1].coverage)
            block.add_row(function.name, slopes.shape[1], *(f"{e:.1e}" for e in errors[-1]), f"{coverages[-1]:.0%}")
        means = (f"{geometric_mean(column):.1e}" for column in zip(*errors, strict=True))
        block.add_row("**geometric mean**", "", *means, f"{fmean(coverages):.1%} (mean)")
        block.add_row("**mean CPU s**", "", *map(fmean, zip(*seconds, strict=True)), "")
