import os
import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import QUICK, generate_frame, generate_numbers

from molf import MolfClassifier, MolfRegressor

# MOLF_TEST_EFFORT=1 checks the default estimators, which takes minutes.
EFFORT = float(os.environ.get("MOLF_TEST_EFFORT", "0.01"))


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([MolfRegressor(effort=EFFORT), MolfClassifier(effort=EFFORT)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_in_cross_validation():
    assert cross_val_score(make_pipeline(StandardScaler(), MolfRegressor(**QUICK)), *generate_numbers()).min() > 0.95


def test_grid_search_in_processes_matches_serial_search():
    X, y = generate_numbers()
    searches = [GridSearchCV(MolfRegressor(**QUICK), {"hidden": np.array([0, 4])}, n_jobs=n, cv=2) for n in (1, 2)]
    serial, parallel = (search.fit(X, y) for search in searches)
    assert parallel.best_params_ == {"hidden": 4}
    np.testing.assert_array_equal(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])


def test_pickle_and_clone_reproduce_predictions():
    X, y = generate_frame()
    model = MolfRegressor(**QUICK).fit(X, y)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(X), model.predict(X))
    assert restored.report() == model.report()
