"""Runs operations in `molf worker` processes. The Go package internal/worker defines the protocol."""

import atexit
import contextlib
import datetime
import functools
import io
import itertools
import json
import os
import struct
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, cast

import numpy as np

from ._errors import MolfError, WorkerError
from ._tables import Table

_FRAME_PREFIX = struct.Struct("<QQ")  # the sizes of the header and the payload
_PIPE_SIZE = 1 << 20
_STREAM_BUFFER_SIZE = 1 << 16
_POLL_SECONDS = 0.1
_model_ids = itertools.count(1)


def find_binary() -> str:
    """Returns the path of the molf command: $MOLF_BINARY, or else the one in this package."""
    name = "molf.exe" if sys.platform == "win32" else "molf"
    return os.path.abspath(os.environ.get("MOLF_BINARY") or Path(__file__).parent / "bin" / name)


class ModelFile:
    """The contents of a model file, under an ID that is unique in this process."""

    def __init__(self, contents: bytes = b"") -> None:
        self.contents = contents
        self.id = next(_model_ids)

    def __reduce__(self) -> tuple[type["ModelFile"], tuple[bytes]]:
        return ModelFile, (self.contents,)


@dataclass
class Request:
    operation: str
    options: Mapping[str, Any] = field(default_factory=dict)  # by Go field name; None is the default
    model: ModelFile | None = None
    tables: Sequence[Table] = ()
    data: bytes = b""
    new_model: ModelFile | None = None  # the key under which the worker keeps a fitted model


@dataclass
class Response:
    header: dict[str, Any]
    buffers: dict[str, np.ndarray]  # of bytes
    is_interrupted: bool = False

    @property
    def result(self) -> Any:
        return self.header.get("result")

    @property
    def notes(self) -> list[str]:
        return cast(list[str], self.header.get("notes", []))

    def get_array(self, name: str, *row_shape: int, dtype: type = np.float64) -> np.ndarray:
        """Returns a buffer as rows of row_shape. An absent buffer has no rows."""
        values: np.ndarray = self.buffers[name].view(dtype) if name in self.buffers else np.empty(0, dtype)
        return values.reshape(-1, *row_shape)


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, np.datetime64 | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"an option must be a number, a string, a list or a dict, got {value!r}")


_encode_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_convert_to_json).encode


