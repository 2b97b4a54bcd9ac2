"""A fitted model, and the conversion of the rows that it is applied to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ._errors import MolfError, MolfWarning, StatusWarning, emit_notes
from ._tables import (
    Table,
    convert_column,
    convert_labels,
    convert_matrix,
    get_column_names,
    is_polars,
    join_tables,
    normalize_matrix,
    normalize_sequence,
)
from ._worker import ModelFile, Request, Response, run_request


def get_thread_count(threads: int | None) -> int | None:
    """Defaults to $OMP_NUM_THREADS, which joblib sets in its processes so that they share the cores."""
    limit = os.environ.get("OMP_NUM_THREADS", "") if threads is None else ""
    return int(limit) if limit.isdecimal() else threads


def generate_feature_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def normalize_targets(y: Any) -> Any:
    """Returns a series or a frame unchanged, and anything else as an array."""
    if isinstance(y, pd.Series | pd.DataFrame) or is_polars(y):
        return y
    y = np.asarray(normalize_sequence(y))
    if y.ndim not in (1, 2):
        raise MolfError(f"y must have 1 or 2 dimensions, got the shape {y.shape}")
    return y


@dataclass
class Model:
    """A model file and its columns. The fields up to time_column are those of Go's worker.modelDescription."""

    inputs: list[str]
    sources: list[str]
    targets: list[str]
    classes: list[str]
    kinds: dict[str, str]
    is_lagged: bool
    group: str
    time_column: str
    file: ModelFile
    feature_names: list[str]  # of the columns of X, in order
    has_feature_names: bool  # false if they were generated

    def run_operation(self, operation: str, tables: Sequence[Table] = (), /, **options: Any) -> Response:
        response = run_request(Request(operation, options, self.file, tables))
        emit_notes(response.notes, StatusWarning if operation == "predict" else MolfWarning)
        return response

    def convert_rows(
        self, estimator_name: str, X: Any, y: Any = None, groups: Any = None, *, reads_targets: bool = False
    ) -> Table:
        """Returns the columns that the model reads. The targets and the group may also be columns of X."""
        tables = []
        if y is not None:
            y = normalize_targets(y)
            target_count = 1 if len(y.shape) == 1 else y.shape[1]
            if target_count != len(self.targets):
                raise MolfError(f"y must have {len(self.targets)} columns, as in training, got {target_count}")
            if self.classes:
                tables.append(convert_labels(np.asarray(y).ravel(), self.targets[0]))
            elif len(y.shape) == 1:
                tables.append(convert_column(y, self.targets[0]))
            else:
                tables.append(convert_matrix(y, self.targets))
        if groups is not None and self.group:
            tables.append(convert_column(groups, self.group, is_label=True))
        if X is not None:
            matrix = normalize_matrix(X)
            names = self._match_columns(matrix, estimator_name)
            given_names = {name for table in tables for name in table.names}
            selection = {*self.sources, *filter(None, [self.group, self.time_column])}
            selection = selection.union(self.targets if reads_targets else ()) - given_names
            if not selection.issubset(names):  # molf matches other spellings, or else lists the columns in its error
                selection = set(names) - given_names
            tables.insert(0, convert_matrix(matrix, names, selection, self.group))
        return tables[0] if len(tables) == 1 else join_tables(tables)

    def _match_columns(self, matrix: Any, estimator_name: str) -> list[str]:
        """Returns the name of each column: its own in a frame, and that of its index in an array."""
        names = get_column_names(matrix)
        if names is not None and (self.has_feature_names or set(names).issuperset(self.feature_names)):
            return names
        if matrix.shape[1] != len(self.feature_names):
            raise MolfError(
                f"X has {matrix.shape[1]} features, but {estimator_name} is expecting "
                f"{len(self.feature_names)} features as input: {', '.join(self.feature_names[:30])}"
            )
        if self.has_feature_names:
            emit_notes(["X has no column names, so its columns are taken in the order of feature_names_in_"])
        elif names is not None:
            emit_notes(["the model was fitted without column names, so the columns of X are taken in order"])
        return self.feature_names
