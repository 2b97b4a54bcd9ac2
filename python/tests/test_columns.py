import datetime
import decimal
import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import QUICK, QUICK_FLAGS, generate_frame, generate_numbers, run_command

import molf
from molf import MolfClassifier, MolfError, MolfRegressor, MolfWarning

DAYS = [datetime.date(2024, 1, 1), None, datetime.date(2024, 1, 3)]
TIMES = [
    datetime.datetime.fromisoformat(text) if text else None for text in ("2024-01-01 00:00:00.25", "", "2024-01-03")
]
NEW_YEAR = 1_704_067_200
DURATIONS = [datetime.timedelta(seconds=1.5), None, datetime.timedelta(hours=1)]
CLOCKS = [datetime.time(0, 0, 1, 500_000), None, datetime.time(1)]
DECIMALS = [decimal.Decimal("0.1"), None, decimal.Decimal(3)]
TEXTS = ["007", None, "NA"]


def describe_column(values):
    """Fits three repeated values, and returns molf's description of their column."""
    rows = [0, 1, 2] * 10
    X = pl.DataFrame({"c": values[rows]}) if isinstance(values, pl.Series) else pd.DataFrame({"c": values}).iloc[rows]
    model = MolfRegressor(hidden=0, plain=True).fit(X, np.array(rows, dtype=float))
    assert model.predict_status(X)[:3].tolist() == ["ok", "filled", "ok"]
    return model.summary_["columns"][0]


@pytest.mark.parametrize(
    ("values", "kind", "low", "high"),
    [
        (pd.Series([0.1 + 0.2, np.nan, 1e300]), "number", 0.1 + 0.2, 1e300),
        (pd.Series([0.1, np.nan, 1], dtype="float32"), "number", float(np.float32(0.1)), 1),
        (pd.Series([-3, None, 2**53], dtype="Int64"), "number", -3, 2**53),
        (pd.Series([1, None, 2.5], dtype=object), "number", 1, 2.5),
        (pd.Series(DECIMALS), "number", 0.1, 3),
        (pd.Series(DURATIONS), "number", 1.5, 3600),
        (pd.Series([False, None, True]), "boolean", 0, 1),
        (pd.Series([False, None, True], dtype="boolean"), "boolean", 0, 1),
        (pd.Series(DAYS), "time", NEW_YEAR, NEW_YEAR + 2 * 86400),
        (pd.Series(DAYS, dtype="period[D]"), "time", NEW_YEAR, NEW_YEAR + 2 * 86400),
        (pd.Series(TIMES, dtype="datetime64[ns]"), "time", NEW_YEAR + 0.25, NEW_YEAR + 2 * 86400),
        (pd.Series(TIMES).dt.tz_localize("Asia/Tokyo"), "time", NEW_YEAR - 32399.75, NEW_YEAR + 39 * 3600),
        (pd.Series(TIMES).dt.tz_localize("+09:00"), "time", NEW_YEAR - 32399.75, NEW_YEAR + 39 * 3600),
        (pd.Series(CLOCKS), "time", 1.5, 3600),
        (pl.Series([0.1 + 0.2, None, 1e300]), "number", 0.1 + 0.2, 1e300),
        (pl.Series([-3, None, 2**60]), "number", -3, 2**60),
        (pl.Series(DECIMALS), "number", 0.1, 3),
        (pl.Series(DURATIONS), "number", 1.5, 3600),
        (pl.Series([False, None, True]), "boolean", 0, 1),
        (pl.Series(DAYS), "time", NEW_YEAR, NEW_YEAR + 2 * 86400),
        (pl.Series(TIMES).dt.replace_time_zone("Asia/Tokyo"), "time", NEW_YEAR - 32399.75, NEW_YEAR + 39 * 3600),
        (pl.Series(CLOCKS), "time", 1.5, 3600),
    ],
)
def test_values_pass_exactly(values, kind, low, high):
    column = describe_column(values)
    assert (column["kind"], float(column["min"]), float(column["max"])) == (kind, low, high)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (pd.Series(TEXTS), ["007", "NA"]),
        (pd.Series(["2024-01-01", "", "1,5\n温"], dtype=object), ["1,5\n温", "2024-01-01"]),
        (pd.Series(["1", None, "1.0"], dtype="string"), ["1", "1.0"]),
        (pd.Categorical([10, None, 2], categories=[2, 5, 10]), ["10", "2"]),
        (pl.Series(TEXTS), ["007", "NA"]),
        (pl.Series(TEXTS, dtype=pl.Categorical), ["007", "NA"]),
        (pl.Series(TEXTS, dtype=pl.Enum(["NA", "unused", "007"])), ["007", "NA"]),
    ],
)
def test_text_is_never_parsed(values, levels):
    column = describe_column(values)
    assert (column["kind"], sorted(column["levels"])) == ("text", levels)


