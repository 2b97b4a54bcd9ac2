import gc
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import QUICK, generate_numbers, start_script

from molf import MolfRegressor, WorkerError, _training, _worker
from molf._display import ProgressLine

ENDLESS = {"method": "adam", "hidden": 30, "plain": True, "iterations": 10**8, "threads": 1}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork or POSIX signals")


@pytest.fixture
def set_progress_hook(monkeypatch):
    monkeypatch.setattr(_training, "_last_interrupt_time", -np.inf)
    return lambda hook: monkeypatch.setattr(ProgressLine, "show_progress", lambda _, text: hook())


def test_threads_share_models_and_workers():
    X, y = generate_numbers()
    models = [MolfRegressor(**QUICK, random_state=seed).fit(X, y) for seed in range(3)]
    expected = [model.predict(X) for model in models]

    def predict_rows(task):
        model = models[task % 3] if task % 10 else MolfRegressor(**QUICK, random_state=task % 3).fit(X, y)
        return model.predict(X)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(predict_rows, range(60))), expected * 20)


def test_worker_frees_a_model_that_is_garbage():
    X, y = generate_numbers()
    model = MolfRegressor(**QUICK).fit(X, y)
    stale_file, worker = _worker.ModelFile(), _worker._pool.idle_workers[-1]
    stale_file.id = model._model.file.id
    del model
    gc.collect()
    assert stale_file.id not in worker.model_references
    with pytest.raises(ValueError, match="there is no model"):
        _worker.run_request(_worker.Request("describe", model=stale_file))


def test_dead_worker_is_replaced(set_progress_hook):
    X, y = generate_numbers()
    model = MolfRegressor(**QUICK).fit(X, y)
    expected = model.predict(X)

    def kill_workers():
        for worker in _worker._pool.workers:
            worker.process.kill()
            worker.process.wait()

    kill_workers()
    np.testing.assert_array_equal(model.predict(X), expected)
    set_progress_hook(kill_workers)
    with pytest.raises(WorkerError, match="the molf process ended during fit"):
        model.set_params(**ENDLESS).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_missing_binary_is_reported(monkeypatch, tmp_path):
    _worker._pool.stop_workers()
    monkeypatch.setenv("MOLF_BINARY", str(tmp_path / "absent"))
    with pytest.raises(WorkerError, match="cannot start the molf command"):
        MolfRegressor().fit(*generate_numbers())


def test_second_interrupted_fit_stops_a_loop(set_progress_hook, monkeypatch):
    monkeypatch.setattr(_training, "_REPEATED_INTERRUPT_SECONDS", np.inf)
    is_armed = threading.Event()

    def interrupt_once():
        if is_armed.is_set():
            is_armed.clear()
            signal.raise_signal(signal.SIGINT)

    set_progress_hook(interrupt_once)
    models = [MolfRegressor(**ENDLESS) for _ in range(3)]
    with pytest.raises(KeyboardInterrupt):
        for model in models:
            is_armed.set()
            model.fit(*generate_numbers())
    assert [hasattr(model, "summary_") for model in models] == [True, True, False]


@posix_only
def test_ctrl_c_keeps_the_best_model_and_leaves_nothing(tmp_path):
    source = f"""
        import numpy as np
        from molf import MolfRegressor
        X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
        model = MolfRegressor(**{ENDLESS}, progress=True, options={{"memory": 10_000_000}}).fit(X, X[:, 0] ** 2)
        print(model.summary_["stop"], model.score(X, X[:, 0] ** 2) > 0)
    """
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with start_script(source, start_new_session=True, cwd=tmp_path, env=environment) as script:
        assert script.stderr.read(5) == "\nmolf"  # the progress line
        os.killpg(script.pid, signal.SIGINT)  # as a terminal and Jupyter do
        output, log = script.communicate(timeout=60)  # a worker would hold standard error open
    assert (output, script.returncode) == ("interrupted True\n", 0)
    assert "MolfWarning: training was interrupted" in log
    assert not list(tmp_path.iterdir())


@posix_only
def test_worker_exits_with_its_killed_parent_despite_a_fork():
    source = f"""
        import os, sys, warnings
        import numpy as np
        from molf import MolfRegressor
        warnings.simplefilter("ignore", DeprecationWarning)  # of a fork with BLAS threads
        X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
        model = MolfRegressor(**{QUICK}).fit(X, X[:, 0] ** 2)
        expected = model.predict(X)
        is_child = os.fork() == 0
        os.write(1, b"%d" % all((model.predict(X) == expected).all() for _ in range(100)))
        if is_child:
            from molf._worker import _pool
            _pool.stop_workers()
            os.close(1)
            os.close(2)
            sys.stdin.read()  # outlives the parent
            os._exit(0)
        model.set_params(**{ENDLESS}, progress=True).fit(X, X[:, 0] ** 2)
    """
    child_input, child_input_writer = os.pipe()
    with start_script(source, stdin=child_input) as script:
        assert script.stdout.read(2) == "11"
        assert script.stderr.read(5) == "\nmolf"
        script.kill()
        script.communicate(timeout=60)  # a worker would hold standard error open
    os.close(child_input)
    os.close(child_input_writer)
