"""Converts arrays and data frames to typed columns. A column's kind comes from its type, never from its text."""

import datetime
import functools
import io
import json
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from ._errors import MolfError, emit_notes

MAX_EXACT_INTEGER = 1 << 53
_BATCH_VALUE_COUNT = 1 << 16
_MIN_BATCH_ROW_COUNT = 1024
_SECOND = np.timedelta64(1, "s")


@dataclass
class Table:
    """Columns in the form of Go's table.Field, and their values as blocks of adjacent columns."""

    fields: list[dict[str, Any]]
    blocks: list[np.ndarray]  # 2-D, of any real type
    encoded_fields: str = ""  # fields in JSON, if that is already known

    @property
    def row_count(self) -> int:
        return len(self.blocks[0]) if self.blocks else 0

    @property
    def names(self) -> list[str]:
        return [field["name"] for field in self.fields]

    def encode_header(self) -> str:
        return f'{{"row_count":{self.row_count},"fields":{self.encoded_fields or json.dumps(self.fields)}}}'

    def rename_columns(self, names: Iterable[str]) -> "Table":
        return Table([field | {"name": name} for field, name in zip(self.fields, names, strict=True)], self.blocks)

    def count_bytes(self) -> int:
        return 8 * self.row_count * len(self.fields)

    def write_values(self, writer: io.BufferedWriter) -> None:
        """Writes the rows as float64, with a bounded buffer."""
        batch_row_count = max(_MIN_BATCH_ROW_COUNT, _BATCH_VALUE_COUNT // max(1, len(self.fields)))
        for start in range(0, self.row_count, batch_row_count):
            parts = [block[start : start + batch_row_count] for block in self.blocks]
            batch = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1, dtype=np.float64)
            writer.write(np.ascontiguousarray(batch, "<f8").data)


def join_tables(tables: Iterable[Table]) -> Table:
    """Returns the columns of tables, which must have equal row counts."""
    joined = Table([], [])
    for table in tables:
        if joined.fields and table.fields and table.row_count != joined.row_count:
            raise MolfError(
                f"inconsistent numbers of samples: column {table.names[0]!r} has {table.row_count} rows, "
                f"but column {joined.names[0]!r} has {joined.row_count}"
            )
        joined.fields += table.fields
        joined.blocks += table.blocks
    return joined


def is_polars(data: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.DataFrame | polars.Series)


def normalize_matrix(data: Any, input_name: str = "X") -> Any:
    """Returns a pandas or Polars frame, or else a 2-D array."""
    if type(data) is np.ndarray and data.ndim == 2 and data.size and data.dtype.kind != "c":
        return data
    if isinstance(data, pd.DataFrame) or (is_polars(data) and len(data.shape) == 2):
        return data
    if hasattr(data, "to_pandas") and hasattr(data, "column_names"):  # an Arrow table
        return data.to_pandas()
    return check_array(normalize_sequence(data), dtype=None, ensure_all_finite=False, input_name=input_name)


def normalize_sequence(data: Any) -> Any:
    """Converts the containers that np.asarray would alter: it drops masks, and converts numbers beside text to text."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float64 if data.dtype.kind in "fiu" else object), np.nan)
    if isinstance(data, list | tuple):
        array = np.asarray(data)
        return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array
    return data


def get_column_names(matrix: Any) -> list[str] | None:
    """Returns the names of a frame's columns, or None for an array or a frame with no string names."""
    if isinstance(matrix, np.ndarray):
        return None
    names = matrix.columns.tolist() if isinstance(matrix, pd.DataFrame) else matrix.columns
    name_types = {isinstance(name, str) for name in names}
    if len(name_types) > 1:
        raise TypeError(f"column names must be all strings or all not strings, got {names[:10]}")
    return names if name_types == {True} else None