def test_model_file_and_predictions_match_command(tmp_path):
    X, y = generate_frame()
    X.assign(wear=y).to_csv(tmp_path / "rows.csv", index=False)
    run_command("fit", tmp_path / "rows.csv", "--target", "wear", "-o", tmp_path / "command.json", *QUICK_FLAGS)
    model = MolfRegressor(**QUICK).fit(X, y)
    model.save(tmp_path / "python.json")
    for name in "command.json", "python.json":
        output = run_command("predict", tmp_path / name, tmp_path / "rows.csv", "--interval", 0.8)
        expected = pd.read_csv(io.StringIO(output), float_precision="round_trip")
        for estimator in model, molf.load(tmp_path / name):
            np.testing.assert_array_equal(estimator.predict(X), expected.wear)
            np.testing.assert_array_equal(estimator.predict_interval(X, 0.8), [expected.wear_low, expected.wear_high])
            np.testing.assert_array_equal(estimator.predict_status(X), expected.status)


def test_containers_give_the_same_model():
    X, y = generate_frame()
    X.columns = [f"x{j}" for j in range(5)]
    objects = X.astype(object).where(X.notna(), None)
    frame = pl.DataFrame(objects.to_dict("list"))
    expected = MolfRegressor(**QUICK).fit(X, y).predict(X)
    for rows, targets in (
        (frame, pl.Series(y.to_numpy())),
        (objects.to_numpy(), y),
        (objects.values.tolist(), list(y)),
    ):
        np.testing.assert_array_equal(MolfRegressor(**QUICK).fit(rows, targets).predict(rows), expected)


def test_memory_layout_does_not_change_predictions():
    X, y = generate_numbers(70_000)
    X[::7, 1] = np.nan
    model = MolfRegressor(**QUICK, threads=2).fit(X[:200], y[:200])
    expected = np.concatenate([model.predict(part) for part in np.array_split(X, 10)])
    masked = np.ma.array(np.nan_to_num(X), mask=np.isnan(X))
    for rows in (X, np.asfortranarray(X), X.astype(">f8"), X.repeat(2, 0)[::2], masked, pd.DataFrame(X)):
        np.testing.assert_array_equal(model.predict(rows), expected)


def test_frames_match_by_name():
    X, y = generate_frame()
    X = X.rename(columns={"load": ""})
    model = MolfRegressor(**QUICK).fit(X, y)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1].assign(extra=object())), model.predict(X))
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(MolfError, match='there is no column "teeth"'):
        model.predict(X.drop(columns="teeth"))
    with pytest.raises(MolfError, match='column "teeth": the model expects a number here, not text'):
        model.predict(X.astype({"teeth": str}))
    with pytest.warns(MolfWarning, match="X has no column names"):
        model.predict(X[1:2].to_numpy())


def test_row_of_missing_values_is_imputed():
    X, y = generate_frame()
    model = MolfRegressor(**QUICK).fit(X, y)
    values = {name: [None] for name in X}
    assert model.predict_status(pd.DataFrame(values)).tolist() == ["filled"]
    assert model.predict(pd.DataFrame(values)) == model.predict(pl.DataFrame(values))


def test_times_are_converted_to_the_training_zone():
    times = pd.date_range("2024-03-20", periods=500, freq="h", tz="Europe/Berlin")
    X = pd.DataFrame({"time": times})
    model = MolfRegressor(hidden=0).fit(X, np.sin(times.hour * np.pi / 12))
    assert model.score(X, np.sin(times.hour * np.pi / 12)) > 0.999  # across the start of daylight saving time
    np.testing.assert_array_equal(model.predict(X.assign(time=times.tz_convert("UTC"))), model.predict(X))


