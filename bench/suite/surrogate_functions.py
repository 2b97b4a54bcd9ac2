"""Standard test functions of surrogate modelling, as in Surjanovic and Bingham's library and in SMT's problems."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

type Bounds = list[tuple[float, float]]
type Formula = Callable[[np.ndarray], np.ndarray]  # its argument has a row for each input


@dataclass
class Function:
    name: str
    bounds: Bounds
    formula: Formula


FUNCTIONS: list[Function] = []


def register_function(bounds: Bounds) -> Callable[[Formula], Formula]:
    def add_formula(formula: Formula) -> Formula:
        FUNCTIONS.append(Function(formula.__name__.removeprefix("compute_"), bounds, formula))
        return formula

    return add_formula


def is_held_out(function: Function) -> bool:
    """Every third function in alphabetical order is excluded from tuning."""
    return sorted(other.name for other in FUNCTIONS).index(function.name) % 3 == 2


@register_function(
    [(0.05, 0.15), (100, 50000), (63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045)]
)
def compute_borehole(x: np.ndarray) -> np.ndarray:
    rw, r, tu, hu, tl, hl, length, kw = x
    return 2 * pi * tu * (hu - hl) / (log(r / rw) * (1 + 2 * length * tu / (log(r / rw) * rw**2 * kw) + tu / tl))


@register_function([(-5, 10), (0, 15)])
def compute_branin(x: np.ndarray) -> np.ndarray:
    return (x[1] - 5.1 / (4 * pi**2) * x[0] ** 2 + 5 / pi * x[0] - 6) ** 2 + 10 * (1 - 1 / (8 * pi)) * cos(x[0]) + 10


@register_function([(0.01, 0.05), (0.3, 0.65), (0.5, 1)] * 3)
def compute_cantilever(x: np.ndarray) -> np.ndarray:
    """The tip deflection of a beam of three elements, each with a width, a height and a length."""
    width, height, length = x[0::3], x[1::3], x[2::3]
    to_tip = np.cumsum(length[::-1], axis=0)[::-1]
    return 50e3 / (3 * 200e9) * np.sum(12 / (width * height**3) * (to_tip**3 - (to_tip - length) ** 3), axis=0)


@register_function([(0, 1)] * 2)
def compute_currin(x: np.ndarray) -> np.ndarray:
    return (1 - exp(-1 / (2 * x[1]))) * np.polyval([2300, 1900, 2092, 60], x[0]) / np.polyval([100, 500, 4, 20], x[0])


@register_function([(0, 1)] * 8)
def compute_dette_pepelyshev(x: np.ndarray) -> np.ndarray:
    curved = 4 * (x[0] - 2 + 8 * x[1] - 8 * x[1] ** 2) ** 2 + (3 - 4 * x[1]) ** 2
    return curved + 16 * sqrt(x[2] + 1) * (2 * x[2] - 1) ** 2 + np.arange(4, 9) @ log(1 + np.cumsum(x[2:], axis=0)[1:])


@register_function([(0, 1)] * 2)
def compute_franke(x: np.ndarray) -> np.ndarray:
    a, b = 9 * x
    peaks = 0.75 * exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4) + 0.5 * exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    return peaks + 0.75 * exp(-((a + 1) ** 2) / 49 - (b + 1) / 10) - 0.2 * exp(-((a - 4) ** 2) - (b - 7) ** 2)


@register_function([(0, 1)] * 5)
def compute_friedman(x: np.ndarray) -> np.ndarray:
    return 10 * sin(pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


@register_function([(-2, 2)] * 2)
def compute_goldstein_price(x: np.ndarray) -> np.ndarray:
    a, b = x
    first = 1 + (a + b + 1) ** 2 * (19 - 14 * a + 3 * a**2 - 14 * b + 6 * a * b + 3 * b**2)
    return first * (30 + (2 * a - 3 * b) ** 2 * (18 - 32 * a + 12 * a**2 + 48 * b - 36 * a * b + 27 * b**2))


def sum_hartmann_peaks(x: np.ndarray, rates: list[list[float]], centres: list[list[int]]) -> np.ndarray:
    distances = np.array(rates)[:, :, None] * (x - 1e-4 * np.array(centres)[:, :, None]) ** 2
    return -np.array([1, 1.2, 3, 3.2]) @ exp(-distances.sum(axis=1))


@register_function([(0, 1)] * 3)
def compute_hartmann3(x: np.ndarray) -> np.ndarray:
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return sum_hartmann_peaks(x, [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]], centres)


@register_function([(0, 1)] * 6)
def compute_hartmann6(x: np.ndarray) -> np.ndarray:
    return sum_hartmann_peaks(
        x,
        [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]],
        [
            [1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381],
        ],
    )  # fmt: skip


@register_function([(-pi, pi)] * 3)
def compute_ishigami(x: np.ndarray) -> np.ndarray:
    return sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * sin(x[1]) ** 2


@register_function([(50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)])
def compute_otl_circuit(x: np.ndarray) -> np.ndarray:
    rb1, rb2, rf, rc1, rc2, beta = x
    gain = beta * (rc2 + 9)
    return ((12 * rb2 / (rb1 + rb2) + 0.74) * gain + 11.35 * rf + 0.74 * rf * gain / rc1) / (gain + rf)


@register_function([(0, 1)] * 4)
def compute_park(x: np.ndarray) -> np.ndarray:
    a, b, c, d = x
    return a / 2 * (sqrt(1 + (b + c**2) * d / a**2) - 1) + (a + 3 * d) * exp(1 + sin(c))


@register_function([(30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90000, 110000), (290, 296), (340, 360)])
def compute_piston(x: np.ndarray) -> np.ndarray:
    mass, area, v0, k, p0, ta, t0 = x
    force, energy = p0 * area + 19.62 * mass - k * v0 / area, p0 * v0 * ta / t0
    volume = area / (2 * k) * (sqrt(force**2 + 4 * k * energy) - force)
    return 2 * pi * sqrt(mass / (k + area**2 * energy / volume**2))


@register_function([(0, 1)] * 4 + [(0, 2 * pi)] * 4)
def compute_robot_arm(x: np.ndarray) -> np.ndarray:
    return np.abs(np.sum(x[:4] * exp(1j * np.cumsum(x[4:], axis=0)), axis=0))


@register_function([(-2, 2)] * 4)
def compute_rosenbrock(x: np.ndarray) -> np.ndarray:
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2, axis=0)


@register_function([(5, 10), (0.125, 1), (5, 10)])
def compute_welded_beam(x: np.ndarray) -> np.ndarray:
    """The shear stress in the weld."""
    t, h, length = x
    radius, direct = sqrt(0.25 * (length**2 + (h + t) ** 2)), 6000 / (sqrt(2) * h * length)
    torsional = 6000 * (14 + 0.5 * length) * radius / (2 * 0.707 * h * length * (length**2 / 12 + 0.25 * (h + t) ** 2))
    return sqrt(direct**2 + torsional**2 + length * direct * torsional / radius)


@register_function(
    [
        (150, 200),
        (220, 300),
        (6, 10),
        (-10, 10),
        (16, 45),
        (0.5, 1),
        (0.08, 0.18),
        (2.5, 6),
        (1700, 2500),
        (0.025, 0.08),
    ]
)
def compute_wing_weight(x: np.ndarray) -> np.ndarray:
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = x
    cosine = cos(np.radians(sweep))
    planform = area**0.758 * (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return 0.036 * planform * fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49 + area * paint
