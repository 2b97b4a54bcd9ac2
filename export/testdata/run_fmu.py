"""Validate and run an exported FMU with FMPy."""

import subprocess
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from numpy.testing import assert_array_equal, assert_raises


class Unit:
    """An instance of an FMU, whose first inputs are the cells of a row."""

    def __init__(self, path: str, target_count: int, sample_period: float = 0) -> None:
        self.description = fmpy.read_model_description(path)
        self.directory = fmpy.extract(path, f"{path}.{sample_period}")
        self.fmu = fmpy.instantiate_fmu(
            self.directory, self.description, logger=lambda *_: None
        )
        self.variables = {v.name: v for v in self.description.modelVariables}
        self.outputs = [v for v in self.variables.values() if v.causality == "output"]
        self.target_count, self.time = target_count, 100.0
        self.fmu.setupExperiment(startTime=self.time)
        if target_count:
            self.set_value(self.variables["sample_period"], sample_period)
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()

    def set_value(self, variable: Any, cell: Any) -> None:
        value = {"Real": np.nan, "String": ""}[variable.type] if cell is None else cell
        getattr(self.fmu, f"set{variable.type}")([variable.valueReference], [value])

    def run_step(self, row: list[Any], step_size: float) -> list[Any]:
        is_measured = row[-1] is not None
        if self.target_count:
            self.set_value(self.variables["use_measured"], is_measured)
        # Earlier measured values stay set, and must be ignored.
        for variable, cell in zip(
            self.variables.values(),
            row if is_measured else row[: len(row) - self.target_count],
        ):
            self.set_value(variable, bool(cell) if variable.type == "Boolean" else cell)
        self.fmu.doStep(self.time, step_size)
        self.time += step_size
        return [
            getattr(self.fmu, f"get{v.type}")([v.valueReference])[0]
            for v in self.outputs
        ]


def check_sources(unit: Unit) -> None:
    """Compile the sources against the standard's headers, which declare every function."""
    headers = Path(fmpy.__file__).parent / "c-code"
    warnings = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-Wmissing-prototypes"]
    for name in unit.description.buildConfigurations[0].sourceFileSets[0].sourceFiles:
        source = Path(unit.directory, "sources", name)
        subprocess.run(
            ["gcc", "-std=c99", "-fsyntax-only", *warnings, f"-I{headers}", source],
            check=True,
        )


def check_sampling(
    path: str, rows: list[Any], target_count: int, expected: list[Any]
) -> None:
    """Check steps that are shorter and longer than sample_period, and the rollback of one."""
    unit = Unit(path, target_count, sample_period=0.3)
    for row, outputs in zip(rows, expected):
        assert [unit.run_step(row, 0.1) for _ in range(3)] == [outputs] * 3
    saved, time = unit.fmu.serializeFMUstate(unit.fmu.getFMUstate()), unit.time
    separate = [unit.run_step(rows[-1], 0.3) for _ in range(4)]
    unit.fmu.setFMUstate(unit.fmu.deSerializeFMUstate(saved))
    unit.time = time
    assert unit.run_step(rows[-1], 1.2) == separate[-1]


def run_rows(
    path: str, rows: list[Any], target_count: int
) -> tuple[list[str], Any, Any]:
    """Return the names, the results and any labels."""
    assert_array_equal(validate_fmu(path), [])
    simulation = fmpy.simulate_fmu(path, stop_time=3, output_interval=1)
    unit = Unit(path, target_count)
    assert all(
        np.isfinite(simulation[v.name]).all() for v in unit.outputs if v.type == "Real"
    )
    check_sources(unit)
    outputs = [unit.run_step(row, 0.5) for row in rows]
    assert_raises(FMICallException, unit.fmu.getReal, [len(unit.variables)])
    assert_raises(FMICallException, unit.set_value, unit.outputs[0], 1)
    if target_count:
        check_sampling(path, rows, target_count, outputs)

    names = [name.removesuffix("_measured") for name in unit.variables][: len(rows[0])]
    if unit.outputs[-1].type == "Real":
        return names + [v.name for v in unit.outputs], np.array(outputs), None
    names += [
        v.name.removeprefix(unit.outputs[-1].name + "_") for v in unit.outputs[:-1]
    ]
    return (
        names,
        np.array([row[:-1] for row in outputs]),
        [row[-1].decode() for row in outputs],
    )
