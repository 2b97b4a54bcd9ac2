"""Generated plants for the section systems. Each returns its input and its noise-free output."""

from collections.abc import Callable

import numpy as np
from scipy import signal

Signals = tuple[np.ndarray, np.ndarray]


def generate_noise(random: np.random.Generator, length: int, bandwidth: float) -> np.ndarray:
    """Returns Gaussian noise of unit variance, up to a fraction of the Nyquist frequency."""
    values = signal.sosfilt(signal.butter(6, bandwidth, output="sos"), random.normal(size=length))
    return values / values.std()


def generate_steps(random: np.random.Generator, length: int, mean_duration: int) -> np.ndarray:
    """Returns levels from -1 to 1 that last for random durations."""
    return random.uniform(-1, 1, length)[np.cumsum(random.random(length) < 1 / mean_duration) % length]


def simulate_wiener_hammerstein(random: np.random.Generator, length: int) -> Signals:
    """A diode-like saturation between two third-order filters, of which the second has a transmission zero."""
    u = generate_noise(random, length, 0.39)
    v = signal.lfilter(*signal.cheby1(3, 0.5, 0.172), u)
    return u, signal.lfilter(*signal.cheby2(3, 40, 0.195), v - 0.75 * np.logaddexp(0, 10 * (v - 0.4)) / 10)


def simulate_rectified_drive(random: np.random.Generator, length: int) -> Signals:
    """A resonant third-order drive whose sensor does not measure the sign of the speed."""
    u = generate_steps(random, length, 6) + 0.3
    return u, np.abs(signal.lfilter([0, 0.05, 0.05], np.polymul([1, -0.75], [1, -1.5, 0.82]), u))


def simulate_heater(random: np.random.Generator, length: int) -> Signals:
    """Two thermal masses with a dead time, a quadratic power and a radiative loss."""
    u, y, core = generate_steps(random, length, 60) + 1, np.zeros(length), 0.0
    for t in range(6, length - 1):
        core += 0.02 * (u[t - 6] ** 2 - 2 * (core - y[t]))
        y[t + 1] = y[t] + 0.005 * (2 * (core - y[t]) - y[t] - 0.3 * y[t] ** 4)
    return u, y


def simulate_friction_stage(random: np.random.Generator, length: int) -> Signals:
    """The position of a mass with viscous and Coulomb friction, under proportional-derivative control."""
    reference, excitation = 3 * generate_noise(random, length, 0.002), 0.3 * generate_steps(random, length, 40)
    u, y, speed = np.zeros(length), np.zeros(length), 0.0
    for t in range(length - 1):
        u[t] = 2 * (reference[t] - y[t]) - 0.5 * speed + excitation[t]
        speed += 0.02 * (u[t] - 0.5 * speed - 0.3 * np.tanh(30 * speed))
        y[t + 1] = y[t] + 0.01 * speed
    return u, y


def simulate_pendulum(random: np.random.Generator, length: int) -> Signals:
    """The angle of a damped pendulum with a saturating torque."""
    u, y, speed = generate_noise(random, length, 0.15), np.zeros(length), 0.0
    for t in range(length - 1):
        speed += 0.2 * (0.5 * np.tanh(u[t]) - np.sin(y[t]) - 0.3 * speed - 0.2 * speed * abs(speed))
        y[t + 1] = y[t] + 0.2 * speed
    return u, y


# By name: the plant, its training rows, and the measurement noise relative to the output's standard deviation.
PLANTS: dict[str, tuple[Callable[[np.random.Generator, int], Signals], int, float]] = {
    "wiener_hammerstein": (simulate_wiener_hammerstein, 100_000, 1e-3),
    "rectified_drive": (simulate_rectified_drive, 400, 0.05),
    "heater": (simulate_heater, 3000, 0.02),
    "friction_stage": (simulate_friction_stage, 10_000, 1e-4),
    "pendulum": (simulate_pendulum, 2000, 0.03),
}