@pytest.mark.parametrize("classes", [["b", "NA", "007"], [10, -1, 2], [2.0, 1.0], [True, False], [2**62, 2**62 + 1]])
@pytest.mark.parametrize("container", [np.array, pd.Series, pd.Categorical, pl.Series])
def test_labels_keep_their_type(classes, container, tmp_path):
    X = np.linspace(0, 1, 60)[:, None]
    labels = np.repeat(classes, 60 // len(classes))
    model = MolfClassifier(**QUICK).fit(X, container(labels.tolist()))
    assert model.classes_.tolist() == sorted(classes)
    np.testing.assert_array_equal(model.predict(X[5::10]), labels[5::10])
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], model.predict(X))
    model.save(tmp_path / "model.json")
    loaded = MolfClassifier.load(tmp_path / "model.json")
    assert loaded.classes_.tolist() == ([str(label) for label in classes] if 2**62 in classes else sorted(classes))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "classes",
    [
        pd.date_range("2024-01-01", periods=2, freq="ms", tz="Asia/Tokyo"),
        np.array(["2024-01-01", "2024-01-02"], "datetime64[D]"),
        pd.cut([0, 1], 2),
        np.array([b"a", b"b"]),
    ],
)
def test_any_sortable_objects_are_labels(classes):
    X = np.linspace(0, 1, 60)[:, None]
    labels = classes[np.repeat([1, 0], 30)]
    model = MolfClassifier(**QUICK).fit(X, labels)
    np.testing.assert_array_equal(model.predict(X[5::10]), np.asarray(labels[5::10]))
    assert model.evaluate(X[5::10], labels[5::10])["targets"][0]["classes"]["error_rate"] == 0


def test_rows_without_label_or_weight_are_skipped():
    X = np.linspace(0, 1, 80)[:, None]
    y = np.repeat(np.array(["b", "a", None, "c"]), 20)
    model = MolfClassifier(**QUICK).fit(X, y, sample_weight=y != "a")
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.summary_["rows"] <= 40
    assert model.predict(X[[0, -1]]).tolist() == ["b", "c"]
    assert not model.predict_proba(X)[:, 0].any()


def test_column_names_do_not_collide(tmp_path):
    X, y = generate_numbers()
    frame = pd.DataFrame(X, columns=["y", "sample_weight", "group"])
    model = MolfRegressor(**QUICK).fit(frame, y, sample_weight=2, groups=np.arange(200) // 5)
    roles = {column["name"]: column["role"] for column in model.summary_["columns"]}
    assert roles == dict.fromkeys(frame, "input") | {"y_2": "target", "sample_weight_2": "weight", "group_2": "group"}
    model.save(tmp_path / "model.json")
    assert json.loads(run_command("inspect", tmp_path / "model.json", "--json"))["inputs"] == list(frame)


def test_rounded_integers_are_reported():
    X = np.arange(40)[:, None] * 10**9 + 2**60 + 1
    with pytest.warns(MolfWarning, match=r"x0: integers above 2\*\*53"):
        MolfRegressor(hidden=0).fit(X, np.arange(40.0))


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        ([[1.0], [np.inf], [2.0]], [1, 2, 3], MolfError, r'row 2, column "x0": \+Inf is not a finite number'),
        ([[1.5], ["n/a"], [2.0]], [1, 2, 3], TypeError, "column 'x0' holds float, str"),
        ([[1], [2], [3]], [1, 2], MolfError, "column 'y' has 2 rows, but column 'x0' has 3"),
        ([[1], [2], [3]], ["a", "b", "a"], MolfError, "y"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), [1, 2], MolfError, 'both named "a"'),
        (pl.DataFrame({"a": [[1], [2, 3]]}), [1, 2], TypeError, "column 'a' holds"),
        (pl.DataFrame({"a": [[1, 2], [2, 3]]}, {"a": pl.Array(pl.Int8, 2)}), [1, 2], MolfError, "a must have 1 dim"),
    ],
)
def test_invalid_data_is_an_error(X, y, error, message):
    with pytest.raises(error, match=message):
        MolfRegressor().fit(X, y)
