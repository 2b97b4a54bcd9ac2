"""Error, model size and time of the default fit on smooth fields of many correlated outputs."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from .datasets import predict_table
from .page import format_megabytes, rewrite_block
from .process import fit_model, get_molf_binary

RUN_COUNT = 120
TEST_ROW_COUNT = 100
INPUT_COUNT = 4
OUTPUT_COUNTS = [1000, 10000]


def compute_fin_temperature(inputs: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The temperature along a cooling fin with a convective tip."""
    base, ambient, decay, tip = (inputs * [60, 20, 3, 0.5] + [60, 10, 0.5, 0]).T[:, :, None]
    shape = np.cosh(decay * (1 - positions)) + tip * np.sinh(decay * (1 - positions))
    return ambient + (base - ambient) * shape / (np.cosh(decay) + tip * np.sinh(decay))


def compute_spectrum(inputs: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A moving Lorentzian peak on a sloping baseline."""
    height, centre, width, slope = (inputs * [1, 0.2, 0.1, 0.4] + [1, 0.4, 0.15, 0]).T[:, :, None]
    return height / (1 + ((positions - centre) / width) ** 2) + slope * positions


FIELDS = {"fin temperature": compute_fin_temperature, "moving peak": compute_spectrum}


def main(arguments: argparse.Namespace) -> None:
    random = np.random.default_rng(1)
    inputs = qmc.LatinHypercube(INPUT_COUNT, rng=random).random(RUN_COUNT)
    test_inputs = random.random((TEST_ROW_COUNT, INPUT_COUNT))
    with rewrite_block(arguments) as block, tempfile.TemporaryDirectory() as directory:
        train_path, test_path, model = (Path(directory, name) for name in ("train.csv", "test.csv", "model.json"))
        pd.DataFrame(test_inputs).add_prefix("x").to_csv(test_path, index=False)
        block.add_header("field", "outputs", "RMSE / spread", "90% intervals cover", "CPU s", "model file")
        for name, compute_field in FIELDS.items():
            for output_count in [60] if arguments.quick else OUTPUT_COUNTS:
                positions = np.linspace(0, 1, output_count)
                targets = pd.DataFrame(compute_field(inputs, positions)).add_prefix("y")
                pd.DataFrame(inputs).add_prefix("x").join(targets).to_csv(train_path, index=False, float_format="%.10g")
                _, process = fit_model(get_molf_binary(), train_path, ["y*"], model, "--threads", 1)
                output = predict_table(get_molf_binary(), model, test_path, "--interval", "0.9")
                predicted, low, high = (output[targets.columns + end].to_numpy(float) for end in ("", "_low", "_high"))
                expected = compute_field(test_inputs, positions)
                error = np.sqrt(np.mean((predicted - expected) ** 2) / expected.var(axis=0).mean())
                block.add_row(
                    name, output_count, f"{error:.3%}", f"{np.mean((low <= expected) & (expected <= high)):.1%}",
                    process.cpu_seconds, format_megabytes(model.stat().st_size / 1e6),
                )  # fmt: skip
