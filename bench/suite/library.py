"""The time of each library call around one iteration of training, from the root package's BenchmarkCalls."""

import argparse
import re
import statistics
import sys

from .page import rewrite_block
from .process import REPOSITORY_DIRECTORY, run_process

# A result line of go test: BenchmarkCalls/SIZE/CALL-THREADS  REPETITIONS  NANOSECONDS ns/op
RESULT_PATTERN = re.compile(r"^BenchmarkCalls/(\w+)/(\w+)\S*\s+\d+\s+([\d.]+) ns/op", re.MULTILINE)


def main(arguments: argparse.Namespace) -> None:
    options = ["-bench=^BenchmarkCalls$", "-benchtime=100ms", "-count=3"]
    if arguments.quick:
        options = ["-bench=^BenchmarkCalls$/^1000x", "-benchtime=1x"]
    with rewrite_block(arguments) as block:
        output = run_process("go", "test", "-run=^$", *options, directory=REPOSITORY_DIRECTORY).stdout
        milliseconds: dict[str, dict[str, list[float]]] = {}  # by call, then size
        for size, call, nanoseconds in RESULT_PATTERN.findall(output):
            milliseconds.setdefault(call, {}).setdefault(size, []).append(float(nanoseconds) / 1e6)
        if not milliseconds:
            sys.exit(f"go test printed no result of BenchmarkCalls:\n{output}")
        sizes = list(next(iter(milliseconds.values())))
        block.add_header("call", *(" × ".join(f"{int(count):,}" for count in size.split("x")) for size in sizes))
        for call, by_size in milliseconds.items():
            block.add_row(f"`{call}`", *(statistics.median(by_size[size]) for size in sizes))
