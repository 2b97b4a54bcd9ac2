"""Builds, runs and measures child processes. Imports only the standard library."""

import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH_DIRECTORY = Path(__file__).resolve().parent.parent
REPOSITORY_DIRECTORY = BENCH_DIRECTORY.parent
CACHE_DIRECTORY = Path(os.environ.get("MOLF_CACHE", BENCH_DIRECTORY / ".cache")).resolve()
CORE_COUNT = len(os.sched_getaffinity(0))
THREAD_COUNTS = sorted({1, CORE_COUNT})


@dataclass
class ProcessResult:
    exit_status: int
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float  # user + system, over all threads
    peak_megabytes: float  # resident, in the largest process of the tree


def run_process(
    *command: object, directory: Path | None = None, check: bool = True, discard_stdout: bool = False
) -> ProcessResult:
    """Runs command in directory. With check, a nonzero exit status ends the benchmark."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        start = time.perf_counter()
        output = subprocess.DEVNULL if discard_stdout else stdout
        child = subprocess.Popen(words, cwd=directory, stdin=subprocess.DEVNULL, stdout=output, stderr=stderr)
        _, wait_status, usage = os.wait4(child.pid, 0)
        wall_seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        stdout.seek(0)
        stderr.seek(0)
        cpu_seconds, peak_megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
        result = ProcessResult(
            child.returncode, stdout.read(), stderr.read(), wall_seconds, cpu_seconds, peak_megabytes
        )
    if check and result.exit_status:
        sys.exit(f"{shlex.join(words)} exited with status {result.exit_status}:\n{result.stderr}")
    return result


@functools.cache
def build_program(package: str) -> Path:
    """Builds the Go command at this path of the repository, and returns the binary."""
    binary = CACHE_DIRECTORY / "bin" / Path(package).name
    run_process("go", "build", "-C", REPOSITORY_DIRECTORY / package, "-o", binary)
    return binary


def get_molf_binary() -> Path:
    return Path(os.environ["MOLF"]).resolve() if os.environ.get("MOLF") else build_program("cmd/molf")


def fit_model(
    binary: Path, table: Path, targets: list[str], model: Path, *options: object
) -> tuple[dict[str, Any], ProcessResult]:
    """Runs molf fit, and returns its JSON summary and the measurements of the process."""
    result = run_process(binary, "fit", table, "--target", ",".join(targets), "-o", model, "--json", *options)
    return json.loads(result.stdout), result


def run_go_program(name: str, *operands: object, **flags: object) -> Any:
    """Runs the Go command bench/NAME with -flag=value options, and returns its JSON output."""
    options = [f"-{flag}={value}" for flag, value in flags.items()]
    return json.loads(run_process(build_program(f"bench/{name}"), *options, *operands).stdout)


def measure_seconds(run: Callable[[], object]) -> list[float]:
    """Repeats run at least 3 times and for at least 0.1 s, and returns the seconds of each repetition."""
    seconds: list[float] = []
    while len(seconds) < 3 or sum(seconds) < 0.1:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return seconds
