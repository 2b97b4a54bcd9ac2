"""One Adapt-MOLF iteration in NumPy, to time molf's against.

It makes the choices that molf makes: curvature in float32 and from the rows,
symmetric products by SYRK, and one Cholesky solve for each stage. It also keeps
the hidden units' outputs from one iteration to the next, which molf cannot,
because its memory must not grow with the rows. Matrices have a row for each
feature and a column for each data row.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import blas


@dataclass
class State:
    w: np.ndarray
    v: np.ndarray
    basis: np.ndarray  # [1, x, tanh(w·[1, x])]
    residuals: np.ndarray

    @property
    def mse(self) -> float:
        return float(np.vdot(self.residuals, self.residuals)) / self.residuals.shape[1]


def solve_damped(upper: np.ndarray, rhs: np.ndarray, damping: float) -> np.ndarray:
    np.fill_diagonal(upper, upper.diagonal() + damping * upper.diagonal().mean())
    return linalg.cho_solve(linalg.cho_factor(upper, overwrite_a=True, check_finite=False), rhs, check_finite=False)


def optimize_output_weights(x: np.ndarray, targets: np.ndarray, w: np.ndarray) -> State:
    basis = np.empty((len(x) + len(w), x.shape[1]))
    basis[: len(x)] = x
    np.tanh(np.matmul(w, x, out=basis[len(x) :]), out=basis[len(x) :])
    v = solve_damped(blas.dsyrk(1, basis.T, trans=1), basis @ targets.T, 1e-12).T
    return State(w, v, basis, targets - v @ basis)


def run_iteration(x: np.ndarray, targets: np.ndarray, state: State, group_count: int, damping: float) -> State:
    (unit_count, fan_in), v = state.w.shape, state.v[:, len(x) :]
    slopes = 1 - state.basis[fan_in:] ** 2
    gradient = (slopes * (v.T @ state.residuals)) @ x.T

    x_float32, slopes_float32 = x.astype(np.float32), slopes.astype(np.float32)
    rank = np.argsort(np.argsort(-(slopes_float32**2) @ (x_float32**2).T))
    group_mask = (rank * group_count // fan_in)[:, None, :] == np.arange(group_count)[:, None]
    directions = group_mask * gradient[:, None, :]
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)

    z = directions.reshape(-1, fan_in).astype(np.float32) @ x_float32
    z.reshape(unit_count, group_count, -1)[:] *= slopes_float32[:, None, :]
    hessian = blas.ssyrk(1, z.T, trans=1) * np.kron(v.T @ v, np.ones((group_count, group_count)))
    factors = solve_damped(hessian, np.einsum("kcn,kn->kc", directions, gradient).ravel(), damping)
    return optimize_output_weights(
        x, targets, state.w + np.einsum("kc,kcn->kn", factors.reshape(unit_count, group_count), directions)
    )
