import datetime
import runpy
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from support import QUICK, QUICK_FLAGS, generate_frame, generate_numbers, run_command

import molf
from molf import InfeasibleError, MolfClassifier, MolfError, MolfRegressor, MolfWarning, StatusWarning


@pytest.fixture(scope="module")
def wear_model():
    return MolfRegressor(**QUICK).fit(*generate_frame())


def test_parameters_match_command_options(tmp_path):
    X, y = generate_numbers()
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(site=np.arange(200) // 10)
    weights = 1 + np.arange(200) % 3
    frame.assign(y=y, w=weights).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--target y --weight w --group site --ignore c --activation logistic --decay 0.001 --seed 7 --goal 1e-9"
    run_command("fit", tmp_path / "rows.csv", *flags.split(), *QUICK_FLAGS, "-o", tmp_path / "model.json")
    parameters = {"ignore": 2, "activation": "logistic", "decay": np.float64(0.001), "random_state": 7, "goal": 1e-9}
    parameters |= {**QUICK, "time": datetime.timedelta(hours=1), "options": {"memory": 2**30}}
    expected = molf.load(tmp_path / "model.json").predict(frame)
    by_name = MolfRegressor(**parameters, group="site").fit(frame, y, weights)
    by_values = MolfRegressor(**parameters).fit(frame.iloc[:, :3], y, weights, groups=frame.site)
    np.testing.assert_array_equal(by_name.predict(frame), expected)
    np.testing.assert_array_equal(by_values.predict(frame), expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"max_weights": -5}, "must be at least 0, got -5"),
        ({"method": "newton"}, "newton"),
        ({"iterations": 2.5}, 'option "iterations" must have the type int, got 2.5'),
        ({"options": {"layers": 2}}, 'fit has no option "layers"'),
        ({"options": {"task": "classify"}}, "task is set by the arguments of fit"),
        ({"ignore": [3]}, "a column index must be from 0 to 2, got 3"),
        ({"lags": "y=1:3"}, "lags must be 'auto' or a dict"),
        ({"decay": np.nan}, "decay"),
    ],
)
def test_invalid_parameter_leaves_the_estimator_unfitted(parameters, message):
    X, y = generate_numbers()
    model = MolfRegressor(**parameters)
    with pytest.raises(MolfError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_notes_are_warnings_at_the_caller():
    X, y = generate_numbers()
    with pytest.warns(MolfWarning, match="x3: excluded because") as record:
        model = MolfRegressor(**QUICK).fit(np.column_stack([X, np.ones(200)]), y)
    assert record[0].filename == __file__
    with pytest.warns(StatusWarning, match="outside the training range"):
        model.predict([[5, 0, 0, 1]])
    with warnings.catch_warnings(action="error"):
        model.predict([[0, 0, 0, 1]])


def test_many_targets_with_missing_values():
    X, y = generate_numbers()
    Y = pd.DataFrame({"lift": y, "drag": 100 * X[:, 2]})
    model = MolfRegressor(**QUICK).fit(X, Y.mask(np.eye(200, 2, dtype=bool)))
    assert model.target_names_ == ["lift", "drag"]
    assert model.score(X, Y) > 0.95
    low, high = model.predict_interval(X)
    assert ((low <= model.predict(X)) & (model.predict(X) <= high)).all()
    assert model.evaluate(X, Y)["targets"][1]["rmse"] == pytest.approx(
        np.sqrt(((model.predict(X) - Y) ** 2).drag.mean())
    )


@pytest.mark.parametrize("task", ["one target", "two targets", "classes"])
def test_slopes_match_finite_differences(task):
    X, y = generate_numbers()
    if task == "classes":
        model = MolfClassifier(**QUICK, ignore=1).fit(X, np.digitize(y, [0, 1]))
    else:
        model = MolfRegressor(**QUICK, ignore=1).fit(X, y if task == "one target" else np.column_stack([y, X[:, 2]]))
    predict = model.predict_proba if task == "classes" else model.predict
    expected = np.stack([(predict(X / 2 + step) - predict(X / 2 - step)) / 2e-6 for step in 1e-6 * np.eye(3)], axis=-1)
    np.testing.assert_allclose(model.predict_slopes(X / 2), expected, atol=1e-6)


def test_slopes_are_fitted():
    X = np.random.default_rng(0).uniform(-1, 1, (5, 8))  # too few rows to determine 8 coefficients
    coefficients = np.arange(8.0)
    slopes = np.tile(coefficients, (5, 1))
    slopes[0] = np.nan
    model = MolfRegressor(hidden=0).fit(X, X @ coefficients, slopes=slopes)
    np.testing.assert_allclose(model.predict_slopes(X)[0], coefficients, atol=0.1)


def test_explanation_of_a_linear_model():
    X, _ = generate_numbers(2000)
    model = MolfRegressor(hidden=0, ignore="x2").fit(X, X[:, 0] + 2 * X[:, 1])
    explanation = model.explain()
    assert explanation.indices.loc["y"].total.to_dict() == pytest.approx({"x0": 0.2, "x1": 0.8}, abs=0.01)
    assert "<svg" in explanation.html
    assert model.explain(X).data["rows"] > 0
    values, baseline = model.attribute(X[:5], background=X)
    np.testing.assert_allclose(values, (X[:5] - X.mean(axis=0)) * [1, 2, 0], atol=0.1)
    np.testing.assert_allclose(baseline + values.sum(axis=-1), model.predict(X[:5]))


def test_class_thresholds_scores_and_attributions():
    X, y = generate_numbers()
    labels = y + np.random.default_rng(2).normal(0, 0.5, 200) > 0.5
    model = MolfClassifier(**QUICK).fit(X, labels)
    probabilities = model.predict_proba(X)
    predicted = model.predict(X, thresholds={True: 0.2})
    np.testing.assert_array_equal(predicted, probabilities[:, 1] >= 0.2)
    scores = model.evaluate(X, labels, thresholds={True: 0.2})["targets"][0]["classes"]
    assert scores["error_rate"] == pytest.approx(np.mean(predicted != labels))
    assert scores["auc"] == pytest.approx(roc_auc_score(labels, probabilities[:, 1]), abs=1e-3)
    values, baseline = model.attribute(X)
    np.testing.assert_allclose(baseline + values.sum(axis=-1), probabilities, atol=1e-9)


def test_monotone_inputs():
    X, y = generate_numbers(60)
    assert MolfRegressor(hidden=3, increasing=[1]).fit(X, y).predict_slopes(X)[:, 1].min() >= 0


def test_warm_start_continues_from_the_model():
    X, y = generate_numbers()
    model = MolfRegressor(method="lm", hidden=4, plain=True, iterations=2, warm_start=True)
    errors = [model.fit(X, y).summary_["train_mse"] for _ in range(3)]
    assert errors[0] > errors[1] > errors[2]


def test_paths_are_relative_to_the_current_directory(wear_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wear_model.save("model.json")
    wear_model.export("pump.c", name="pump")
    MolfRegressor(**QUICK, options={"checkpoint": "state"}).fit(*generate_numbers())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "pump.c", "pump.h", "state"]
    assert (tmp_path / "pump.c").read_text() == run_command("export", "model.json", "--to", "c", "--name", "pump")


@pytest.mark.parametrize("name", ["pump.m", "pump.xlsx", "pump.fmu", "pump.onnx"])
def test_exports_match_command(wear_model, tmp_path, name):
    (tmp_path / "command").mkdir()
    wear_model.save(tmp_path / "model.json")
    wear_model.export(tmp_path / name)
    run_command("export", tmp_path / "model.json", "-o", tmp_path / "command" / name)
    assert (tmp_path / name).read_bytes() == (tmp_path / "command" / name).read_bytes()


def test_python_export_matches_predict(tmp_path):
    X, y = generate_numbers()
    model = MolfRegressor(**QUICK).fit(X, y)
    model.export(tmp_path / "model.txt", to="python")
    np.testing.assert_allclose(runpy.run_path(tmp_path / "model.txt")["predict"](X)[:, 0], model.predict(X), atol=1e-12)


def test_file_errors(wear_model, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        wear_model.save(tmp_path / "absent" / "model.json")
    with pytest.raises(MolfError, match="names no format"):
        wear_model.export(tmp_path / "model.txt")
    for contents in "", "a,b\n1,2\n":
        (tmp_path / "model.json").write_text(contents)
        with pytest.raises(MolfError, match=r"model\.json: "):
            molf.load(tmp_path / "model.json")
    wear_model.save(tmp_path / "model.json")
    with pytest.raises(MolfError, match="MolfClassifier cannot load a regressor"):
        MolfClassifier.load(tmp_path / "model.json")


def test_report_is_escaped_for_a_notebook(wear_model, tmp_path):
    report = wear_model.report(title='"><script>')
    assert "<svg" in report.html
    assert "<script" not in report.html
    assert report._repr_html_().count("<") == 2  # the tags of the iframe
    report.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == report.html


def test_solve_respects_ranges_and_constraints(wear_model):
    day = datetime.date(2024, 3, 1)
    ranges = {"alloy": ["steel", "iron"], "teeth": range(12, 15), "load": (0.2, None)}
    best = wear_model.solve(maximize="wear", at_most={"load": 0.5}, ranges=ranges, fixed={"day": day, "coated": False})
    assert list(best) == [*wear_model.feature_names_in_, "wear", "wear_low", "wear_high", "status"]
    assert (best.load[0], best.teeth[0], best.coated[0]) == (pytest.approx(0.5, abs=1e-4), 14, False)
    assert best.day[0] == pd.Timestamp(day)
    assert set(best.alloy) <= {"steel", "iron"}
    np.testing.assert_allclose(wear_model.predict(best), best.wear)
    np.testing.assert_allclose(wear_model.predict(wear_model.solve(equal={"wear": 4})), 4, atol=1e-4)
    with pytest.raises(InfeasibleError) as caught:
        wear_model.solve(equal={"wear": 1000})
    assert len(caught.value.nearest) == 1


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+05:30", "UTC"])
def test_solve_returns_times_in_the_training_zone(zone):
    times = pd.date_range("2024-06-01 08:00", periods=50, freq="min", tz=zone)
    model = MolfRegressor(hidden=0).fit(pd.DataFrame({"time": times}), np.arange(50.0))
    assert model.solve(equal={"y": 20}).time[0] == times[20]
    assert model.solve(maximize="y", ranges={"time": (None, times[30])}).time[0] == times[30]


def test_solve_for_a_class():
    X, _ = generate_numbers()
    model = MolfClassifier(**QUICK).fit(X, np.where(X[:, 0] > 0, 7, 3))
    best = model.solve(maximize="prob_7")
    assert best.y[0] == 7
    np.testing.assert_allclose(model.predict_proba(best), best[["prob_3", "prob_7"]])


def test_suggest_matches_command(tmp_path):
    design = molf.suggest(runs=8, ranges={"a": (0, 1.5), "alloy": ["steel", "brass"]}, seed=3)
    expected = run_command("suggest", "--runs", 8, "--range", "a=0:1.5", "--range", "alloy=steel|brass", "--seed", 3)
    assert design.to_csv(index=False).replace(".0,", ",") == expected
    y = ((design.a - 0.6) ** 2).rename("cost").mask(design.index < 2)
    design.assign(cost=["failed", "", *y[2:]]).to_csv(tmp_path / "runs.csv", index=False)
    runs = molf.suggest(design, y, runs=2, minimize="cost", failed=design.index == 0)
    expected = run_command("suggest", tmp_path / "runs.csv", "--runs", 2, "--minimize", "cost")
    assert runs.to_csv(index=False).replace(".0,", ",") == expected
