"""The estimator of classes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d

from ._base import MolfEstimator
from ._errors import MolfError
from ._model import Model, normalize_targets
from ._results import NamedColumns, decode_levels, parse_cells
from ._tables import convert_labels, get_column_names
from ._training import get_series_name
from ._worker import Response


def _find_classes(labels: np.ndarray) -> np.ndarray:
    """Returns the sorted distinct labels that are not missing."""
    distinct = pd.unique(labels)
    classes = np.sort(distinct[~pd.isna(distinct)])
    for label in classes.tolist():
        if isinstance(label, float) and not label.is_integer():
            raise MolfError(f"y must hold classes, but it has the continuous value {label}; use MolfRegressor")
        if isinstance(label, str) and not label.strip():
            raise MolfError(f"a class must not be blank, got {label!r}; use None for a missing label")
    return np.asarray(classes, dtype=labels.dtype)


class MolfClassifier(ClassifierMixin, MolfEstimator):
    __doc__ = f"Predicts a class, and the probability of each of classes_. {MolfEstimator.__doc__}"

    _task = "classify"
    _has_target_axis = True
    classes_: np.ndarray
    # The index in classes_ of each of the model's classes. It lacks those whose rows all have weight 0.
    _class_indices: np.ndarray

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Trains on the rows of X and their labels y. After a KeyboardInterrupt it keeps the best model so far.

        A weight of 2 equals a repeated row. The rows of each of groups stay together in every split.
        """
        self._check_targets(y)
        y = normalize_targets(y)
        name = get_series_name(y, "y") if len(y.shape) == 1 else (get_column_names(y) or ["y"])[0]
        labels = np.asarray(y) if len(y.shape) == 1 else column_or_1d(y, warn=True)
        targets = convert_labels(labels, name)
        classes = self.classes_ if self._get_initial_model() else _find_classes(labels)

        def set_targets(model: Model) -> None:
            kind = model.kinds[model.targets[0]]
            keys = [str(label) for label in classes] if kind == "text" else classes
            self._class_indices = pd.Index(keys).get_indexer(parse_cells(model.classes, kind))
            self.classes_ = classes

        return self._fit_dataset(self._build_dataset(X, targets, sample_weight, groups), set_targets)

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        estimator = super()._from_model(model)
        labels = parse_cells(model.classes, model.kinds[model.targets[0]])
        estimator.classes_, estimator._class_indices = np.unique(labels, return_inverse=True)
        return estimator

    def _decode_targets(self, values: np.ndarray) -> np.ndarray:
        return decode_levels(values, self.classes_[self._class_indices])

    def _decode_predictions(self, response: Response) -> NamedColumns:
        model = self._model
        probabilities = response.get_array("values", len(model.classes))
        columns = [(f"prob_{name}", probabilities[:, k]) for k, name in enumerate(model.classes)]
        return [(model.targets[0], self._decode_targets(response.get_array("classes"))), *columns]

    def _align_outputs(self, values: np.ndarray) -> np.ndarray:
        aligned = np.zeros((len(values), len(self.classes_), *values.shape[2:]))
        aligned[:, self._class_indices] = values
        return aligned

    def predict(
        self, X: Any, y: Any = None, groups: Any = None, *, thresholds: Mapping[Any, float] | None = None
    ) -> np.ndarray:
        """Returns each row's most probable class. Only a model with lags reads y and groups, for each row's past.

        With thresholds such as {"fault": 0.2}, a class is predicted where its probability is at least that.
        """
        response = self._predict_rows(X, y, groups, thresholds=self._convert_thresholds(thresholds))
        return self._decode_targets(response.get_array("classes"))

    def predict_proba(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Returns each row's probability of each of classes_."""
        return self._align_outputs(self._predict_rows(X, y, groups).get_array("values", *self._get_output_shape()))

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **options: Any
    ) -> dict[str, Any]:
        """Returns the result of `molf eval --json`, such as the AUC. The option thresholds is as in predict."""
        options["thresholds"] = self._convert_thresholds(options.get("thresholds"))
        return super().evaluate(X, y, sample_weight, groups, **options)

    def _convert_thresholds(self, thresholds: Mapping[Any, float] | None) -> dict[str, float] | None:
        """Replaces labels with the model's spellings of them."""
        if not thresholds:
            return None
        classes = self._get_model().classes
        names = dict(zip(self.classes_[self._class_indices].tolist(), classes, strict=True))
        return {names.get(label, str(label)): threshold for label, threshold in thresholds.items()}

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns the accuracy. With lags, it is that of the one-step predictions."""
        return float(accuracy_score(y, self.predict(X, y), sample_weight=sample_weight))
