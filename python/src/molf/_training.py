"""Converts the arguments of fit to a request, and runs it."""

import math
import numbers
import os
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from ._display import ProgressLine
from ._errors import MolfError
from ._model import generate_feature_names, get_thread_count, normalize_targets
from ._tables import (
    Table,
    convert_column,
    convert_matrix,
    get_column_names,
    join_tables,
    make_unique_name,
    normalize_matrix,
)
from ._worker import ModelFile, Request, Response, run_request

_REPEATED_INTERRUPT_SECONDS = 2.0
_last_interrupt_time = -math.inf


@dataclass
class Dataset:
    """The table of a fit. roles holds fields of Go's molf.Dataset."""

    table: Table
    feature_names: list[str]
    has_feature_names: bool
    roles: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_features(cls, X: Any, group: str | int | None = None, names: list[str] | None = None) -> "Dataset":
        """names replaces the generated names of an array's columns."""
        matrix = normalize_matrix(X)
        own_names = get_column_names(matrix)
        if names is None or len(names) != matrix.shape[1]:
            names = generate_feature_names(matrix.shape[1])
        names = own_names or names
        dataset = cls(Table([], []), names, own_names is not None)
        dataset.table = convert_matrix(matrix, names, None, None if group is None else dataset.get_column_name(group))
        return dataset

    def add_columns(self, columns: Table) -> list[str]:
        """Appends columns, renames those whose names are taken, and returns their names."""
        taken_names = set(self.table.names)
        names = []
        for name in columns.names:
            names.append(make_unique_name(name, taken_names))
            taken_names.add(names[-1])
        self.table = join_tables([self.table, columns.rename_columns(names)])
        return names

    def add_weights(self, sample_weight: Any) -> None:
        if sample_weight is None:
            return
        if isinstance(sample_weight, numbers.Real):
            sample_weight = np.full(self.table.row_count, sample_weight)
        column = convert_column(sample_weight, "sample_weight")
        if not column.blocks[0].any():
            raise MolfError("sample_weight must have a value above zero, got only zeros")
        [self.roles["weight"]] = self.add_columns(column)

    def add_slopes(self, slopes: Any) -> None:
        """Appends derivatives with the shape of predict_slopes."""
        targets, values = self.roles["targets"], np.asarray(slopes, dtype=np.float64)
        shape = (self.table.row_count, len(targets), len(self.feature_names))
        if values.shape != shape and not (len(targets) == 1 and values.shape == shape[::2]):
            raise MolfError(f"slopes must have the shape {shape}, got {values.shape}")
        names = [f"{target}_slope_{name}" for target in targets for name in self.feature_names]
        values = values.reshape(len(values), -1)
        given_names = {name for name, is_empty in zip(names, np.isnan(values).all(axis=0), strict=True) if not is_empty}
        self.table = join_tables([self.table, convert_matrix(values, names, given_names)])
        self.roles["slopes"] = True

    def get_column_name(self, column: str | int) -> str:
        """Returns the name of a column of X, given its name or its index."""
        if isinstance(column, str):
            return column
        if not 0 <= column < len(self.feature_names):
            raise MolfError(f"a column index must be from 0 to {len(self.feature_names) - 1}, got {column}")
        return self.feature_names[column]


def get_series_name(series: Any, default: str) -> str:
    name = getattr(series, "name", None)
    return name if isinstance(name, str) and name else default


def convert_targets(y: Any) -> Table:
    """Converts y, and names its columns y, or y0, y1 and so on, unless they have names."""
    y = normalize_targets(y)
    if len(y.shape) == 1:
        return convert_column(y, get_series_name(y, "y"))
    return convert_matrix(y, get_column_names(y) or [f"y{j}" for j in range(y.shape[1])])


def convert_to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def build_options(parameters: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Converts an estimator's parameters to Go's options. Most pass unchanged, and Go validates all."""
    options = {name: value for name, value in parameters.items() if value is not None}
    for name in "progress", "warm_start":
        options.pop(name, None)
    extra_options = options.pop("options", {})
    options["threads"] = get_thread_count(options.get("threads"))
    if (seed := options.pop("random_state", None)) is not None:
        options["seed"] = seed if isinstance(seed, numbers.Integral) else check_random_state(seed).randint(2**31 - 1)
    if "hidden" in options:
        hidden = convert_to_list(options["hidden"])
        options["hidden"] = None if hidden == ["auto"] else [] if hidden == [0] else hidden
    for name in options.keys() & {"ignore", "increasing", "decreasing"}:
        options[name] = [dataset.get_column_name(column) for column in convert_to_list(options[name])]
    if "group" in options:
        options["group"] = dataset.get_column_name(options["group"])
    if isinstance(lags := options.pop("lags", {}), Mapping):
        options["lags"] = [
            {"column": dataset.get_column_name(column), "from": lag, "to": lag}
            for column, column_lags in lags.items()
            for lag in convert_to_list(column_lags)
        ]
    elif lags == "auto":
        options["auto_lags"] = True
    else:
        raise MolfError(f"lags must be 'auto' or a dict such as {{'temp': range(1, 4)}}, got {lags!r}")
    if conflicts := sorted(dataset.roles.keys() & (options.keys() | extra_options.keys())):
        raise MolfError(f"{conflicts[0]} is set by the arguments of fit, so it cannot also be a parameter")
    options |= {**extra_options, **dataset.roles}
    if options.get("checkpoint"):
        options["checkpoint"] = os.path.abspath(options["checkpoint"])  # the worker has another working directory
    return options


def run_fit(
    table: Table, options: Mapping[str, Any], initial_model: ModelFile | None, shows_progress: bool | None
) -> tuple[ModelFile, Response]:
    model_file = ModelFile()
    with ProgressLine(shows_progress) as line:
        response = run_request(
            Request("fit", options, initial_model, [table], new_model=model_file), line.show_progress
        )
    model_file.contents = response.buffers["model"].tobytes()
    return model_file, response


def record_interrupt() -> None:
    """Raises KeyboardInterrupt if another fit was just interrupted, so that a loop of fits can be stopped."""
    global _last_interrupt_time
    previous_time, _last_interrupt_time = _last_interrupt_time, time.monotonic()
    if _last_interrupt_time - previous_time < _REPEATED_INTERRUPT_SECONDS:
        raise KeyboardInterrupt
