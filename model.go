package molf

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// ErrUsage marks an error in how the package was called, such as an option that
// does not apply, as opposed to an error in the data. Test for it with [errors.Is].
var ErrUsage = usage.Err

// Model is a fitted model with the encoding of its columns, so it
// takes raw values and gives raw results. It never changes, and is safe for concurrent use.
//
// A row has one value for each of [Model.Inputs]: a number, 0 or 1 for false or
// true, Unix seconds for a time, the value that [Model.Category] gives for text,
// or NaN for a missing value. Its results are one value for each of [Model.Outputs].
type Model struct {
	inner      *model.Model
	textInputs map[string]textInput // by name; Booleans included

	getRecordReadings func() []table.Reading
}

type textInput struct {
	getMatcher func() *spelling.Matcher // built on first use
	isBoolean  bool
}

func newModel(inner *model.Model) *Model {
	m := &Model{inner: inner, textInputs: map[string]textInput{}}
	m.getRecordReadings = sync.OnceValue(m.buildRecordReadings)
	for _, in := range inner.Schema.Inputs {
		if in.Kind == encode.Category || in.Kind == encode.Boolean {
			m.textInputs[in.Name] = textInput{sync.OnceValue(func() *spelling.Matcher { return inner.BuildMatcher(in) }), in.Kind == encode.Boolean}
		}
	}
	return m
}

// Category returns the value that encodes text in the named text or Boolean input, in any spelling
// that a table may have. A category that training never saw has one too, and "" or a spelling
// such as "NA" is a missing value.
func (m *Model) Category(input, text string) (float64, error) {
	in, ok := m.textInputs[input]
	if !ok {
		return 0, usage.Errorf("the model has no text input named %q", input)
	}
	value := in.getMatcher().FindValue(text)
	if in.isBoolean && value == spelling.Unknown {
		return 0, fmt.Errorf("input %q must be true or false, got %q", input, text)
	}
	return value, nil
}

// Predict sets out to the results for one row: the targets' values or, for a
// classifier, each class's probability. It does not allocate.
func (m *Model) Predict(out, in []float64) error {
	if err := m.validateRow(out, m.inner.Schema.CountOutputs(), in); err != nil {
		return err
	}
	m.inner.PredictRow(out, in)
	return nil
}

// PredictRows is [Model.Predict] for each row of in, and several times faster.
// It uses every core when there is enough work.
func (m *Model) PredictRows(out, in [][]float64) error {
	if len(out) != len(in) {
		return usage.Errorf("out must have %d rows, like in, got %d", len(in), len(out))
	}
	outputCount := m.inner.Schema.CountOutputs()
	var failed atomic.Bool
	m.runInParallel(0, len(in), func(start, end int) {
		for i := start; i < end; i++ {
			if m.validateRow(out[i], outputCount, in[i]) != nil {
				failed.Store(true)
				return
			}
		}
		m.inner.PredictRows(out[start:end], in[start:end])
	})
	for i := 0; failed.Load(); i++ {
		if err := m.validateRow(out[i], outputCount, in[i]); err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	return nil
}

// runInParallel divides rows between threads, if there are enough to amortize starting them.
func (m *Model) runInParallel(threadCount, rowCount int, run func(start, end int)) {
	rowsPerTask := m.inner.GetRowsPerTask()
	var pool *parallel.Pool
	if rowCount > 4*rowsPerTask {
		pool = parallel.NewPool(threadCount)
		defer pool.Close()
	}
	pool.RunTasks((rowCount+rowsPerTask-1)/rowsPerTask, func(_, task int) { run(task*rowsPerTask, min((task+1)*rowsPerTask, rowCount)) })
}

// Label returns the class with the largest of a classifier's probabilities. For other models it is empty.
func (m *Model) Label(probabilities []float64) string {
	classes := m.inner.Schema.GetClasses()
	if classes == nil || len(probabilities) != len(classes) {
		return ""
	}
	return classes[max(0, slices.Index(probabilities, slices.Max(probabilities)))]
}

// Slopes sets dst[o*len(in)+i] to the derivative of result o with respect to
// input i, in their own units (a second, for a time). It is 0 for text and for a
// missing value. Slopes does not allocate.
func (m *Model) Slopes(dst, in []float64) error {
	if err := m.validateRow(dst, m.inner.Schema.CountOutputs()*len(m.inner.Schema.Inputs), in); err != nil {
		return err
	}
	m.inner.ComputeJacobian(dst, in)
	return nil
}

// Interval sets low and high to a prediction interval for each target, with the
// coverage level, such as 0.9. Intervals are calibrated on validation rows, and are wider
// where the model is less certain. A classifier has none, nor has a Plain fit.
func (m *Model) Interval(low, high, in []float64, level float64) error {
	if err := m.validateLevel(level); err != nil {
		return err
	}
	if err := m.validateRow(high, m.inner.Schema.CountOutputs(), in); err != nil {
		return err
	}
	if err := m.Predict(low, in); err != nil {
		return err
	}
	m.inner.ComputeHalfWidths(slices.Collect(slices.Chunk(high, 1)), slices.Collect(slices.Chunk(in, 1)), level)
	for j, halfWidth := range high {
		low[j], high[j] = m.inner.Schema.Targets[j].ComputeBounds(low[j], halfWidth)
	}
	return nil
}

func (m *Model) validateLevel(level float64) error {
	switch {
	case !(level > 0 && level < 1):
		return usage.Errorf("the interval level must be between 0 and 1, such as 0.9, got %g", level)
	case m.inner.IsClassifier():
		return usage.Errorf("a classifier gives probabilities, not intervals")
	case m.inner.Noise == nil:
		return usage.Errorf("this model has no intervals, because its fit (a plain one, or that of a lookup table) held out no rows to calibrate them on")
	}
	return nil
}

// validateRow checks the values of in and the length of out.
func (m *Model) validateRow(out []float64, resultCount int, in []float64) error {
	inputs := m.inner.Schema.Inputs
	switch {
	case len(in) != len(inputs):
		return usage.Errorf("the model has %d inputs, but the row has %d values", len(inputs), len(in))
	case len(out) != resultCount:
		return usage.Errorf("the output slice must have length %d, got %d", resultCount, len(out))
	}
	for i, v := range in {
		if math.IsInf(v, 0) {
			return fmt.Errorf("input %q is infinite", inputs[i].Name)
		}
	}
	for i := 0; len(m.textInputs) > 0 && i < len(in); i++ {
		if inputs[i].Levels != nil && in[i] > math.Floor(in[i]) {
			return usage.Errorf("input %q is text, and %g is not a category code", inputs[i].Name, in[i])
		}
	}
	return nil
}

// Status flags a row whose prediction is less reliable. Zero means no flag.
type Status uint8

// The flags of a Status.
const (
	StatusOutside     = Status(encode.OutOfRange)      // an input lies outside the training range
	StatusFilled      = Status(encode.Imputed)         // a missing value was imputed
	StatusNewCategory = Status(encode.UnknownCategory) // a category was not seen in training
)

// String gives "ok", or the flags as "outside", "filled" and "new-category", joined by "+".
func (s Status) String() string {
	return [...]string{
		"ok", "outside", "filled", "outside+filled",
		"new-category", "outside+new-category", "filled+new-category", "outside+filled+new-category",
	}[s&7]
}

// Status returns the status of a row.
func (m *Model) Status(in []float64) (Status, error) {
	if err := m.validateRow(nil, 0, in); err != nil {
		return 0, err
	}
	return Status(m.inner.Schema.ComputeStatus(in)), nil
}