def convert_matrix(
    matrix: Any, names: Sequence[str], selection: set[str] | None = None, label_name: str | None = None
) -> Table:
    """Converts a result of normalize_matrix, with the given name for each column.

    It omits the columns that are not in selection. label_name is the column to convert with is_label.
    """
    if (values := _get_exact_numbers(matrix)) is not None:
        if selection is not None and not selection.issuperset(names):
            indices = [j for j, name in enumerate(names) if name in selection]
            names, values = [names[j] for j in indices], values[:, indices]
        fields, encoded_fields = _describe_numbers(tuple(names))
        return Table(fields, [values] if names else [], encoded_fields)
    if isinstance(matrix, np.ndarray):
        columns: Iterable[Any] = matrix.T
    else:
        columns = (column for _, column in matrix.items()) if isinstance(matrix, pd.DataFrame) else matrix
    return join_tables(
        convert_column(column, name, is_label=name == label_name)
        for name, column in zip(names, columns, strict=True)
        if selection is None or name in selection
    )


@functools.lru_cache(maxsize=16)  # a large part of the time of a one-row prediction
def _describe_numbers(names: tuple[str, ...]) -> tuple[list[dict[str, Any]], str]:
    fields = [{"name": name, "kind": "number"} for name in names]
    return fields, json.dumps(fields)


def _get_exact_numbers(matrix: Any) -> np.ndarray | None:
    """Returns matrix as one array, if every column has a numeric type and float64 holds its values."""
    if isinstance(matrix, np.ndarray):
        kinds = {matrix.dtype.kind}
    elif isinstance(matrix, pd.DataFrame):
        kinds = {dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in matrix.dtypes.tolist()}
    else:
        kinds = {"f" if dtype.is_float() else "O" for dtype in matrix.dtypes}
    if not kinds <= {"f", "i", "u"}:
        return None
    values: np.ndarray = matrix if isinstance(matrix, np.ndarray) else matrix.to_numpy()
    if kinds != {"f"} and values.size:
        low, high = float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))
        if max(-low, high) >= MAX_EXACT_INTEGER:
            return None
    return values


def build_column(name: str, kind: str, values: Any, **attributes: Any) -> Table:
    return Table([{"name": name, "kind": kind, **attributes}], [np.asarray(values).reshape(-1, 1)])


def build_text_column(name: str, codes: np.ndarray, levels: Iterable[object]) -> Table:
    """Returns a text column. A negative code is a missing value."""
    return build_column(name, "text", np.where(codes < 0, np.nan, codes), levels=[str(level) for level in levels])


def convert_column(column: Any, name: str, *, is_label: bool = False) -> Table:
    """Converts a 1-D array or a series. With is_label, integers that float64 would round become text."""
    if is_polars(column):
        return _convert_polars_column(column, name, is_label)
    if not isinstance(column, pd.Series):
        column = np.asarray(normalize_sequence(column))
        if column.ndim != 1:
            raise MolfError(f"{name} must have 1 dimension, got the shape {column.shape}")
        if column.dtype.kind == "M":  # pandas would reject units such as months
            return build_column(name, "time", _convert_to_seconds(column))
        column = pd.Series(column, dtype=object if column.dtype.kind in "OUT" else None, copy=False)
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
        return build_text_column(name, *pd.factorize(column))
    if isinstance(dtype, pd.PeriodDtype):
        return _convert_times(column.dt.start_time, name)
    if dtype.kind in "iu":
        return _convert_integers(column, name, is_label)
    if dtype.kind in "fb":
        kind = "boolean" if dtype.kind == "b" else "number"
        return build_column(name, kind, column.to_numpy(np.float64, na_value=np.nan))
    if dtype.kind == "c":
        raise MolfError(f"Complex data not supported: column {name!r} has the type {dtype}")
    if dtype.kind == "M":
        return _convert_times(column, name)
    if dtype.kind == "m":
        return build_column(name, "number", pd.TimedeltaIndex(column).to_numpy() / _SECOND)
    return _convert_objects(column.astype(object), name, is_label)


def convert_labels(labels: np.ndarray, name: str) -> Table:
    """Converts a classifier's target. A label that is neither a number nor a Boolean becomes its str."""
    codes, distinct = pd.factorize(labels)
    if pd.api.types.infer_dtype(distinct) in ("integer", "floating", "mixed-integer-float", "boolean", "complex"):
        return convert_column(labels, name, is_label=True)
    return build_text_column(name, codes, np.asarray(distinct, labels.dtype))


