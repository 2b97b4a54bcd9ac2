"""Fits of large generated tables, for the sections memory and ranks."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .process import CACHE_DIRECTORY, ProcessResult, get_molf_binary, run_process

TARGETS = ["inv11", "inv12", "inv21", "inv22"]
# Options by label, from the most arithmetic per byte of rows to the least.
FIT_OPTIONS = {
    "default": "",
    "`adapt-molf`, 30 units, 5 iterations": "--plain --method adapt-molf --hidden 30 --iterations 5",
    "`lbfgs`, 10 units, 20 iterations": "--plain --method lbfgs --hidden 10 --iterations 20",
}


@dataclass
class LargeFit:
    process: ProcessResult
    summary: dict[str, Any]
    model_digest: str


def generate_table(row_count: int) -> Path:
    """Returns the path of a matrix-inverse table, which stays in the cache directory."""
    path = CACHE_DIRECTORY / f"matrix-inverse-{row_count}.csv"
    if not path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        run_process(get_molf_binary(), "generate", "matrix-inverse", "--rows", row_count, "-o", path)
    return path


def fit_table(row_count: int, options: str, launcher: Sequence[str] = ()) -> LargeFit:
    table, model = generate_table(row_count), CACHE_DIRECTORY / "matrix-inverse.json"
    command = [get_molf_binary(), "fit", table, "--target", ",".join(TARGETS), "--json", "-o", model]
    process = run_process(*launcher, *command, *options.split())
    return LargeFit(process, json.loads(process.stdout), hashlib.sha256(model.read_bytes()).hexdigest())
