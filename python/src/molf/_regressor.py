"""The estimator of numeric targets."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags

from ._base import MolfEstimator
from ._errors import MolfError
from ._model import Model, normalize_targets
from ._training import convert_targets


class MolfRegressor(RegressorMixin, MolfEstimator):
    __doc__ = f"Predicts one or many numeric targets. {MolfEstimator.__doc__}"

    _task = "regress"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, slopes: Any = None) -> Self:
        """Trains on the rows of X and y. After a KeyboardInterrupt it keeps the best model so far.

        A weight of 2 equals a repeated row. The rows of each of groups stay together in every split.
        slopes holds derivatives to fit, with the shape of predict_slopes and NaN where one is unknown.
        """
        self._check_targets(y)
        y = normalize_targets(y)
        dataset = self._build_dataset(X, convert_targets(y), sample_weight, groups)
        if slopes is not None:
            dataset.add_slopes(slopes)

        def set_targets(_: Model) -> None:
            self._has_target_axis = len(y.shape) == 2

        return self._fit_dataset(dataset, set_targets)

    def predict(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Returns each row's targets. Only a model with lags reads y and groups, for the past of each row."""
        return self._predict_rows(X, y, groups).get_array("values", *self._get_output_shape())

    def predict_interval(
        self, X: Any, level: float = 0.9, y: Any = None, groups: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns the lower and the upper bounds that cover the fraction level of rows, each shaped like predict."""
        if not 0 < level < 1:  # 0 would request no interval
            raise MolfError(f"level must be between 0 and 1, such as 0.9, got {level}")
        response, shape = self._predict_rows(X, y, groups, interval=level), self._get_output_shape()
        return response.get_array("low", *shape), response.get_array("high", *shape)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Returns R². With lags, it is that of the one-step predictions."""
        return float(r2_score(y, self.predict(X, y), sample_weight=sample_weight))