class _Worker:
    """One process, which runs one request at a time."""

    def __init__(self) -> None:
        binary, creation_flags = find_binary(), 0
        if sys.platform == "win32":
            creation_flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        try:
            # In its own process group, it does not receive the terminal's or the notebook's SIGINT.
            self.process = subprocess.Popen(
                [binary, "worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=_STREAM_BUFFER_SIZE,
                cwd=Path(binary).anchor,
                start_new_session=True,
                creationflags=creation_flags,
            )
        except OSError as error:
            raise WorkerError(f"cannot start the molf command {binary}: {error}") from error
        self.writer = cast(io.BufferedWriter, self.process.stdin)
        self.reader = cast(io.BufferedReader, self.process.stdout)
        if sys.platform == "linux":
            import fcntl

            for pipe in self.writer, self.reader:
                with contextlib.suppress(OSError):  # past the user's quota, the default size remains
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        self.model_references: dict[int, weakref.ref[ModelFile]] = {}  # the models that the process holds
        self.released_ids: list[int] = []

    def track_model(self, model: ModelFile) -> None:
        """Records that the process holds model, until it is garbage here."""
        self.model_references[model.id] = weakref.ref(model, functools.partial(self.release_model, model.id))

    def release_model(self, model_id: int, _: object = None) -> None:
        self.model_references.pop(model_id, None)
        self.released_ids.append(model_id)

    def write_request(self, request: Request) -> None:
        model, contents = request.model, b""
        header: dict[str, Any] = {
            "operation": request.operation,
            "options": {name: value for name, value in request.options.items() if value is not None},
        }
        if self.released_ids:
            header["released_ids"] = [self.released_ids.pop() for _ in range(len(self.released_ids))]
        if model:
            header["model_id"] = model.id
            if model.id not in self.model_references:
                contents, header["model_size"] = model.contents, len(model.contents)
                self.track_model(model)
        if request.data:
            header["data_size"] = len(request.data)
        if request.new_model:
            header["new_model_id"] = request.new_model.id
            self.track_model(request.new_model)
        tables = ",".join(table.encode_header() for table in request.tables)
        try:
            text = f'{{"tables":[{tables}],{_encode_json(header).removeprefix("{")}'.encode()
        except ValueError:
            raise MolfError(f"options must be finite, got {header['options']}") from None
        payload_size = len(contents) + sum(table.count_bytes() for table in request.tables) + len(request.data)
        self.writer.write(_FRAME_PREFIX.pack(len(text), payload_size) + text + contents + request.data)
        for table in request.tables:
            table.write_values(self.writer)
        self.writer.flush()

    def _read_bytes(self, size: int) -> np.ndarray:
        buffer = np.empty(size, np.uint8)
        if self.reader.readinto(buffer.data) != size:
            raise EOFError
        return buffer

    def read_response(self, show_progress: Callable[[str], None] = lambda _: None) -> Response:
        while True:
            header_size, _ = _FRAME_PREFIX.unpack(self._read_bytes(_FRAME_PREFIX.size).data)
            header = json.loads(str(self._read_bytes(header_size).data, "utf-8"))
            if "progress" not in header:
                buffers = {buffer["name"]: self._read_bytes(buffer["size"]) for buffer in header.get("buffers", ())}
                return Response(header, buffers)
            show_progress(header["progress"])

    def await_response(self, show_progress: Callable[[str], None]) -> Response:
        """Reads the response. The first KeyboardInterrupt cancels the operation, and a second one propagates.

        A thread reads, because an exception in a read would lose part of a frame, and Windows cannot interrupt one.
        """
        messages: SimpleQueue[str | None] = SimpleQueue()  # progress, and then None
        outcomes: list[Response | Exception] = []

        def read_outcome() -> None:
            try:
                outcomes.append(self.read_response(messages.put))
            except Exception as error:  # noqa: BLE001 (the caller raises it)
                outcomes.append(error)
            messages.put(None)

        def wait_for_outcome() -> None:
            while not outcomes:
                with contextlib.suppress(Empty):
                    if text := messages.get(timeout=_POLL_SECONDS):
                        show_progress(text)

        threading.Thread(target=read_outcome, name="molf reader", daemon=True).start()
        try:
            wait_for_outcome()
        except KeyboardInterrupt:
            self.writer.close()
            wait_for_outcome()
        if isinstance(outcomes[0], Exception):
            raise outcomes[0]
        outcomes[0].is_interrupted = self.writer.closed
        return outcomes[0]

    def stop_process(self) -> int:
        """Kills the process, and returns its exit status. Its temporary files are already unlinked."""
        self.process.kill()
        exit_status = self.process.wait()
        self.close_pipes()
        return exit_status

    def close_pipes(self) -> None:
        """Closes the descriptors, without a flush and without the streams' locks."""
        self.writer.raw.close()
        self.reader.raw.close()


class _Pool:
    """Gives each concurrent call its own worker, so that a fit in one thread does not block another thread."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.workers: set[_Worker] = set()
        self.idle_workers: list[_Worker] = []

    def acquire_worker(self) -> _Worker:
        with self.lock:
            while self.idle_workers:
                worker = self.idle_workers.pop()
                if worker.process.poll() is None:
                    return worker
                self.remove_worker(worker)
            worker = _Worker()
            self.workers.add(worker)
            return worker

    def remove_worker(self, worker: _Worker) -> int:
        with self.lock:
            self.workers.discard(worker)
            return worker.stop_process()

    def stop_workers(self) -> None:
        with self.lock:
            self.idle_workers.clear()
            for worker in list(self.workers):
                self.remove_worker(worker)

    def detach_workers(self) -> None:
        """Runs after a fork. The workers belong to the parent, and exit only if no other process holds their pipes."""
        for worker in self.workers:
            worker.close_pipes()
            worker.process.returncode = 0
        self.lock, self.workers, self.idle_workers = threading.RLock(), set(), []


_pool = _Pool()
atexit.register(_pool.stop_workers)
if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _pool.lock.acquire(),
        after_in_parent=lambda: _pool.lock.release(),
        after_in_child=_pool.detach_workers,
    )


def run_request(request: Request, show_progress: Callable[[str], None] = lambda _: None) -> Response:
    """Runs request, and raises its error. After a KeyboardInterrupt, only a fit that has a model returns."""
    worker = _pool.acquire_worker()
    try:
        worker.write_request(request)
        # A prediction has nothing to keep when it is interrupted, and a thread would double its latency.
        response = worker.read_response() if request.operation == "predict" else worker.await_response(show_progress)
    except (EOFError, OSError) as error:
        exit_status = _pool.remove_worker(worker)
        raise WorkerError(f"the molf process ended during {request.operation}, with status {exit_status}") from error
    except BaseException:
        _pool.remove_worker(worker)
        raise
    failure = response.header.get("error")
    if response.is_interrupted:
        _pool.remove_worker(worker)
        if failure or not request.new_model:
            raise KeyboardInterrupt
        return response
    if failure and request.model:
        worker.release_model(request.model.id)  # it may have failed to load
    _pool.idle_workers.append(worker)
    if not failure:
        return response
    if failure["kind"] == "file":
        if sys.platform == "win32":
            raise OSError(0, failure["message"], None, failure.get("errno", 0))
        raise OSError(failure.get("errno", 0), failure["message"])
    raise (MolfError if failure["kind"] == "input" else WorkerError)(failure["message"])
