"""What the surrogate sections share: designs of standard functions, and a default fit of one."""

import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from .datasets import predict_table
from .process import fit_model, get_molf_binary
from .surrogate_functions import Function

TEST_ROW_COUNT = 2000


@dataclass
class Design:
    """Training rows, and uniformly random test rows."""

    function: Function
    inputs: np.ndarray
    targets: np.ndarray
    test_inputs: np.ndarray
    test_values: np.ndarray  # without noise
    test_targets: np.ndarray
    has_noise: bool

    def compute_error(self, predicted: np.ndarray) -> float:
        return float(np.sqrt(np.mean((predicted - self.test_values) ** 2)) / self.test_values.std())


@dataclass
class Fit:
    error: float
    coverage: float  # of the 90% intervals
    cpu_seconds: float
    kilobytes: float


def sample_design(function: Function, inputs: np.ndarray, noise_level: float, random: np.random.Generator) -> Design:
    """noise_level is relative to the function's standard deviation."""
    low, high = np.array(function.bounds).T
    test_inputs = random.uniform(low, high, (TEST_ROW_COUNT, len(low)))
    test_values = function.formula(test_inputs.T)
    targets, test_targets = (
        values + random.normal(0, noise_level * test_values.std(), len(values))
        for values in (function.formula(inputs.T), test_values)
    )
    return Design(function, inputs, targets, test_inputs, test_values, test_targets, noise_level > 0)


def create_generator(function: Function, run_count: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(function.name.encode()), run_count])


def generate_design(function: Function, run_count: int, noise_level: float, reading_count: int = 1) -> Design:
    """Returns a Latin hypercube, with reading_count rows for each run."""
    random = create_generator(function, run_count)
    low, high = np.array(function.bounds).T
    inputs = qmc.scale(qmc.LatinHypercube(len(low), rng=random).random(run_count), low, high)
    return sample_design(function, np.tile(inputs, (reading_count, 1)), noise_level, random)


def fit_design(design: Design, slopes: np.ndarray | None = None) -> Fit:
    """Runs the default fit on one thread. slopes has a column for each input."""
    table = pd.DataFrame(design.inputs).add_prefix("x").assign(y=design.targets)
    options = ["--threads", "1"]
    if slopes is not None:
        table, options = table.join(pd.DataFrame(slopes).add_prefix("y_slope_x")), [*options, "--slopes"]
    with tempfile.TemporaryDirectory() as directory:
        train_path, test_path, model = (Path(directory, name) for name in ("train.csv", "test.csv", "model.json"))
        table.to_csv(train_path, index=False)
        pd.DataFrame(design.test_inputs).add_prefix("x").to_csv(test_path, index=False)
        _, process = fit_model(get_molf_binary(), train_path, ["y"], model, *options)
        output = predict_table(get_molf_binary(), model, test_path, "--interval", "0.9")
        kilobytes = model.stat().st_size / 1e3
    predicted, low, high = output[["y", "y_low", "y_high"]].to_numpy(float).T
    coverage = float(np.mean((low <= design.test_targets) & (design.test_targets <= high)))
    return Fit(design.compute_error(predicted), coverage, process.cpu_seconds, kilobytes)
