"""Formats results as Markdown, and writes them to their block of docs/benchmarks.md."""

import argparse
import contextlib
import importlib.metadata
import math
import os
import platform
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .process import CORE_COUNT, REPOSITORY_DIRECTORY, run_process

# A run with any of these options is not the one that the page describes.
PARTIAL_RUN_OPTIONS = ["quick", "names", "fit_options", "skip_held_out", "reuse_peers", "hidden"]
END_MARKER = "<!-- end -->"


def format_cell(value: object) -> str:
    """Formats a float to three significant digits, or as an integer from 100 up."""
    if value is None:
        return "–"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def format_seconds(seconds: float) -> str:
    if math.isinf(seconds):
        return "never"
    return f"{format_cell(1e3 * seconds)} ms" if seconds < 0.9995 else f"{format_cell(seconds)} s"


def format_megabytes(megabytes: float) -> str:
    return f"{format_cell(megabytes)} MB" if megabytes >= 1 else f"{format_cell(1e3 * megabytes)} kB"


def format_thread_count(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


class Block:
    """Collects Markdown, and prints each line as it is added so that a long run shows progress."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def add_line(self, line: str) -> None:
        self.lines.append(line)
        print(line, flush=True)

    def add_paragraph(self, text: str) -> None:
        self.add_line("")
        self.add_line(text)

    def add_header(self, *names: str) -> None:
        self.add_line("")
        self.add_row(*names)
        self.add_line("|---|" + "--:|" * (len(names) - 1))

    def add_row(self, *cells: object) -> None:
        self.add_line(f"| {' | '.join(map(format_cell, cells))} |")


def describe_hardware() -> str:
    """Returns the core count, the processor, and the widest instruction set that molf uses on it."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    flags = (fields.get("flags") or fields.get("Features") or "").split()
    instruction_sets = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON"}
    details = [f"family {fields['cpu family']}"] if "cpu family" in fields else []
    details.append(next((name for flag, name in instruction_sets.items() if flag in flags), "no SIMD"))
    processor = fields.get("model name", platform.machine())
    return f"{CORE_COUNT} core{'s' * (CORE_COUNT > 1)} of {processor} ({', '.join(details)})"


def describe_run(arguments: argparse.Namespace, packages: Sequence[str]) -> str:
    """Returns the command, without local paths, and the hardware and versions that it ran on."""
    command = ["bench/run", arguments.section, *(["DATA"] if "data_directory" in arguments else [])]
    command += [f"--{name.replace('_', '-')}" for name, value in vars(arguments).items() if value is True]
    go_version = run_process("go", "env", "GOVERSION", directory=REPOSITORY_DIRECTORY).stdout.strip()
    versions = [f"Go {go_version.removeprefix('go')}"]
    versions += [f"{package} {importlib.metadata.version(package)}" for package in packages]
    return f"Measured by `{' '.join(command)}` on {describe_hardware()}, with {', '.join(versions)}."


def get_output_page(arguments: argparse.Namespace) -> Path | None:
    """Returns the page to rewrite, or None after a partial run or a run of another binary."""
    is_partial = os.environ.get("MOLF") or any(getattr(arguments, name, None) for name in PARTIAL_RUN_OPTIONS)
    return arguments.page or (None if is_partial else REPOSITORY_DIRECTORY / "docs" / "benchmarks.md")


def split_page(page: Path, name: str) -> tuple[str, str]:
    """Returns the text before and after the contents of the named block."""
    start_marker = f"<!-- {name} -->\n"
    before, _, rest = page.read_text().partition(start_marker)
    _, found, after = rest.partition(END_MARKER)
    if not found:
        sys.exit(f"{page} has no block from <!-- {name} --> to {END_MARKER}")
    return before + start_marker, END_MARKER + after


@contextlib.contextmanager
def rewrite_block(arguments: argparse.Namespace, name: str = "", packages: Sequence[str] = ()) -> Iterator[Block]:
    """Yields an empty Block that, unless the run fails, replaces the named one (default: the section's)."""
    page, name, block = get_output_page(arguments), name or arguments.section, Block()
    if page:
        split_page(page, name)  # fails before the run if the markers are missing
    block.add_paragraph(describe_run(arguments, packages))
    yield block
    if page:
        before, after = split_page(page, name)
        page.write_text(before + "\n".join(block.lines) + "\n\n" + after)
        print(f"\nRewrote the block {name} of {page}.", file=sys.stderr)
