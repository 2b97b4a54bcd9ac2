"""The peers that the accuracy benchmark runs."""

import json
import time
import warnings

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from .datasets import Dataset, compute_rmse, compute_root_brier_score
from .process import THREAD_COUNTS

warnings.simplefilter("ignore", ConvergenceWarning)


def time_sklearn_deep(dataset: Dataset) -> float:
    """Returns the wall seconds of one fit of sklearn_deep, on its faster thread count."""
    arrays = dataset.arrays
    y = arrays.y.ravel() if dataset.target_count == 1 else arrays.y

    def time_fit(max_epochs: int, row_count: int, thread_count: int) -> float:
        model = (MLPClassifier if dataset.is_classification else MLPRegressor)(
            hidden_layer_sizes=(128, 128),
            early_stopping=row_count == len(y),
            n_iter_no_change=20,
            max_iter=max_epochs,
            random_state=0,
        )
        with threadpool_limits(thread_count):
            start = time.perf_counter()
            model.fit(arrays.x[:row_count], y[:row_count])
            return time.perf_counter() - start

    sample_size = min(1000, len(y) - 1)
    thread_count = min(THREAD_COUNTS, key=lambda count: min(time_fit(5, sample_size, count) for _ in range(2)))
    return time_fit(500, len(y), thread_count)


def measure_catboost(dataset: Dataset, reuses_result: bool) -> tuple[float, float]:
    """Returns the result of run_catboost, and caches it."""
    cache_path = dataset.cache_directory / "catboost.json"
    if not (reuses_result and cache_path.exists()):
        cache_path.write_text(json.dumps(run_catboost(dataset)))
    error, seconds = json.loads(cache_path.read_text())
    return error, seconds


def run_catboost(dataset: Dataset) -> tuple[float, float]:
    """Returns the test RMSE or root Brier score of default CatBoost, and the CPU seconds of its fit on one thread."""
    (target,) = dataset.targets
    train = pd.read_csv(dataset.train_path, dtype={target: str if dataset.is_classification else float})
    labels = train.pop(target)
    categorical_columns = list(train.select_dtypes(exclude="number").columns)
    train, test = (
        pd.read_csv(path, usecols=train.columns, dtype=dict.fromkeys(categorical_columns, str)).fillna(
            dict.fromkeys(categorical_columns, "missing")  # CatBoost rejects NaN as a category
        )
        for path in (dataset.train_path, dataset.test_path)
    )
    model = (CatBoostClassifier if dataset.is_classification else CatBoostRegressor)(
        cat_features=categorical_columns, thread_count=1, verbose=False, allow_writing_files=False
    )
    start = time.process_time()
    model.fit(train, labels)
    cpu_seconds = time.process_time() - start
    if dataset.is_classification:
        probabilities = pd.DataFrame(model.predict_proba(test), columns=model.classes_)
        return compute_root_brier_score(dataset.test_targets, probabilities), cpu_seconds
    return float(compute_rmse(dataset.test_targets, model.predict(test))[0]), cpu_seconds
