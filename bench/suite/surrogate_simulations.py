"""Numerical simulations with no closed form. They were written after the surrogates' methods were fixed."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy import cos, exp, sin, sqrt

from .surrogate_functions import Function

STEP_COUNT = 400


def integrate_states(
    compute_rates: Callable[..., Sequence[np.ndarray]], initial: Sequence[np.ndarray | float], end: np.ndarray | float
) -> np.ndarray:
    """Returns the states at the time end, by the classical Runge-Kutta method. compute_rates takes t and each state."""
    state, step = np.array(np.broadcast_arrays(*initial)), end / STEP_COUNT
    for t in (i * step for i in range(STEP_COUNT)):
        k1 = np.array(compute_rates(t, *state))
        k2 = np.array(compute_rates(t + step / 2, *(state + step / 2 * k1)))
        k3 = np.array(compute_rates(t + step / 2, *(state + step / 2 * k2)))
        k4 = np.array(compute_rates(t + step, *(state + step * k3)))
        state = state + step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state


def compute_projectile_distance(x: np.ndarray) -> np.ndarray:
    """The horizontal distance after 3 s, with quadratic drag in a wind."""
    speed, angle, drag, wind = x

    def compute_rates(_: float, __: np.ndarray, u: np.ndarray, w: np.ndarray) -> list[np.ndarray]:
        friction = drag * np.hypot(u - wind, w)
        return [u, -friction * (u - wind), -9.81 - friction * w]

    return integrate_states(compute_rates, [0.0, speed * cos(angle), speed * sin(angle)], 3)[0]


def compute_duffing_response(x: np.ndarray) -> np.ndarray:
    """The RMS displacement of a forced oscillator with a cubic spring, over 20 time units from rest."""
    damping, cubic, force, frequency = x

    def compute_rates(t: float, y: np.ndarray, v: np.ndarray, _: np.ndarray) -> list[np.ndarray]:
        return [v, force * sin(frequency * t) - damping * v - y - cubic * y**3, y * y]

    return sqrt(integrate_states(compute_rates, [0 * force, 0.0, 0.0], 20)[2] / 20)


def compute_epidemic_size(x: np.ndarray) -> np.ndarray:
    """The fraction that has been infected after 80 days of an SEIR model."""
    contact, incubation, recovery, seed = x

    def compute_rates(_: float, s: np.ndarray, e: np.ndarray, i: np.ndarray) -> list[np.ndarray]:
        return [-contact * s * i, contact * s * i - e / incubation, e / incubation - i / recovery]

    return 1 - integrate_states(compute_rates, [1 - seed, 0.0, seed], 80)[0]


def compute_reactor_yield(x: np.ndarray) -> np.ndarray:
    """The concentration of B in a cooled batch reactor with the exothermic reactions 2A → B and B → C."""
    jacket, duration, concentration, cooling, heating = x

    def compute_rates(_: float, a: np.ndarray, b: np.ndarray, temperature: np.ndarray) -> list[np.ndarray]:
        first, second = 4000 * exp(-2500 / temperature) * a * a, 620000 * exp(-5000 / temperature) * b
        return [-first, first - second, heating * first - cooling * (temperature - jacket)]

    return integrate_states(compute_rates, [concentration, 0.0, jacket], duration)[1]


def compute_fin_heat_flow(x: np.ndarray) -> np.ndarray:
    """The heat flow per metre of width at the base of a fin that convects and radiates, given its tip's temperature."""
    tip, convection, emissivity, length, thickness, conductivity = x

    def compute_rates(_: float, temperature: np.ndarray, flow: np.ndarray) -> list[np.ndarray]:
        loss = convection * (temperature - 300) + emissivity * 5.67e-8 * (temperature**4 - 300**4)
        return [flow / (conductivity * thickness), 2 * loss]

    return integrate_states(compute_rates, [tip, 0.0], length)[1]


def compute_frame_frequency(x: np.ndarray) -> np.ndarray:
    """The second natural frequency of a three-storey shear frame."""
    drifts = np.eye(3) - np.eye(3, k=-1)
    scaled = sqrt(x[:3].T[:, :, None]) * drifts / sqrt(x[3:].T[:, None, :])
    return np.linalg.svd(scaled, compute_uv=False)[:, 1]


SIMULATIONS = [
    Function("duffing", [(0.2, 0.6), (0.05, 0.5), (0.3, 1), (0.6, 1.6)], compute_duffing_response),
    Function("epidemic", [(0.2, 0.6), (2, 6), (4, 9), (0.001, 0.01)], compute_epidemic_size),
    Function("fin", [(330, 500), (5, 40), (0.1, 0.9), (0.03, 0.08), (0.002, 0.005), (100, 250)], compute_fin_heat_flow),
    Function("frame", [(1.0, 4.0)] * 3 + [(1.0, 3.0)] * 3, compute_frame_frequency),
    Function("projectile", [(20, 60), (0.3, 1.2), (0.002, 0.03), (-8, 8)], compute_projectile_distance),
    Function("reactor", [(300, 360), (0.3, 1.5), (0.5, 1.5), (1, 6), (10, 40)], compute_reactor_yield),
]
