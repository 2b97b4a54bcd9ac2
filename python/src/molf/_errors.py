"""Exceptions and warnings."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

_PACKAGE_PREFIX = os.path.dirname(__file__) + os.sep


class MolfError(ValueError):
    """An invalid option or invalid data. The message is molf's."""


class InfeasibleError(MolfError):
    """solve found no point that satisfies the constraints. `nearest` is a frame with the nearest one."""

    nearest: Any


class WorkerError(RuntimeError):
    """The molf process could not start, exited during a call, or had an internal error."""


class MolfWarning(UserWarning):
    """A note from molf, such as a column that was excluded."""


class StatusWarning(MolfWarning):
    """A predicted row has an input that is out of range, missing or a new category; see `predict_status`."""


def emit_notes(notes: Iterable[str], category: type[MolfWarning] = MolfWarning) -> None:
    """Issues a warning for each note, at the first caller outside this package."""
    for note in notes:
        warnings.warn(note, category, skip_file_prefixes=(_PACKAGE_PREFIX,))