def _convert_objects(column: pd.Series, name: str, is_label: bool) -> Table:
    """Converts a column of Python objects by their common type."""
    present = column.dropna()
    match pd.api.types.infer_dtype(present):
        case "string":
            return build_text_column(name, *pd.factorize(column))
        case "integer":
            return _convert_integers(column, name, is_label)
        case "floating" | "mixed-integer-float" | "decimal" | "empty":
            return build_column(name, "number", _convert_to_floats(column))
        case "boolean":
            return build_column(name, "boolean", _convert_to_floats(column))
        case "date" | "datetime" | "datetime64":
            return _convert_times(column, name)
        case "timedelta" | "timedelta64":
            return convert_column(pd.to_timedelta(column), name)
        case "time":
            return build_column(name, "time", _convert_to_floats(column.map(_count_seconds, na_action="ignore")))
    type_names = ", ".join(sorted({type(value).__name__ for value in present}))
    raise TypeError(
        f"column {name!r} holds {type_names}, but a column of the argument must be "
        "all strings, all numbers, all Booleans or all times"
    )


def _count_seconds(time: datetime.time) -> float:
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


def _convert_to_floats(column: pd.Series) -> np.ndarray:
    return np.asarray(column.to_numpy(np.float64, na_value=np.nan))


def _convert_integers(column: pd.Series, name: str, is_label: bool) -> Table:
    values = _convert_to_floats(column)
    large_values = column[np.abs(values) >= MAX_EXACT_INTEGER].tolist()
    if (rounded := next((value for value in large_values if int(float(value)) != value), None)) is not None:
        if is_label:
            return build_text_column(name, *pd.factorize(column))
        emit_notes([f"{name}: integers above 2**53, such as {rounded}, are rounded to float64"])
    return build_column(name, "number", values)


def _convert_to_seconds(times: np.ndarray) -> np.ndarray:
    """Returns Unix seconds. Whole seconds are converted apart, since a count of nanoseconds would be rounded."""
    whole = times.astype("datetime64[s]")
    return np.asarray((whole - np.datetime64(0, "s")) / _SECOND + (times - whole) / _SECOND)


def _convert_times(column: pd.Series, name: str) -> Table:
    try:
        times = pd.DatetimeIndex(column)
    except (TypeError, ValueError) as error:
        raise MolfError(f"the times in column {name!r} must have one time zone: {error}") from error
    if times.tz is None:
        return build_column(name, "time", _convert_to_seconds(times.to_numpy()))
    zone = getattr(times.tz, "key", None) or getattr(times.tz, "zone", None)  # of zoneinfo or pytz
    if zone is None:
        if times.tz.utcoffset(None) is None:
            raise MolfError(f"the time zone of column {name!r} must have an IANA name, got {times.tz}; use tz_convert")
        zone = datetime.datetime.now(times.tz).strftime("%:z")
    return build_column(name, "time", _convert_to_seconds(times.tz_convert(None).to_numpy()), time_zone=zone)


def _convert_polars_column(column: Any, name: str, is_label: bool) -> Table:
    polars, dtype = sys.modules["polars"], column.dtype
    if dtype.is_integer() and max(-(column.min() or 0), column.max() or 0) > MAX_EXACT_INTEGER:
        return convert_column(np.array(column.to_list(), dtype=object), name, is_label=is_label)
    if dtype.is_numeric() or dtype in (polars.Boolean, polars.Null):
        kind = "boolean" if dtype == polars.Boolean else "number"
        return build_column(name, kind, column.cast(polars.Float64).to_numpy())
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        texts = column.cast(polars.String)
        levels = texts.drop_nulls().unique()
        codes = texts.cast(polars.Enum(levels)).to_physical().cast(polars.Float64)
        return build_column(name, "text", codes.to_numpy(), levels=levels.to_list())
    if dtype in (polars.Date, polars.Datetime):
        zone = getattr(dtype, "time_zone", None) or ""
        return build_column(name, "time", _convert_to_seconds(column.to_numpy()), time_zone=zone)
    return convert_column(column.to_numpy(), name, is_label=is_label)


def make_unique_name(name: str, taken_names: Collection[str]) -> str:
    """Returns name, with a number as in y_2 if it is taken."""
    number, unique_name = 1, name
    while unique_name in taken_names:
        number += 1
        unique_name = f"{name}_{number}"
    return unique_name
