package molf

// CrossValidation is the result of [CrossValidate].
type CrossValidation struct {
	// TrainMSE and TestMSE are means over the folds of E: see [Summary.TrainMSE].
	TrainMSE float64 `json:"train_mse"`
	TestMSE  float64 `json:"test_mse"`
	// TestMSEStdDev is the standard deviation of the folds' test errors.
	TestMSEStdDev float64 `json:"test_mse_std_dev"`
	// Targets pools the folds: HeldOut and Linear are over every tested row.
	Targets  []TargetSummary `json:"targets"`
	Forecast []ForecastScore `json:"forecast,omitempty"` // with lags
	Folds    []Fold          `json:"folds"`
	// Interrupted says that the context was canceled, so that Folds has only those that finished.
	Interrupted bool     `json:"interrupted,omitzero"`
	Notes       []string `json:"notes,omitempty"`
	Seconds     float64  `json:"seconds"`
}

// Fold is one fit of a cross-validation.
type Fold struct {
	TrainRows  int     `json:"train_rows"`
	TestRows   int     `json:"test_rows"`
	TrainMSE   float64 `json:"train_mse"`
	TestMSE    float64 `json:"test_mse"`
	Hidden     []int   `json:"hidden"`
	Iterations int     `json:"iterations"`
	Stop       Stop    `json:"stop"`
	Seconds    float64 `json:"seconds"`
}

// Comparison is the result of [Compare].
type Comparison struct {
	Hidden  []int          `json:"hidden"` // the size that every method trained
	Methods []MethodResult `json:"methods"`
	// Interrupted says that the context was canceled, so that only the runs that every method finished count.
	Interrupted bool     `json:"interrupted,omitzero"`
	Notes       []string `json:"notes,omitempty"`
	Seconds     float64  `json:"seconds"`
}

// MethodResult averages one method's runs.
type MethodResult struct {
	Method string `json:"method"`
	// The means over Runs. HeldOutMSE is nil when no rows were held out.
	TrainMSE   float64  `json:"train_mse"`
	HeldOutMSE *float64 `json:"held_out_mse,omitempty"`
	Iterations float64  `json:"iterations"`
	Multiplies float64  `json:"multiplies"`
	Seconds    float64  `json:"seconds"`
	// History is the mean of the runs' histories, iteration by iteration. A run
	// that has ended keeps its last values.
	History []Iteration `json:"history"`
	Runs    []Run       `json:"runs"`
}

// Run is one fit of a comparison.
type Run struct {
	Seed       uint64   `json:"seed"`
	TrainMSE   float64  `json:"train_mse"`
	HeldOutMSE *float64 `json:"held_out_mse,omitempty"`
	Iterations int      `json:"iterations"`
	Multiplies float64  `json:"multiplies"`
	Seconds    float64  `json:"seconds"`
	Stop       Stop     `json:"stop"`
}

// Evaluation is the result of [Evaluate].
type Evaluation struct {
	Rows int `json:"rows"` // that have a target
	// MSE is E: see [Summary.TrainMSE].
	MSE         float64         `json:"mse"`
	Targets     []TargetScore   `json:"targets"`
	Forecast    []ForecastScore `json:"forecast,omitempty"` // for a model with lags
	Importance  []Importance    `json:"importance"`
	Diagnostics *Diagnostics    `json:"-"`
	Notes       []string        `json:"notes,omitempty"`
}

// TargetScore is the score of a named target.
type TargetScore struct {
	Name string `json:"name"`
	Score
	// Sample holds at most 2,000 rows to plot. It is empty for classes.
	Sample []Point `json:"-"`
}

// Point is one row's actual and predicted value of a target.
type Point struct{ Actual, Predicted float64 }
