import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd

from molf._worker import find_binary

# Options of a fit that takes milliseconds, and has intervals.
QUICK = {"method": "lm", "hidden": 4, "iterations": 30}
QUICK_FLAGS = ["--method", "lm", "--hidden", "4", "--iterations", "30"]


def generate_numbers(row_count=200, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (row_count, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.02 * random.standard_normal(row_count)


def generate_frame(row_count=200):
    """Returns a frame with every kind of column and missing values, and a target that depends on each."""
    random = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "load": random.uniform(0, 1, row_count),
            "alloy": random.choice(["steel", "brass", "iron"], row_count),
            "coated": random.random(row_count) < 0.5,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, row_count), unit="D"),
            "teeth": random.integers(10, 20, row_count),
        }
    )
    y = 3 * X.load + (X.alloy == "brass") + X.coated + X.day.dt.dayofyear / 300 + 0.1 * X.teeth
    X.loc[::11, "load"], X.loc[::13, "alloy"], X.loc[::17, "day"] = np.nan, None, pd.NaT
    return X, (y + 0.01 * random.standard_normal(row_count)).rename("wear")


def run_command(*arguments):
    """Returns the standard output of the molf command."""
    return subprocess.run([find_binary(), *map(str, arguments)], stdout=subprocess.PIPE, text=True, check=True).stdout


def start_script(source, **options):
    return subprocess.Popen(
        [sys.executable, "-W", "error::ResourceWarning", "-c", textwrap.dedent(source)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
