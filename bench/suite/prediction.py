"""The time of a prediction, beside onnxruntime."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from .page import format_thread_count, rewrite_block
from .process import THREAD_COUNTS, get_molf_binary, measure_seconds, run_go_program, run_process

LAYER_OPERATORS = {"Gemm", "Tanh", "Sigmoid", "Relu"}
SINGLE_ROW_COUNT = 100
# Inputs, networks, hidden units, activation and outputs.
ENSEMBLES = [
    (4, 1, [10], "tanh", 1),
    (8, 1, [27], "tanh", 7),
    (20, 5, [30], "tanh", 3),
    (8, 2, [12, 12, 12], "tanh", 1),
    (8, 10, [36, 36, 36], "tanh", 1),
    (9, 1, [128, 128], "relu", 1),
    (9, 4, [96, 96, 96], "relu", 1),
    (16, 10, [256, 256], "relu", 1),
]


def open_layers_session(path: Path, thread_count: int) -> onnxruntime.InferenceSession:
    """Opens an ONNX export with every node but those of the layers removed."""
    model = onnx.load(path)
    graph = model.graph
    nodes = [node for node in graph.node if node.op_type in LAYER_OPERATORS]
    input_names = {name for node in nodes for name in node.input}
    graph.input[0].name, graph.output[0].name = nodes[0].input[0], nodes[-1].output[0]
    weights = [tensor for tensor in graph.initializer if tensor.name in input_names]
    graph.CopyFrom(helper.make_graph(nodes, "layers", graph.input, graph.output, weights))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def time_batches(session: onnxruntime.InferenceSession, row_count: int, batch_size: int) -> float:
    """Returns the shortest seconds per row."""
    graph_input, output_names = session.get_inputs()[0], [session.get_outputs()[0].name]
    x = np.random.default_rng(0).standard_normal((row_count, graph_input.shape[1]))
    feeds = [{graph_input.name: x[i : i + batch_size]} for i in range(0, row_count, batch_size)]
    return min(measure_seconds(lambda: [session.run(output_names, feed) for feed in feeds])) / row_count


def time_io_binding(session: onnxruntime.InferenceSession) -> float:
    """Returns the shortest seconds for one row in preallocated buffers."""
    graph_input, output = session.get_inputs()[0], session.get_outputs()[0]
    x, y = np.random.default_rng(0).standard_normal((1, graph_input.shape[1])), np.empty((1, output.shape[1]))
    binding = session.io_binding()
    binding.bind_cpu_input(graph_input.name, x)
    binding.bind_output(output.name, "cpu", 0, np.float64, y.shape, y.ctypes.data)
    seconds = measure_seconds(lambda: [session.run_with_iobinding(binding) for _ in range(SINGLE_ROW_COUNT)])
    return min(seconds) / SINGLE_ROW_COUNT


def main(arguments: argparse.Namespace) -> None:
    with rewrite_block(arguments, packages=["onnxruntime"]) as block, tempfile.TemporaryDirectory() as directory:
        model_path, onnx_path = Path(directory, "model.json"), Path(directory, "model.onnx")
        modes = ["one row", *(f"batch, {format_thread_count(count)}" for count in THREAD_COUNTS)]
        block.add_header("inputs → networks → outputs", *(cell for mode in modes for cell in (mode, "ratio")))
        for inputs, networks, hidden, activation, outputs in ENSEMBLES[2:4] if arguments.quick else ENSEMBLES:
            molf = run_go_program(
                "models", model_path, inputs=inputs, networks=networks, hidden=hidden, relu=activation == "relu",
                outputs=outputs,
            )  # fmt: skip
            run_process(get_molf_binary(), "export", model_path, "-o", onnx_path)
            session, row_count = open_layers_session(onnx_path, 1), molf["row_count"]
            pairs = [(molf["row_seconds"], min(time_batches(session, SINGLE_ROW_COUNT, 1), time_io_binding(session)))]
            for thread_count in THREAD_COUNTS:
                session = open_layers_session(onnx_path, thread_count)
                seconds = min(time_batches(session, row_count, size) for size in {256, 1024, min(row_count, 8192)})
                pairs.append((molf["batch_seconds"][str(thread_count)], seconds))
            cells = [(f"{seconds * 1e9:,.0f} / {peer * 1e9:,.0f}", peer / seconds) for seconds, peer in pairs]
            label = f"{inputs} → {networks} × {hidden} {activation} → {outputs}"
            block.add_row(label, *(cell for pair in cells for cell in pair))
