"""Gram matrices, Cholesky factors, curvature sweeps and Adapt-MOLF iterations, beside OpenBLAS and NumPy."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from scipy import linalg
from threadpoolctl import threadpool_info, threadpool_limits

from . import adapt_molf
from .page import Block, format_thread_count, rewrite_block
from .process import THREAD_COUNTS, measure_seconds, run_go_program

PRECISIONS = ["float64", "float32"]
ROUND_COUNT = 3
MATRIX_ORDERS = [150, 500, 2000]
GRAM_ROW_COUNT = 4096
# Rows, inputs, hidden units, outputs and groups per unit, like those of mattrn, twod, kin8nm and oh7.
NETWORKS = [(1600, 4, 30, 4, 3), (1768, 8, 27, 7, 4), (6554, 8, 30, 1, 4), (8362, 20, 23, 3, 8)]
random = np.random.default_rng(1)


def time_molf(job: str, thread_count: int, dtype: str = "float64", **sizes: int) -> float:
    run_round = partial(run_go_program, "kernels", job=job, threads=thread_count, float32=dtype == "float32", **sizes)
    return min(float(run_round()) for _ in range(ROUND_COUNT))


def time_peer(thread_count: int, *implementations: Callable[[], object]) -> float:
    """Times the fastest of several implementations of one job."""

    def measure_median(run: Callable[[], object]) -> float:
        return statistics.median(measure_seconds(run))

    with threadpool_limits(thread_count):
        fastest = min(implementations, key=measure_median) if len(implementations) > 1 else implementations[0]
        seconds = min(measure_median(fastest) for _ in range(ROUND_COUNT))
    if thread_count > 1:
        time.sleep(0.25)  # OpenMP's idle threads spin for 0.2 s, and would slow the next measurement
    return seconds


def time_syrk(row_count: int, column_count: int, dtype: str, thread_count: int) -> float:
    """Times SYRK into an existing matrix, in the faster of the two layouts."""
    syrk, rows = linalg.get_blas_funcs("syrk", dtype=dtype), random.random((row_count, column_count)).astype(dtype)
    add_gram = partial(syrk, 1, beta=1, c=np.zeros((column_count, column_count), dtype, order="F"), overwrite_c=1)
    return time_peer(thread_count, partial(add_gram, rows.T), partial(add_gram, np.asfortranarray(rows), trans=1))


def add_gram_table(block: Block, orders: list[int]) -> None:
    block.add_header(f"Gram matrix of {GRAM_ROW_COUNT:,} rows", "precision", "threads", "GFLOP/s", "ratio to SYRK")
    for order, dtype, thread_count in product(orders, PRECISIONS, THREAD_COUNTS):
        seconds = time_molf("gram", thread_count, dtype, rows=GRAM_ROW_COUNT, columns=order)
        ratio = time_syrk(GRAM_ROW_COUNT, order, dtype, thread_count) / seconds
        gigaflops = GRAM_ROW_COUNT * order * (order + 1) / seconds / 1e9
        block.add_row(f"{order:,} columns", dtype, thread_count, gigaflops, ratio)


def add_cholesky_table(block: Block, orders: list[int]) -> None:
    block.add_header("Cholesky factor", "threads", "ms", "ratio to LAPACK")
    for order, thread_count in product(orders, THREAD_COUNTS):
        matrix = np.asfortranarray(np.eye(order) + 1)
        implementations = [partial(linalg.lapack.dpotrf, matrix, lower=lower, clean=0) for lower in (0, 1)]
        seconds = time_molf("cholesky", thread_count, columns=order)
        block.add_row(
            f"order {order:,}", thread_count, 1e3 * seconds, time_peer(thread_count, *implementations) / seconds
        )


def add_sweep_table(block: Block, networks: list[tuple[int, int, int, int, int]]) -> None:
    # Multiply-adds per second: the job "peak" does 1e8 on each thread.
    peak_rates = {
        (dtype, thread_count): 1e8 * thread_count / time_molf("peak", thread_count, dtype)
        for dtype, thread_count in product(PRECISIONS, THREAD_COUNTS)
    }
    peaks = [f"{2e-9 * rate:.0f} in {key[0]} on {format_thread_count(key[1])}" for key, rate in peak_rates.items()]
    block.add_paragraph(f"Peak GFLOP/s: {'; '.join(peaks)}.")
    block.add_header("curvature sweep", "precision", "threads", "ms", "ratio to SYRK", "fraction of peak")
    for (rows, inputs, hidden, outputs, _), dtype, thread_count in product(networks, PRECISIONS, THREAD_COUNTS):
        seconds = time_molf("sweep", thread_count, dtype, rows=rows, columns=inputs, hidden=hidden, outputs=outputs)
        multiply_count = rows * hidden * (hidden + 1) / 2 * (inputs + 1) * (inputs + 2) / 2
        block.add_row(
            f"{rows:,} rows, {inputs}:{hidden}:{outputs}", dtype, thread_count, 1e3 * seconds,
            time_syrk(rows, hidden * (inputs + 1), dtype, thread_count) / seconds,
            f"{multiply_count / seconds / peak_rates[dtype, thread_count]:.0%}",
        )  # fmt: skip


def add_iteration_table(block: Block, networks: list[tuple[int, int, int, int, int]]) -> None:
    block.add_header("Adapt-MOLF iteration", "groups", "threads", "ms", "ratio to NumPy")
    for (rows, inputs, hidden, outputs, groups), thread_count in product(networks, THREAD_COUNTS):
        x = np.vstack([np.ones(rows), random.standard_normal((inputs, rows))])
        targets = np.array([np.sin(x[1 + i % inputs] + i) + 0.3 * x[1] * x[-1] for i in range(outputs)])
        state = adapt_molf.optimize_output_weights(x, targets, 0.35 * random.standard_normal((hidden, inputs + 1)))
        run_iteration = partial(adapt_molf.run_iteration, x, targets, state, groups, damping=0.1)
        assert run_iteration().mse < state.mse
        seconds = time_molf(
            "iteration", thread_count, rows=rows, columns=inputs, hidden=hidden, outputs=outputs, groups=groups
        )
        ratio = time_peer(thread_count, run_iteration) / seconds
        block.add_row(f"{rows:,} rows, {inputs}:{hidden}:{outputs}", groups, thread_count, 1e3 * seconds, ratio)


def main(arguments: argparse.Namespace) -> None:
    size_count = 1 if arguments.quick else None
    with rewrite_block(arguments, packages=["numpy"]) as block:
        for library in threadpool_info():
            if library["internal_api"] == "openblas":
                block.add_paragraph(f"OpenBLAS {library['version']} uses its {library['architecture']} kernels.")
        add_gram_table(block, MATRIX_ORDERS[:size_count])
        add_cholesky_table(block, MATRIX_ORDERS[:size_count])
        add_sweep_table(block, NETWORKS[:size_count])
        add_iteration_table(block, NETWORKS[:size_count])
