"""scikit-learn estimators that fit small, accurate neural networks to tables.

>>> from molf import MolfRegressor
>>> model = MolfRegressor().fit(X, y)
"""

from ._base import FilePath as _FilePath
from ._base import read_model as _read_model
from ._classifier import MolfClassifier
from ._design import suggest
from ._display import Explanation, Report
from ._errors import InfeasibleError, MolfError, MolfWarning, StatusWarning, WorkerError
from ._regressor import MolfRegressor

__all__ = [
    "Explanation",
    "InfeasibleError",
    "MolfClassifier",
    "MolfError",
    "MolfRegressor",
    "MolfWarning",
    "Report",
    "StatusWarning",
    "WorkerError",
    "load",
    "suggest",
]


def load(path: _FilePath) -> MolfRegressor | MolfClassifier:
    """Reads a model file, from `save` or from `molf fit`, as the estimator of its task."""
    model = _read_model(path)
    return MolfClassifier._from_model(model) if model.classes else MolfRegressor._from_model(model)
