"""The time and peak memory of reading a CSV file, beside pandas."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from .page import format_megabytes, format_seconds, rewrite_block
from .process import build_program, run_process

COLUMN_COUNT = 20
DIGIT_COUNTS = [6, 17]
# Prints the seconds of the call alone, without the imports.
PANDAS_PROGRAM = """
import sys, time, pandas, pyarrow.csv
start = time.perf_counter()
pandas.read_csv(sys.argv[2], engine=sys.argv[1], dtype="float64")
print(time.perf_counter() - start)
"""


def main(arguments: argparse.Namespace) -> None:
    program, file_size = build_program("bench/reading"), 200_000 if arguments.quick else 200_000_000
    readers: dict[str, list[object]] = {
        "molf": [program],
        "molf on one core": ["env", "GOMAXPROCS=1", program],
        "`pandas.read_csv`": [sys.executable, "-c", PANDAS_PROGRAM, "c"],
        "`pandas.read_csv` on pyarrow": [sys.executable, "-c", PANDAS_PROGRAM, "pyarrow"],
    }
    with rewrite_block(arguments, packages=["pandas", "pyarrow"]) as block, tempfile.TemporaryDirectory() as directory:
        header, paths = ["reader"], []
        for digit_count in DIGIT_COUNTS:
            # A cell also has a decimal point, a comma, and usually a sign or a leading zero.
            row_count = file_size // (COLUMN_COUNT * (digit_count + 3))
            paths.append(Path(directory, f"{digit_count}-digits.csv"))
            run_process(program, f"-rows={row_count}", f"-columns={COLUMN_COUNT}", f"-digits={digit_count}", paths[-1])
            header += f"{digit_count} digits ({format_megabytes(8e-6 * row_count * COLUMN_COUNT)} as float64)", "peak"
        block.add_header(*header)
        for name, command in readers.items():
            cells = []
            for path in paths:
                runs = [run_process(*command, path) for _ in range(1 if arguments.quick else 3)]
                cells.append(format_seconds(statistics.median(float(run.stdout) for run in runs)))
                cells.append(format_megabytes(max(run.peak_megabytes for run in runs)))
            block.add_row(name, *cells)
