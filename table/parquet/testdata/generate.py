"""Writes the fixtures with pandas and pyarrow."""

import pandas as pd

frame = pd.DataFrame(
    {
        "seconds": pd.to_timedelta([90, -5], unit="s").as_unit("s"),
        "millis": pd.to_timedelta([1500, 0], unit="ms").as_unit("ms"),
        "nanos": pd.to_timedelta([2, 3], unit="h").as_unit("ns"),
        "half": pd.array([1.5, -0.25], dtype="float16"),
        "noon": pd.to_datetime(["2024-03-30 12:00", "2024-03-31 12:00"]).tz_localize(
            "Europe/Berlin"
        ),
        "region": ["NA", "Europe"],
        "code": ["007", "7"],
        "450": [0.5, 0.25],
    },
    index=pd.RangeIndex(100, 0, -50, name="rpm"),
)
frame.to_parquet("types.parquet")
pd.DataFrame(
    {"y": [1, 2]}, index=pd.to_datetime(["2024-01-01", "2024-01-03"])
).to_parquet("time_index.parquet")
