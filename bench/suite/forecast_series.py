"""The public and the generated series of the section forecasts."""

import importlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

GENERATED_COUNT = 1000


@dataclass(frozen=True)
class Frequency:
    name: str
    pandas_name: str
    season: int
    horizon: int
    generated_lengths: tuple[int, int] = (0, 0)


# The horizons are those of the M4 competition.
YEARLY = Frequency("yearly", "YS", 1, 6, (20, 60))
QUARTERLY = Frequency("quarterly", "QS", 4, 8, (32, 100))
MONTHLY = Frequency("monthly", "MS", 12, 18, (60, 180))
DAILY = Frequency("daily", "D", 7, 14, (90, 300))


@dataclass
class Series:
    name: str
    frequency: Frequency
    values: np.ndarray
    is_seasonal: bool
    origin_count: int
    is_held_out: bool = False

    def list_origins(self) -> list[int]:
        """Returns the lengths of the histories: one horizon apart, and at least two thirds of the series."""
        horizon, length = self.frequency.horizon, len(self.values)
        earlier = [length - k * horizon for k in range(2, self.origin_count + 1)]
        return [length - horizon] + [origin for origin in earlier if 3 * origin >= 2 * length]


def list_public_series(data_directory: Path) -> list[Series]:
    def read_values(name: str) -> pd.Series:
        return pd.read_csv(data_directory / "dynamics" / f"{name}.csv").iloc[:, 1]

    def load_table(name: str) -> pd.DataFrame:
        return importlib.import_module(f"statsmodels.datasets.{name}").load().data

    macro, danish, german = load_table("macrodata"), load_table("danish_data"), load_table("interest_inflation")
    listing = [
        ("airline", MONTHLY, read_values("airline"), True),
        ("shampoo", Frequency("monthly", "MS", 12, 6), read_values("shampoo"), False),
        ("min_temperature", DAILY, read_values("min_temperature"), False),
        ("co2", MONTHLY, load_table("co2").co2.resample("MS").mean().interpolate(), True),
        ("elec_equip", MONTHLY, load_table("elec_equip").iloc[:, 0], True),
        ("elnino", MONTHLY, load_table("elnino").iloc[:, 1:].stack(), True),
        ("nile", YEARLY, load_table("nile").volume, False),
        ("sunspots", YEARLY, load_table("sunspots").SUNACTIVITY, False),
        ("german_inflation", QUARTERLY, german.Dp, True),
        ("german_interest", QUARTERLY, german.R, False),
        *((f"us_{name}", QUARTERLY, macro[name], False) for name in macro.columns[2:]),
        *((f"danish_{name}", QUARTERLY, danish[name], False) for name in danish.columns),
    ]
    # AutoARIMA takes minutes on a long series, which therefore has one origin.
    return [
        Series(name, frequency, values.to_numpy(float), is_seasonal, 4 if len(values) < 1000 else 1, index % 3 == 2)
        for index, (name, frequency, values, is_seasonal) in enumerate(sorted(listing, key=lambda entry: entry[0]))
    ]


def generate_structural(random: np.random.Generator, length: int, season: int) -> np.ndarray:
    """Returns a random-walk level, a damped slope, a drifting season and autoregressive noise."""
    slope = lfilter([1], [1, -random.uniform(0.8, 1)], random.normal(0, random.choice([0, 0.03, 0.1]), length))
    slope += random.choice([0, 1]) * random.normal(0, 0.25)
    values = np.cumsum(slope + random.normal(0, random.choice([0.05, 0.3, 0.8]), length))
    values += lfilter([1], [1, -random.uniform(-0.2, 0.7)], random.normal(0, 1, length))
    drift = random.choice([0, 0.05, 0.2])
    for harmonic in range(1, season // 2 + 1):
        amplitudes = (
            random.normal(0, 3 / harmonic, (2, 1)) + np.cumsum(random.normal(0, drift, (2, length)), 1) / harmonic
        )
        angles = 2 * np.pi * harmonic * np.arange(length) / season
        values += amplitudes[0] * np.cos(angles) + amplitudes[1] * np.sin(angles)
    return values


def generate_arima(random: np.random.Generator, length: int, season: int) -> np.ndarray:
    """Returns an ARIMA(2, d, 1)(0, 1, 1) process, or an ARIMA(2, d, 1) if season is 1."""
    first, second = random.uniform(-0.3, 0.9), random.uniform(-0.5, 0.3)  # partial autocorrelations
    noise = random.normal(0, 1, length)
    values = lfilter([1, random.uniform(-0.8, 0.4)], [1, -first * (1 - second), -second], noise)
    if season > 1:
        padding = [0] * (season - 1)
        values = lfilter([1, *padding, -random.uniform(0.4, 0.9)], [1, *padding, -1], values)
    if random.random() < 0.6:
        values = 0.7 * np.cumsum(values + random.choice([0, 1]) * random.normal(0, 0.3))
    return values + np.resize(random.normal(0, 3, season), length)


def generate_series(index: int) -> Series:
    random = np.random.default_rng([2027, index])
    frequency = [YEARLY, QUARTERLY, MONTHLY, YEARLY, QUARTERLY, MONTHLY, DAILY][index % 7]
    length = int(random.integers(*frequency.generated_lengths)) + frequency.horizon
    season = frequency.season if random.random() < 0.75 else 1
    values = (generate_arima if random.random() < 0.35 else generate_structural)(random, length, season)
    if random.random() < 0.15:  # a level shift
        values[random.integers(length) :] += random.normal(0, 5)
    if random.random() < 0.15:  # outliers
        values += (random.random(length) < 0.03) * random.normal(0, 6, length)
    spread = max(float(np.ptp(values)), 10)
    if random.random() < 0.4:  # multiplicative
        values = np.exp(values * random.uniform(0.4, 2) / spread)
    else:
        values += random.uniform(0.2, 3) * spread - values.min()
    return Series(f"generated_{index}", frequency, values * 10 ** random.uniform(0, 4), season > 1, 1, index % 2 == 1)
