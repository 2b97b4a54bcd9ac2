"""The size of model files and exports, and the time to write and load them."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from .page import format_megabytes, format_seconds, rewrite_block
from .process import get_molf_binary, run_go_program, run_process

# Hidden units and activation.
ENSEMBLES = [([30], "tanh"), ([256, 256], "ReLU")]
LOAD_ONNX = "import onnxruntime; onnxruntime.InferenceSession('model.onnx')"
# Format, file name, and the label and the command of its first use.
EXPORTS = [
    ("C", "model.c", "gcc -O2 -c", ["gcc", "-O2", "-c", "model.c"]),
    ("Go", "model.go", "go build", ["go", "build", "model.go"]),
    ("Python", "model.py", "python model.py", [sys.executable, "model.py"]),
    ("ONNX", "model.onnx", "onnxruntime.InferenceSession", [sys.executable, "-c", LOAD_ONNX]),
    ("MATLAB", "model.m", "model('check')", ["octave-cli", "--norc", "--eval", "model('check');"]),
    (
        "Excel", "model.xlsx", "soffice --convert-to csv",
        ["soffice", "-env:UserInstallation={profile}", "--headless", "--convert-to", "csv", "model.xlsx"],
    ),
    ("FMU", "model.fmu", "", []),
]  # fmt: skip


def measure_export(model: Path, file_name: str, command: list[str]) -> list[str | None]:
    """Returns the file's size, and the CPU times of the export and of its first use if the tool is installed."""
    directory = model.parent
    export = run_process(get_molf_binary(), "export", model, "-o", directory / file_name)
    first_use = None
    if command and shutil.which(command[0]):
        words = [word.format(profile=(directory / "profile").as_uri()) for word in command]
        first_use = format_seconds(run_process(*words, directory=directory).cpu_seconds)
    size = format_megabytes((directory / file_name).stat().st_size / 1e6)
    return [size, format_seconds(export.cpu_seconds), first_use]


def main(arguments: argparse.Namespace) -> None:
    with rewrite_block(arguments) as block, tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        models = []
        block.add_header("16 inputs, ten networks of", "file", "write", "read")
        for hidden, activation in ENSEMBLES[: 1 if arguments.quick else None]:
            model = directory / f"{activation}.json"
            models.append((activation, model))
            times = run_go_program(
                "models", model, job="file", inputs=16, networks=10, hidden=hidden, relu=activation == "ReLU"
            )
            block.add_row(
                f"{','.join(map(str, hidden))} {activation} units", format_megabytes(model.stat().st_size / 1e6),
                format_seconds(times["write_seconds"]), format_seconds(times["read_seconds"]),
            )  # fmt: skip
        block.add_header("format", "model", "file", "`molf export`", "first use", "command")
        for name, file_name, label, command in EXPORTS:
            for activation, model in models:
                block.add_row(name, activation, *measure_export(model, file_name, command), label and f"`{label}`")
