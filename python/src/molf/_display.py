"""The report of a fit, and the progress line."""

import html
import os
import shutil
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

_PROGRESS_DELAY_SECONDS = 1.0


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page, which a notebook displays."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's style sheet apart from the notebook's.
        style = "width: 100%; height: 45em; border: 0; resize: vertical"
        return f'<iframe sandbox title="molf report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


@dataclass(frozen=True, repr=False)
class Explanation(Report):
    """How a model depends on its inputs. data is the result of `molf explain --json`."""

    data: dict[str, Any]

    @property
    def indices(self) -> pd.DataFrame:
        """The Sobol indices first and total, by target and input."""
        rows = [
            (target["name"], item["name"], item["first"], item["total"])
            for target in self.data["targets"]
            for item in target["inputs"]
        ]
        return pd.DataFrame(rows, columns=["target", "input", "first", "total"]).set_index(["target", "input"])


class ProgressLine:
    """Rewrites one line of standard error, and erases it on exit.

    If is_enabled is None, it starts after a delay, and only in a terminal or a notebook.
    """

    def __init__(self, is_enabled: bool | None) -> None:
        self.start_time, self.drawn_width = time.monotonic(), 0
        self.delay_seconds = _PROGRESS_DELAY_SECONDS if is_enabled is None else 0
        if is_enabled is None:
            is_enabled = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.is_enabled = is_enabled

    def show_progress(self, text: str) -> None:
        seconds = time.monotonic() - self.start_time
        if self.is_enabled and seconds >= self.delay_seconds:
            self._draw_line(f"molf {seconds:5.1f} s  {text}"[: shutil.get_terminal_size().columns - 1])

    def _draw_line(self, line: str, end: str = "") -> None:
        print("\r" + line.ljust(self.drawn_width), end=end, file=sys.stderr, flush=True)
        self.drawn_width = len(line)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.drawn_width:
            self._draw_line("", end="\r")
