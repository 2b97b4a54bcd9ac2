"""What the regressor and the classifier share."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, Unpack

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from ._design import Names, Problem, build_problem_options
from ._display import Explanation, Report
from ._errors import InfeasibleError, MolfError, emit_notes
from ._model import Model, generate_feature_names, get_thread_count
from ._results import (
    NamedColumns,
    build_frame,
    decode_forecast_labels,
    decode_inputs,
    decode_intervals,
    decode_statuses,
    decode_targets,
)
from ._tables import Table, convert_column
from ._training import Dataset, build_options, convert_to_list, get_series_name, record_interrupt, run_fit
from ._worker import ModelFile, Request, Response, run_request

type FilePath = str | os.PathLike[str]
type Columns = str | int | Sequence[str | int]


def read_model(path: FilePath) -> Model:
    file = ModelFile(Path(path).read_bytes())
    try:
        if not file.contents:
            raise MolfError("the file is empty")
        description = run_request(Request("describe", model=file)).result
    except MolfError as error:
        raise MolfError(f"{path}: {error}") from None
    names = [name for name in description["sources"] if name not in description["targets"]]
    has_names = names != generate_feature_names(len(names))
    return Model(**description, file=file, feature_names=names, has_feature_names=has_names)


class MolfEstimator(BaseEstimator):
    """A small neural network, or an ensemble of them. molf selects whatever is left as None.

    Parameters
    ----------
    hidden : the units of each hidden layer, such as 27 or (20, 10). 0 is a linear model.
    activation : "tanh", "logistic" or "relu".
    method : the training method, such as "lm" or "adam".
    plain : minimizes the training error alone, with one network, no penalty and no validation set.
    decay : a fixed weight decay.
    max_weights : the maximum number of weights in the model.
    effort : multiplies the budget of work of the automatic fit.
    iterations, goal, time : stop after this many iterations, at this training error, or after this many seconds.
    ignore : columns of X to exclude, by name, pattern or index.
    group : a column of X whose rows stay together in splits, and that lags never cross.
    ordered : the rows are in time order, so the validation rows are the latest.
    lags : "auto", or the past values to use as inputs, such as {"temp": range(1, 4), "heater": [0, 1]}.
    increasing, decreasing : columns of X in which the targets are monotone.
    warm_start : fit continues from the current model, and keeps its shape.
    random_state : selects the initial weights and the splits. None is 0, so fits are repeatable.
    threads : the number of threads. None is $OMP_NUM_THREADS, or else every core.
    progress : shows a progress line. None shows one in a terminal or a notebook, after a second.
    options : any other field of Go's molf.Options or molf.Dataset, such as {"memory": 2**30}.

    Attributes
    ----------
    summary_ : the result of `molf fit --json`, as a dict. A loaded model has none.
    n_features_in_, feature_names_in_ : the number and the names of the columns of X.
    target_names_ : the names of the targets.
    input_names_ : the names of the last axis of predict_slopes: the columns of X, or the lagged inputs.
    """

    _task: ClassVar[str]
    _model: Model
    _has_target_axis: bool

    def __init__(
        self,
        *,
        hidden: int | Sequence[int] | None = None,
        activation: str | None = None,
        method: str | None = None,
        plain: bool = False,
        decay: float | None = None,
        max_weights: int | None = None,
        effort: float | None = None,
        iterations: int | None = None,
        goal: float | None = None,
        time: float | None = None,
        ignore: Columns | None = None,
        group: str | int | None = None,
        ordered: bool = False,
        lags: Literal["auto"] | Mapping[str, int | Iterable[int]] | None = None,
        increasing: Columns | None = None,
        decreasing: Columns | None = None,
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.method = method
        self.plain = plain
        self.decay = decay
        self.max_weights = max_weights
        self.effort = effort
        self.iterations = iterations
        self.goal = goal
        self.time = time
        self.ignore = ignore
        self.group = group
        self.ordered = ordered
        self.lags = lags
        self.increasing = increasing
        self.decreasing = decreasing
        self.warm_start = warm_start
        self.random_state = random_state
        self.threads = threads
        self.progress = progress
        self.options = options

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _get_model(self) -> Model:
        if not hasattr(self, "_model"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit or load first")
        return self._model

    def _set_model(self, model: Model) -> None:
        self._model = model
        self.n_features_in_, self.target_names_ = len(model.feature_names), model.targets
        self.input_names_ = model.inputs if model.is_lagged else model.feature_names
        if model.has_feature_names:
            self.feature_names_in_ = np.array(model.feature_names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _get_initial_model(self) -> Model | None:
        return self._model if self.warm_start and hasattr(self, "_model") else None

    def _build_dataset(self, X: Any, targets: Table, sample_weight: Any, groups: Any) -> Dataset:
        initial_model = self._get_initial_model()
        if X is None and self.lags is not None:
            dataset = Dataset(Table([], []), [], has_feature_names=True)
        else:
            dataset = Dataset.from_features(X, self.group, initial_model.feature_names if initial_model else None)
        if initial_model and len(targets.fields) == len(initial_model.targets):
            targets = targets.rename_columns(initial_model.targets)
        dataset.roles |= {"task": self._task, "targets": dataset.add_columns(targets)}
        dataset.add_weights(sample_weight)
        if groups is not None:
            labels = convert_column(groups, get_series_name(groups, "group"), is_label=True)
            [dataset.roles["group"]] = dataset.add_columns(labels)
        return dataset

    def _fit_dataset(self, dataset: Dataset, set_targets: Callable[[Model], None]) -> Self:
        """Trains on dataset. The estimator changes only if there is a model, and before any warning is issued."""
        if dataset.table.row_count == 1:
            raise MolfError("a fit needs at least 2 rows, got 1 sample")
        initial_model = self._get_initial_model()
        options = build_options(self.get_params(deep=False), dataset)
        if initial_model:
            options |= dict.fromkeys(["hidden", "activation", "max_weights"])  # they selected the shape that it keeps
        file, response = run_fit(dataset.table, options, initial_model.file if initial_model else None, self.progress)
        model = Model(
            **response.result["description"],
            file=file,
            feature_names=dataset.feature_names,
            has_feature_names=dataset.has_feature_names,
        )
        set_targets(model)
        self._set_model(model)
        self.summary_: dict[str, Any] = response.result["summary"]
        self._encoded_summary = response.buffers["summary"].tobytes()
        emit_notes(response.notes)
        if response.is_interrupted:
            record_interrupt()
            emit_notes(["training was interrupted, and the model is the best so far; interrupt twice to stop a loop"])
        return self

    def _check_targets(self, y: Any) -> None:
        if y is None:
            raise MolfError(f"{type(self).__name__} requires y to be passed, but the target y is None")

    def _convert_rows(self, X: Any, y: Any, groups: Any, *, reads_targets: bool = False) -> Table:
        return self._get_model().convert_rows(type(self).__name__, X, y, groups, reads_targets=reads_targets)

    def _convert_inputs(self, X: Any, y: Any, groups: Any) -> Table:
        return self._convert_rows(X, y if self._get_model().is_lagged else None, groups)

    def _predict_rows(self, X: Any, y: Any, groups: Any, **options: Any) -> Response:
        table = self._convert_inputs(X, y, groups)
        return self._model.run_operation("predict", [table], threads=get_thread_count(self.threads), **options)

    def _get_output_shape(self) -> tuple[int, ...]:
        """Returns the shape of one row's values."""
        model = self._get_model()
        return (len(model.classes or model.targets),) if self._has_target_axis else ()

    def _decode_targets(self, values: np.ndarray) -> np.ndarray:
        """Converts one target's values in a series to those of y."""
        return values

    def predict_slopes(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Returns the derivatives of predict, or of predict_proba, with a last axis for input_names_."""
        return self._align_inputs(self._predict_rows(X, y, groups, slopes=True), "slopes")

    def _align_inputs(self, response: Response, name: str) -> np.ndarray:
        """Returns a buffer that has a value for each row, output and input, with 0 for the excluded columns of X."""
        inputs = self._model.inputs
        values = self._align_outputs(response.get_array(name, *self._get_output_shape(), len(inputs)))
        if inputs == self.input_names_:
            return values
        indices = {name: index for index, name in enumerate(inputs)}
        padded = np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)
        return padded[..., [indices.get(name, -1) for name in self.input_names_]]

    def _align_outputs(self, values: np.ndarray) -> np.ndarray:
        """Converts axis 1 from the model's outputs to the estimator's."""
        return values

    def predict_status(self, X: Any, y: Any = None, groups: Any = None) -> np.ndarray:
        """Returns "ok" for each row, or some of "outside", "filled" and "new-category", joined by "+"."""
        table = self._convert_inputs(X, y, groups)
        response = run_request(
            Request("predict", {"threads": get_thread_count(self.threads)}, self._model.file, [table])
        )
        return decode_statuses(response)

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, **options: Any
    ) -> dict[str, Any]:
        """Returns the result of `molf eval --json`: each target's errors, and the importance of the inputs."""
        dataset = Dataset(self._convert_rows(X, y, groups, reads_targets=True), [], has_feature_names=True)
        dataset.add_weights(sample_weight)
        options = {"threads": get_thread_count(self.threads), **dataset.roles, **options}
        return dict(self._model.run_operation("evaluate", [dataset.table], **options).result)

    def forecast(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        *,
        steps: int | None = None,
        future: Any = None,
        future_groups: Any = None,
        interval: float | None = None,
        **options: Any,
    ) -> Any:
        """Runs a model with lags forward from the end of the history X and y, and returns a frame.

        future holds the next rows of X. steps defaults to their number.
        """
        tables = [self._convert_rows(X, y, groups, reads_targets=True)]
        if future is not None:
            tables.append(self._convert_rows(future, None, future_groups))
        model = self._model
        response = model.run_operation("forecast", tables, steps=steps, interval=interval, **options)
        columns = decode_targets(response, model, self._decode_targets) + decode_forecast_labels(response, model)
        return build_frame(columns + decode_intervals(response, model), X, y)

    def simulate(
        self,
        X: Any = None,
        y: Any = None,
        groups: Any = None,
        *,
        warmup: int | None = None,
        interval: float | None = None,
        **options: Any,
    ) -> Any:
        """Runs a model with lags over the rows of X on its own predictions, and returns a frame with a row for each.

        It reads only the first warmup targets of each series, by default as many as the longest lag.
        """
        table = self._convert_rows(X, y, groups, reads_targets=True)
        model = self._model
        response = model.run_operation("simulate", [table], warmup=warmup, interval=interval, **options)
        columns = decode_targets(response, model, self._decode_targets) + decode_intervals(response, model)
        return build_frame(columns, X, y)

    def solve(
        self,
        *,
        minimize: Names | None = None,
        maximize: Names | None = None,
        equal: Mapping[str, Any] | None = None,
        interval: float | None = None,
        max_solutions: int | None = None,
        starts: int | None = None,
        **problem: Unpack[Problem],
    ) -> Any:
        """Returns a pandas frame of the inputs that optimize targets or give them values, as `molf solve` does.

        It raises InfeasibleError if no point satisfies the constraints.
        """
        model = self._get_model()
        options = build_problem_options({"equal": equal, "threads": self.threads, **problem})
        options |= {"interval": interval, "max_solutions": max_solutions, "starts": starts}
        objectives = {"minimize": minimize, "maximize": maximize}
        options |= {keyword: convert_to_list(names) for keyword, names in objectives.items() if names is not None}
        response = model.run_operation("solve", **options)
        columns = decode_inputs(response) + self._decode_predictions(response) + decode_intervals(response, model)
        solutions = build_frame([*columns, ("status", decode_statuses(response))])
        if not response.result["is_feasible"]:
            error = InfeasibleError("no point was found that satisfies the constraints; see this error's nearest")
            error.nearest = solutions
            raise error
        return solutions

    def _decode_predictions(self, response: Response) -> NamedColumns:
        return decode_targets(response, self._model, self._decode_targets)

    def explain(self, X: Any = None, y: Any = None, groups: Any = None, **options: Any) -> Explanation:
        """Returns the Sobol indices and the response curves, as `molf explain` does. A notebook displays them.

        X gives the distribution of the inputs. Without it, they are independent and uniform over their ranges.
        """
        tables = [] if X is None and y is None else [self._convert_inputs(X, y, groups)]
        options = {"threads": get_thread_count(self.threads), **options}
        return Explanation(**self._get_model().run_operation("explain", tables, **options).result)

    def attribute(
        self, X: Any, y: Any = None, groups: Any = None, *, background: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns Shapley values shaped like predict_slopes, and the baseline that their sum is measured from.

        background is a frame or an array that gives the distribution of the inputs. It defaults to X.
        """
        tables = [] if background is None else [self._convert_inputs(background, None, None)]
        tables.append(self._convert_inputs(X, y, groups))
        response = self._model.run_operation("attribute", tables, threads=get_thread_count(self.threads))
        baselines = np.array(response.result, np.float64).reshape(-1, *self._get_output_shape())
        return self._align_inputs(response, "attributions"), self._align_outputs(baselines)[0]

    def report(self, X: Any = None, y: Any = None, groups: Any = None, *, title: str | None = None) -> Report:
        """Returns the HTML report of the fit. A notebook displays it.

        With the training rows, it also plots the forecasts of a model with lags, and the rows of a plain fit.
        """
        model = self._get_model()
        if not hasattr(self, "_encoded_summary"):
            raise MolfError("a model file holds no summary of its fit, so a loaded model has no report; use explain")
        title = title or f"Fit of {', '.join(model.targets) if len(model.targets) <= 4 else 'many targets'}"
        tables = [] if X is None and y is None else [self._convert_rows(X, y, groups, reads_targets=True)]
        options = {"title": title, "plain": self.plain, "threads": get_thread_count(self.threads)}
        return Report(run_request(Request("report", options, model.file, tables, self._encoded_summary)).result)

    def export(self, path: FilePath, to: str | None = None, **options: Any) -> None:
        """Writes the model as `molf export` does. to defaults to the format of path's extension.

        options are those of the command, such as float32=True and name="pump".
        """
        self._get_model().run_operation("export", path=os.path.abspath(path), to=to, **options)

    def save(self, path: FilePath) -> None:
        """Writes the model file that the molf command and the Go library read. The file is replaced atomically."""
        self._get_model().run_operation("save", path=os.path.abspath(path))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a model file. The estimator has default parameters, since the file holds none."""
        return cls._from_model(read_model(path))

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        if bool(model.classes) != (cls._task == "classify"):
            actual = "classifier" if model.classes else "regressor"
            raise MolfError(f"{cls.__name__} cannot load a {actual}; use molf.load")
        estimator = cls()
        estimator._has_target_axis = len(model.classes or model.targets) > 1
        estimator._set_model(model)
        return estimator
