import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import QUICK

import molf
from molf import MolfClassifier, MolfError, MolfRegressor

LAGS = {"temp": 1, "heater": range(1)}


def generate_oven(seed=0):
    """Returns 120 days of temp = temp[-1] / 2 + heater."""
    random = np.random.default_rng(seed)
    heater, temp = random.random(120), np.zeros(120)
    for step in range(1, 120):
        temp[step] = temp[step - 1] / 2 + heater[step] + 1e-4 * random.standard_normal()
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=120), "heater": heater, "temp": temp})


def test_forecast_simulate_and_predict_follow_the_recurrence():
    rows = generate_oven()
    X, y = rows[["day", "heater"]], rows.temp
    model = MolfRegressor(lags=LAGS, effort=0.01).fit(X[:100], y[:100])
    forecast = model.forecast(X[:100], y[:100], future=X[100:], interval=0.9)
    assert list(forecast) == ["temp", "step", "day", "temp_low", "temp_high"]
    np.testing.assert_allclose(forecast.temp, y[100:], atol=0.01)
    np.testing.assert_array_equal(forecast.day, X.day[100:])
    assert forecast.step.tolist() == list(range(1, 21))
    assert ((forecast.temp_low < forecast.temp) & (forecast.temp < forecast.temp_high)).all()
    pd.testing.assert_frame_equal(model.forecast(rows[:100], future=rows[100:], interval=0.9), forecast)
    np.testing.assert_allclose(model.simulate(X, y.where(y.index < 2), warmup=2).temp, y, atol=0.01)
    np.testing.assert_allclose(model.predict(X, y)[1:], y[1:], atol=0.01)
    slopes = dict(zip(model.input_names_, model.predict_slopes(rows)[50], strict=True))
    assert (slopes["temp[-1]"], slopes["heater"]) == pytest.approx((0.5, 1), abs=0.01)
    with pytest.raises(MolfError, match='there is no column "temp"'):
        model.predict(X)


def test_groups_are_separate_series(tmp_path):
    rows = pd.concat([generate_oven(site).assign(site=site) for site in (7, 8)], ignore_index=True)
    rows = pl.DataFrame(rows.to_dict("list"))
    history, future = (rows.filter((pl.col("day") < rows["day"][110]) == is_past) for is_past in (True, False))
    model = MolfRegressor(hidden=0, lags=LAGS, group="site").fit(history.drop("temp"), history["temp"])
    model.save(tmp_path / "model.json")
    for estimator in model, molf.load(tmp_path / "model.json"):
        forecast = estimator.forecast(history, future=future.drop("temp"))
        assert forecast.select("site", "day").equals(future.select("site", "day"))
        assert set(forecast["status"]) == {"ok"}
        np.testing.assert_allclose(forecast["temp"], future["temp"], atol=0.01)


def test_series_without_inputs():
    y = np.sin(np.arange(130) / 3)
    model = MolfRegressor(hidden=0, lags="auto").fit(None, y[:120])
    np.testing.assert_allclose(model.forecast(y=y[:120], steps=10).y, y[120:], atol=0.01)


@pytest.mark.parametrize("plain", [False, True])
def test_training_rows_add_figures_to_the_report(plain):
    rows = generate_oven()
    model = MolfRegressor(**QUICK, plain=plain, lags=LAGS).fit(rows[["heater"]], rows.temp)
    assert model.report(rows).html.count("<svg") > model.report().html.count("<svg")


def test_classifier_forecasts_labels():
    y = np.tile([30, 10, 20], 30)
    assert MolfClassifier(**QUICK, plain=True, lags={"y": [1]}).fit(None, y).forecast(y=y, steps=4).y.tolist() == [
        30,
        10,
        20,
        30,
    ]
