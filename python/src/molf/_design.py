"""Problems for solve and suggest."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from ._errors import MolfError, emit_notes
from ._model import get_thread_count
from ._results import build_frame, decode_inputs
from ._training import Dataset, convert_targets, convert_to_list
from ._worker import Request, run_request

type Names = str | Sequence[str]

_RELATIONS = {"equal": "=", "at_most": "<=", "at_least": ">="}


class Problem(TypedDict, total=False):
    """The keyword arguments that solve and suggest share. A value is a number, a Boolean, a string or a datetime."""

    at_most: Mapping[str, Any]  # upper bounds of targets, or of other quantities
    at_least: Mapping[str, Any]
    ranges: Mapping[str, Iterable[Any]]  # a tuple (low, high), in which None is the data's bound, or a list of values
    fixed: Mapping[str, Any]
    integer: Names
    continuous: Names
    log: Names
    seed: int
    threads: int


def build_problem_options(problem: Mapping[str, Any]) -> dict[str, Any]:
    """Converts the constraints and the ranges to Go's. Other arguments pass by name."""
    options = {name: value for name, value in problem.items() if value is not None}
    options["threads"] = get_thread_count(options.get("threads"))
    options["constraints"] = [
        {"name": name, "relation": relation, "value": value}
        for keyword, relation in _RELATIONS.items()
        for name, value in options.pop(keyword, {}).items()
    ]
    ranges: list[dict[str, Any]] = []
    for name, values in options.pop("ranges", {}).items():
        if not isinstance(values, tuple):
            ranges.append({"input": name, "values": convert_to_list(values)})
        elif len(values) == 2:
            ranges.append({"input": name, "low": values[0], "high": values[1]})
        else:
            raise MolfError(f"the range of {name!r} must be a tuple (low, high) or a list of values, got {values}")
    for flag in "integer", "continuous", "log":
        ranges += [{"input": name, flag: True} for name in convert_to_list(options.pop(flag, []))]
    return options | {"ranges": ranges}


def suggest(
    X: Any = None,
    y: Any = None,
    *,
    runs: int,
    minimize: str | None = None,
    maximize: str | None = None,
    failed: Any = None,
    **problem: Unpack[Problem],
) -> Any:
    """Returns a frame with the inputs of an experiment's next runs, as `molf suggest` does.

    X and y hold the earlier runs. Without them, the result is a space-filling design over ranges.
    A run whose y is missing is pending, unless the Boolean mask failed marks it.
    """
    options = build_problem_options({"runs": runs, "minimize": minimize, "maximize": maximize, **problem})
    tables = []
    if X is not None:
        dataset = Dataset.from_features(X)
        if y is not None:
            options["targets"] = dataset.add_columns(convert_targets(y))
        if failed is not None:
            mask, shape = np.asarray(failed), (dataset.table.row_count,)
            if mask.dtype != bool or mask.shape != shape:
                raise MolfError(f"failed must be a Boolean mask of the shape {shape}, got {mask.dtype} {mask.shape}")
            options["failed_rows"] = np.flatnonzero(mask)
        tables.append(dataset.table)
    elif y is not None or failed is not None:
        raise MolfError("y and failed describe the rows of X, but X is None")
    response = run_request(Request("suggest", options, tables=tables))
    emit_notes(response.notes)
    return build_frame(decode_inputs(response), X)
