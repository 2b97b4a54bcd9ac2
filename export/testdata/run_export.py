"""Run exported models on the rows saved beside them, and print what the Go tests compare."""

import json
import runpy
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises_regex


@dataclass
class Case:
    inputs: list[str]
    target_count: int  # not 0 if the rows are steps, and end with measured targets
    rows: list[list[Any]]


@dataclass
class Output:
    names: list[str]
    results: Any
    labels: Any = None
    statuses: Any = None


def run_python(path: str, case: Case) -> Output:
    model = runpy.run_path(path)
    records = [dict(reversed(list(zip(case.inputs, row)))) for row in case.rows]
    with warnings.catch_warnings(action="error"):
        model["check"]()
        if case.target_count:
            return run_python_steps(model, case, records)
        results = model["predict"](case.rows)
    columns = {name: [record[name] for record in records] for name in records[0]}
    assert_array_equal(model["predict"](columns), results)
    sparse = [{k: v for k, v in record.items() if v is not None} for record in records]
    assert_array_equal(model["predict"](sparse), results)
    assert model["predict"]([]).shape == (0, results.shape[1])
    for row in case.rows[0], records[0]:
        assert_allclose(model["predict"](row), results[0], rtol=1e-12)
        assert model["status"](row) == model["status"](case.rows)[0]
    assert_raises_regex(KeyError, "lack the inputs", model["predict"], [{"other": 1}])
    kinds = [variable[1] for variable in model["_PREDICTIONS_VARIABLES"]]
    if not any(isinstance(cell, str) for row in case.rows for cell in row):
        assert_array_equal(model["predict"](np.array(case.rows, dtype=float)), results)
    if set(kinds) != {"text"}:
        words = ["maybe"] * len(kinds)
        assert_raises_regex(ValueError, "must be .*'maybe'", model["predict"], words)
    assert_array_equal(model["status"](records), model["status"](case.rows))
    labels = model["labels"](records) if "labels" in model else None
    names = model["INPUTS"] + model["OUTPUTS"]
    return Output(names, results, labels, model["status"](records))


def run_python_steps(model: dict[str, Any], case: Case, records: list[Any]) -> Output:
    simulator, count = model["Simulator"](), len(case.inputs) - case.target_count
    results = np.array([simulator.step(row[:count], row[count:]) for row in case.rows])
    simulator.reset()
    for record, expected in zip(records, results):
        measured = None if record[case.inputs[-1]] is None else record
        assert_array_equal(simulator.step(record, measured), expected)
    classes = np.array(model["OUTPUTS"])[results.argmax(axis=1)]
    names = model["STEP_INPUTS"] + model["TARGETS"] + model["OUTPUTS"]
    return Output(names, results, classes if "labels" in model else None)


def run_onnx(path: str, case: Case) -> Output:
    import onnx
    import onnxruntime

    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    has_patterns = b"RegexFullMatch" in Path(path).read_bytes()
    assert onnx.load(path).opset_import[0].version == (20 if has_patterns else 17)
    inputs = {i.name: i for i in session.get_inputs()}
    outputs = [o.name for o in session.get_outputs()]
    is_float32 = session.get_outputs()[0].type == "tensor(float)"
    real = np.float32 if is_float32 else np.float64
    if is_float32:
        inferred = onnx.shape_inference.infer_shapes(onnx.load(path))
        assert "double" not in onnx.printer.to_text(inferred)

    def run_rows(numbers: Any, texts: Any) -> dict[str, Any]:
        feed = {"numbers": np.array(numbers, real), "texts": np.array(texts, object)}
        feed = {name: tensor for name, tensor in feed.items() if name in inputs}
        if "state" not in inputs:
            return dict(zip(outputs, session.run(None, feed)))
        state, steps = np.zeros((1, inputs["state"].shape[1]), real), []
        for r in range(len(numbers)):
            row = {name: tensor[r : r + 1] for name, tensor in feed.items()}
            steps.append(session.run(None, row | {"state": state}))
            state = steps[-1][-1]
        return dict(zip(outputs, map(np.concatenate, zip(*steps))))

    metadata = session.get_modelmeta().custom_metadata_map
    names = {key: json.loads(text) for key, text in metadata.items()}
    check = names["check"]
    actual = run_rows(check["numbers"], check["texts"])["predictions"]
    assert np.all(np.abs(actual - check["predictions"]) <= check["tolerances"])
    if names["texts"] == ["material", "flag"]:
        assert np.isnan(run_rows([[]], [["aa", "maybe"]])["predictions"]).all()

    records = [dict(reversed(list(zip(case.inputs, row)))) for row in case.rows]
    tensors = run_rows(
        [[record[name] for name in names["numbers"]] for record in records],
        [[record[name] or "" for name in names["texts"]] for record in records],
    )
    assert outputs[0] == "predictions"
    assert names["texts"] or names["numbers"] == case.inputs
    input_names = sorted(names["numbers"] + names["texts"], key=case.inputs.index)
    all_names = input_names + names["predictions"]
    return Output(all_names, tensors["predictions"], tensors.get("labels"))


def run_fmu(path: str, case: Case) -> Output:
    import run_fmu

    return Output(*run_fmu.run_rows(path, case.rows, case.target_count))


def main() -> None:
    for path in sys.argv[1:]:
        case = Case(**json.loads(Path(path + ".json").read_text(encoding="utf-8")))
        run = {".py": run_python, ".onnx": run_onnx, ".fmu": run_fmu}[Path(path).suffix]
        output = run(path, case)
        print(*(name.encode().hex() for name in output.names))
        for r, row in enumerate(output.results.tolist()):
            label = "" if output.labels is None else output.labels[r].encode().hex()
            print(*row, label, "" if output.statuses is None else output.statuses[r])


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    main()
