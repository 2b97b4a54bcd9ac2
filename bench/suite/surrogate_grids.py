"""Interval coverage of the default fit between the levels of factorial grids, and with repeated readings."""

import argparse
import itertools
from statistics import fmean

import numpy as np

from .page import rewrite_block
from .surrogate_fits import Design, create_generator, fit_design, generate_design, sample_design
from .surrogate_functions import FUNCTIONS, Function

LEVEL_COUNTS = {2: (5, 8), 3: (4, 6), 4: (3, 4)}  # by input count: a coarse and a fine grid
NOISE_LEVEL = 0.02
READING_COUNT = 3
REPEATED_RUN_COUNT = 30


def generate_grid(function: Function, level_count: int, noise_level: float, reading_count: int = 1) -> Design:
    # Some formulas divide by an input whose range begins at 0.
    levels = [np.linspace(low or 1e-9, high, level_count) for low, high in function.bounds]
    inputs = np.tile(list(itertools.product(*levels)), (reading_count, 1))
    return sample_design(function, inputs, noise_level, create_generator(function, level_count))


def generate_designs(function: Function) -> dict[str, Design]:
    coarse, fine = LEVEL_COUNTS[len(function.bounds)]
    return {
        "coarse grid": generate_grid(function, coarse, 0),
        "fine grid": generate_grid(function, fine, 0),
        "coarse, noisy": generate_grid(function, coarse, NOISE_LEVEL),
        "coarse, repeated": generate_grid(function, coarse, NOISE_LEVEL, READING_COUNT),
        "hypercube, repeated": generate_design(function, REPEATED_RUN_COUNT, NOISE_LEVEL, READING_COUNT),
    }


def main(arguments: argparse.Namespace) -> None:
    functions = [function for function in FUNCTIONS if len(function.bounds) in LEVEL_COUNTS]
    with rewrite_block(arguments) as block:
        block.add_header("90% intervals cover", "inputs", *generate_designs(functions[0]))
        rows = []
        for function in functions[: 1 if arguments.quick else None]:
            rows.append([fit_design(design).coverage for design in generate_designs(function).values()])
            block.add_row(function.name, len(function.bounds), *(f"{coverage:.0%}" for coverage in rows[-1]))
        block.add_row("**mean**", "", *(f"{fmean(column):.1%}" for column in zip(*rows, strict=True)))
