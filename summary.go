package molf

// Summary describes a fit.
type Summary struct {
	Method string `json:"method"`
	Task   Task   `json:"task"`
	// Networks are those that the model averages, and Weights counts theirs together.
	// Hidden and Activation are the first one's.
	Networks   []Network `json:"networks"`
	Weights    int       `json:"weights"`
	Hidden     []int     `json:"hidden"`
	Activation string    `json:"activation"`
	Rows       int       `json:"rows"` // trained on

	Iterations int  `json:"iterations"`
	Stop       Stop `json:"stop"`
	// TrainMSE is the papers' E: the squared error in the targets' own units,
	// summed over targets and averaged over the training rows. For classes it is
	// that of the probabilities against 0 and 1.
	TrainMSE float64 `json:"train_mse"`
	// Seconds covers all of Fit.
	Seconds float64 `json:"seconds"`

	Targets    []TargetSummary `json:"targets"`
	Forecast   []ForecastScore `json:"forecast,omitempty"`   // with lags: on the rows held out, or else on all
	Importance []Importance    `json:"importance,omitempty"` // not under Plain: see [Evaluate]
	Choices    []string        `json:"choices,omitempty"`    // what was chosen, in short phrases
	Notes      []string        `json:"notes,omitempty"`      // such as rows that were excluded
	Columns    []Column        `json:"columns"`
	History    []Iteration     `json:"history"`
	// Diagnostics is from held-out rows, if there are any. It is nil whenever Importance is.
	Diagnostics *Diagnostics `json:"-"`
	// Previews is nil unless the caller sets it from [Model.PreviewForecasts], for a report to plot.
	Previews *Previews `json:"-"`
}

// Stop is why training ended.
type Stop string

// The reasons for stopping.
const (
	StopIterations  Stop = "iterations"  // the cap on iterations was reached
	StopGoal        Stop = "goal"        // the training error reached the goal
	StopTime        Stop = "time"        // the time limit was reached
	StopConverged   Stop = "converged"   // no step lowers the error
	StopSaturated   Stop = "saturated"   // OLL's penalty grew without a gain
	StopValidation  Stop = "validation"  // the held-out error stopped falling
	StopBudget      Stop = "budget"      // the automatic fit spent its counted work
	StopInterrupted Stop = "interrupted" // the context was canceled; the model is the best so far
)

// Iteration records one step of training. Multiplies and Seconds are cumulative.
type Iteration struct {
	// TrainMSE is E in the targets' own units. Without Plain, several targets are
	// each standardized, and it is their mean variance times the standardized E.
	// For classes it is the cross-entropy.
	TrainMSE   float64 `json:"train_mse"`
	Multiplies float64 `json:"multiplies"`
	Seconds    float64 `json:"seconds"`
	// Groups is the number of learning factors per unit, where the method adapts it.
	Groups int `json:"groups,omitzero"`
}

// TargetSummary gives one target's errors.
type TargetSummary struct {
	Name  string `json:"name"`
	Train Score  `json:"train"`
	// HeldOut is the error on rows not trained on, and Linear that of a linear
	// fit on the same rows. They are nil when no rows were held out.
	HeldOut *Score `json:"held_out,omitempty"`
	Linear  *Score `json:"linear,omitempty"`
	// Sample holds at most 2,000 rows to plot: held-out ones if there are any.
	// It is empty for classes, and after a plain fit: see [Evaluate].
	Sample []Point `json:"-"`
}

// Score measures the predictions of one target, in its own units. Means are weighted.
type Score struct {
	Rows int `json:"rows"` // that have this target

	RMSE     float64 `json:"rmse"`
	MAE      float64 `json:"mae"`
	MaxError float64 `json:"max_error"`
	StdDev   float64 `json:"std_dev"` // of the actual values: the RMSE of their mean
	R2       float64 `json:"r2"`

	// Classes is set for a classifier, whose errors above are those of the probabilities.
	Classes *ClassScore `json:"classes,omitempty"`
}

// ForecastScore gives the RMSE of a target of a model with lags.
type ForecastScore struct {
	Name string `json:"name"`
	Rows int    `json:"rows"`
	// OneStep predicts each row from the true past; Persistence repeats the row before.
	OneStep     float64 `json:"one_step_rmse"`
	Persistence float64 `json:"persistence_rmse"`
	// FreeRun feeds the model its own predictions, for at most Horizon consecutive rows;
	// FreeRunPersistence repeats the last value before each run.
	FreeRun            float64 `json:"free_run_rmse"`
	FreeRunPersistence float64 `json:"free_run_persistence_rmse"`
	Horizon            int     `json:"horizon"`
	// SeasonalNaive repeats the last season before each run. It is nil unless the dates have a season.
	SeasonalNaive *float64 `json:"seasonal_naive_rmse,omitempty"`
}

// Importance measures how much a model depends on one input.
type Importance struct {
	Name string `json:"name"`
	// Share is the input's part of the squared change in the predictions when each
	// input in turn is taken from another row. The shares sum to 1, or are all 0.
	Share float64 `json:"share"`
}
