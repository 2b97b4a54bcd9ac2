"""Runs one section of docs/benchmarks.md, which gives the method, and rewrites its results there."""

import argparse
import importlib
import sys
from pathlib import Path

# Each section is a module with main(arguments) and, optionally, add_arguments(parser).
SECTIONS = [
    "race", "shapes", "accuracy", "effort", "surrogates", "forecasts", "systems",
    "surrogate_grids", "surrogate_slopes", "surrogate_fields",
    "suggest", "cases", "prediction", "files",
    "reading", "commands", "library", "memory", "ranks", "kernels", "python", "coverage",
]  # fmt: skip

parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
parser.add_argument("section", choices=SECTIONS, help="bench/run SECTION --help lists its options")
section = parser.parse_args(sys.argv[1:2]).section

# Only this section is imported: it needs only its own peers, and Linux counts the
# resident memory of this process in the peak of each child.
module = importlib.import_module(f".{section}", __package__)
parser = argparse.ArgumentParser(prog=f"bench/run {section}", description=module.__doc__)
parser.add_argument("--page", type=Path, metavar="FILE", help="rewrite this copy of the page, even after a partial run")
parser.add_argument("--quick", action="store_true", help="use tiny sizes, to check that the section runs")
parser.set_defaults(section=section)
if hasattr(module, "add_arguments"):
    module.add_arguments(parser)
module.main(parser.parse_intermixed_args(sys.argv[2:]))
