"""Converts responses to the columns of data frames."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._model import Model
from ._tables import is_polars, make_unique_name
from ._worker import Response

type NamedColumns = list[tuple[str, Any]]

# Indexed by the flags of Go's molf.Status.
_STATUS_FLAGS = ["outside", "filled", "new-category"]
_STATUSES = np.array(
    ["+".join(name for bit, name in enumerate(_STATUS_FLAGS) if flags >> bit & 1) or "ok" for flags in range(8)], object
)


def build_frame(columns: Iterable[tuple[str, Any]], *inputs: object) -> Any:
    """Returns a Polars frame if one of inputs is from Polars, and otherwise a pandas frame."""
    columns_by_name: dict[str, Any] = {}
    for name, values in columns:
        columns_by_name[make_unique_name(name, columns_by_name)] = values
    if not any(map(is_polars, inputs)):
        return pd.DataFrame(columns_by_name)
    for name, values in columns_by_name.items():
        is_native = isinstance(values, np.ndarray) and values.dtype != object
        columns_by_name[name] = values if is_native else values.tolist()
    return sys.modules["polars"].DataFrame(columns_by_name)


def parse_cells(texts: Sequence[str], kind: str) -> np.ndarray:
    """Converts molf's spellings of a column's values back to an array of that kind."""
    cells = np.array(texts, dtype=object)
    if kind == "number":
        return np.array([int(text) if text.removeprefix("-").isdecimal() else float(text or "nan") for text in texts])
    if kind == "time":
        return np.asarray(pd.to_datetime(cells, format="ISO8601").as_unit("us"))
    if kind == "boolean" and set(lowered := [text.lower() for text in texts]) <= {"false", "true"}:
        return np.array([text == "true" for text in lowered])
    return cells


def decode_statuses(response: Response) -> np.ndarray:
    return np.asarray(_STATUSES[response.get_array("status", dtype=np.uint8)])


def decode_targets(response: Response, model: Model, decode: Callable[[np.ndarray], np.ndarray]) -> NamedColumns:
    values = response.get_array("values", len(model.targets))
    return [(name, decode(values[:, j])) for j, name in enumerate(model.targets)]


def decode_intervals(response: Response, model: Model) -> NamedColumns:
    bounds = {side: response.get_array(side, len(model.targets)) for side in ("low", "high")}
    return [
        (f"{name}_{side}", values[:, j])
        for j, name in enumerate(model.targets)
        for side, values in bounds.items()
        if len(values)
    ]


def decode_forecast_labels(response: Response, model: Model) -> NamedColumns:
    """Returns the step, and those that apply of the group, the time and the series' status."""
    series = response.result
    step_counts = [item["step_count"] for item in series]
    columns: NamedColumns = [("step", np.concatenate([np.arange(1, count + 1) for count in step_counts]))]
    if model.group:
        groups = parse_cells([item["group"] for item in series], model.kinds[model.group])
        columns.append((model.group, np.repeat(groups, step_counts)))
    if model.time_column:
        times = [time for item in series for time in item["times"] or [""] * item["step_count"]]
        columns.append((model.time_column, parse_cells(times, model.kinds[model.time_column])))
    if model.group:
        columns.append(("status", np.repeat(np.array([item["status"] for item in series], object), step_counts)))
    return columns


def decode_inputs(response: Response) -> NamedColumns:
    """Returns the inputs of solve or suggest."""
    fields = response.result["fields"]
    columns: NamedColumns = []
    for field, values in zip(fields, response.get_array("inputs", len(fields)).T, strict=True):
        if field["kind"] == "time":
            values = pd.to_datetime(values, unit="s").as_unit("us")
            if zone := field.get("time_zone"):
                values = values.tz_localize(zone, ambiguous=np.zeros(len(values), bool), nonexistent="shift_forward")
        elif field["kind"] != "number":
            levels = (
                np.array([False, True]) if field["kind"] == "boolean" else np.array(field.get("levels", ()), object)
            )
            values = decode_levels(values, levels)
        columns.append((field["name"], values))
    return columns


def decode_levels(indices: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Returns the levels at float indices, with None for NaN."""
    is_missing = np.isnan(indices)
    if not is_missing.any():
        return np.asarray(levels[indices.astype(np.intp)])
    return np.asarray(np.array([*levels, None], object)[np.where(is_missing, -1, indices).astype(np.intp)])
