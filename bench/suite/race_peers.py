"""The race's peers. Each trains one tanh hidden layer until its ErrorRecorder raises StopTraining."""

import contextlib
import itertools
import math
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from scipy import linalg
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

warnings.simplefilter("ignore", ConvergenceWarning)

type Predictor = Callable[[np.ndarray], np.ndarray]


class StopTraining(Exception):
    pass


class ErrorRecorder:
    """Records each new lowest training error E, and raises StopTraining at the goal or the timeout."""

    def __init__(self, goal: float, timeout: float) -> None:
        self.goal, self.timeout = goal, timeout
        self.seconds: list[float] = []
        self.errors: list[float] = []
        self.evaluation_count, self.seconds_per_evaluation = 0, math.inf
        self.start = time.perf_counter()

    def record_error(self, error: float) -> None:
        now = time.perf_counter() - self.start
        if self.evaluation_count:
            self.seconds_per_evaluation = (now - self.seconds[0]) / self.evaluation_count
        self.evaluation_count += 1
        if error < (self.errors[-1] if self.errors else math.inf):
            self.seconds.append(now)
            self.errors.append(error)
        if error <= self.goal or (now > self.timeout and self.evaluation_count > 1):
            raise StopTraining


def train_sklearn_lbfgs(
    x: np.ndarray, y: np.ndarray, hidden_units: int, seed: int, recorder: ErrorRecorder, iterations: int = 10**9
) -> Predictor:
    class RecordedRegressor(MLPRegressor):
        # L-BFGS has no public callback here. The loss is half the mean over rows and targets.
        def _loss_grad_lbfgs(self, *arguments: Any) -> tuple[float, np.ndarray]:
            loss, gradient = super()._loss_grad_lbfgs(*arguments)
            recorder.record_error(2 * y.shape[1] * float(loss))
            return loss, gradient

    model = RecordedRegressor(
        hidden_layer_sizes=(hidden_units,),
        activation="tanh",
        solver="lbfgs",
        alpha=0,
        tol=0,
        max_iter=iterations,
        max_fun=10**9,
        random_state=seed,
    )
    with contextlib.suppress(StopTraining):
        model.fit(x, y.ravel() if y.shape[1] == 1 else y)
    return model.predict


def initialize_layers(sizes: list[int], seed: int, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Glorot's uniform weights, as scikit-learn draws them. A row holds a unit's weights, then its bias."""
    random = np.random.default_rng(seed)
    for fan_in, units in itertools.pairwise(sizes):
        bound = math.sqrt(6 / (fan_in + units))
        yield random.uniform(-bound, bound, (units, fan_in + 1)).astype(dtype)


def make_predictor(w: np.ndarray, v: np.ndarray) -> Predictor:
    return lambda x: np.tanh(x @ w[:, :-1].T + w[:, -1]) @ v[:, :-1].T + v[:, -1]


def make_torch_trainer(
    make_optimizer: Callable[[list[torch.Tensor]], torch.optim.Optimizer],
) -> Callable[..., Predictor]:
    def train_torch(x: np.ndarray, y: np.ndarray, hidden_units: int, seed: int, recorder: ErrorRecorder) -> Predictor:
        layers = list(initialize_layers([x.shape[1], hidden_units, y.shape[1]], seed, x.dtype))
        w, v = (torch.from_numpy(layer).requires_grad_() for layer in layers)
        # A row for each feature vectorizes better than a row for each sample.
        inputs = torch.from_numpy(np.vstack([x.T, np.ones_like(x.T[:1])])).contiguous()
        targets = torch.from_numpy(y.T).contiguous()
        optimizer = make_optimizer([w, v])

        def compute_loss() -> Any:
            optimizer.zero_grad()
            outputs = torch.addmm(v[:, -1:], v[:, :-1], torch.tanh(w @ inputs))
            error = torch.nn.functional.mse_loss(outputs, targets, reduction="sum") / len(x)
            recorder.record_error(error.item())
            error.backward()
            return error

        with contextlib.suppress(StopTraining):
            while True:
                optimizer.step(compute_loss)
        return make_predictor(*layers)

    return train_torch


def train_levenberg_marquardt(
    x: np.ndarray, y: np.ndarray, hidden_units: int, seed: int, recorder: ErrorRecorder
) -> Predictor:
    """MATLAB's trainlm: the Jacobian of every output at every row, and μ from 0.001 by factors of 10."""
    (row_count, input_count), output_count, dtype = x.shape, y.shape[1], x.dtype
    weights = np.concatenate(
        [layer.ravel() for layer in initialize_layers([input_count, hidden_units, output_count], seed, dtype)]
    )
    input_weight_count = hidden_units * (input_count + 1)
    features, targets = np.ones((input_count + 1, row_count), dtype), np.ascontiguousarray(y.T)
    features[:-1] = x.T
    syrk = linalg.get_blas_funcs("syrk", dtype=dtype)

    def split_layers(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights[:input_weight_count].reshape(hidden_units, -1), weights[input_weight_count:].reshape(
            output_count, -1
        )

    def run_forward_pass(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        w, v = split_layers(weights)
        units = np.ones((hidden_units + 1, row_count), dtype)
        np.tanh(w @ features, out=units[:-1])
        residuals = targets - v @ units
        return units, residuals, float(np.vdot(residuals, residuals)) / row_count

    def build_normal_equations(units: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        v, slopes = split_layers(weights)[1], 1 - units[:-1] ** 2
        matrix, gradient = np.zeros((len(weights),) * 2, dtype, order="F"), np.zeros_like(weights)
        # The Jacobian is built transposed, in blocks that stay in cache.
        for block in (slice(start, start + 1024) for start in range(0, row_count, 1024)):
            jacobian = np.empty((len(weights), units[:, block].shape[1]), dtype)
            input_jacobian, output_jacobian = (
                jacobian[:input_weight_count].reshape(hidden_units, input_count + 1, -1),
                jacobian[input_weight_count:].reshape(*v.shape, -1),
            )
            for i in range(output_count):
                np.multiply((v[i, :-1, None] * slopes[:, block])[:, None], features[:, block], out=input_jacobian)
                output_jacobian[:] = 0
                output_jacobian[i] = units[:, block]
                matrix = syrk(1, jacobian.T, beta=1, c=matrix, trans=1, overwrite_c=1)
                gradient += jacobian @ residuals[i, block]
        return matrix, gradient

    damping = 1e-3
    units, residuals, error = run_forward_pass(weights)
    with contextlib.suppress(StopTraining):
        while damping < 1e10:
            recorder.record_error(error)
            matrix, gradient = build_normal_equations(units, residuals)
            diagonal = matrix.diagonal().copy()
            while damping < 1e10:
                np.fill_diagonal(matrix, diagonal + damping)
                with contextlib.suppress(linalg.LinAlgError):
                    factor = linalg.cho_factor(matrix, check_finite=False)
                    trial = weights + linalg.cho_solve(factor, gradient, check_finite=False)
                    if (result := run_forward_pass(trial))[2] < error:
                        weights, (units, residuals, error) = trial, result
                        damping = max(damping / 10, 1e-20)
                        break
                damping *= 10
    return make_predictor(*split_layers(weights))


TRAINERS: dict[str, Callable[..., Predictor]] = {
    "dense LM": train_levenberg_marquardt,
    "scikit-learn L-BFGS": train_sklearn_lbfgs,
    "PyTorch L-BFGS": make_torch_trainer(
        lambda weights: torch.optim.LBFGS(
            weights,
            max_iter=10**6,
            history_size=20,
            line_search_fn="strong_wolfe",
            tolerance_grad=0,
            tolerance_change=0,
        )
    ),
    "PyTorch Adam": make_torch_trainer(lambda weights: torch.optim.Adam(weights, lr=0.02, fused=True)),
}
