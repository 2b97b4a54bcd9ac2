package analysis

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
)

// buildColumnReaders returns, for each input other than a lagged target, its column as a function of the row index.
func (f *seriesSet) buildColumnReaders(s *series) ([]columnReader, error) {
	inputs, stepCount := f.model.Schema.Inputs, s.stepCount
	readers := make([]columnReader, len(inputs))
	for i, input := range inputs {
		column := f.inputColumns[i]
		if column < 0 {
			continue
		}
		if readers[i] = s.getColumn(column); input.Unused {
			continue
		}
		if input.Kind == encode.Time || column == f.timeColumn {
			if times := f.extendTimes(s, column); times != nil {
				readers[i] = times
				continue
			}
		}
		if futureCount := s.countFutureValues(column); futureCount < stepCount-input.Lag {
			return nil, fmt.Errorf("%d steps need %d future values of %q, but there are %d; give them in a table of future rows, "+
				"or in rows with no target at the end of the history", stepCount, stepCount-input.Lag, input.GetColumnName(), futureCount)
		}
	}
	return readers, nil
}

func (s *series) listPastValues(column int) (values []float64) {
	for _, row := range s.rows[:s.pastRowCount] {
		if isPresent(row[column]) {
			values = append(values, row[column])
		}
	}
	return values
}

// estimateLevel returns the mean of a target's observed values, or its last class. With none it uses the training rows.
func (f *seriesSet) estimateLevel(target int, observed []float64) float64 {
	switch isClassifier := f.model.IsClassifier(); {
	case isClassifier && len(observed) == 0:
		return 0
	case isClassifier:
		return observed[len(observed)-1]
	case len(observed) == 0:
		return f.model.Schema.Targets[target].DecodeOutput(0)
	}
	return stat.Mean(observed, nil)
}

// seriesRun is the state of a model that runs along one series.
type seriesRun struct {
	*seriesSet
	simulator              *model.Simulator
	readers                []columnReader
	errors                 *errorPropagator // nil without intervals
	pastRowCount, nextStep int
	isFilled               bool      // see Trajectory
	inputs                 []float64 // of the latest step
	state                  []float64 // of the simulator
	targets                []float64 // of at least the latest maxLag rows
}

func (r *seriesRun) predictRow(row int) (predictions []float64) {
	for i, read := range r.readers {
		if read != nil {
			r.inputs[i] = read(row - r.model.Schema.Inputs[i].Lag)
		}
	}
	r.targets = r.simulator.AppendStep(r.targets, r.state, r.inputs)
	return r.targets[len(r.targets)-r.timeColumn:]
}

// replayPast runs along the past rows, and replaces the predictions by the targets that are present.
func (r *seriesRun) replayPast(s *series) {
	previous := make([]float64, r.timeColumn)
	for j := range previous {
		observed := s.listPastValues(j)
		previous[j] = r.estimateLevel(j, observed[:min(len(observed), 1)])
	}
	r.targets = append(r.targets, slices.Repeat(previous, r.maxLag)...)
	for row, values := range s.rows[:s.pastRowCount] {
		predictions := r.predictRow(row)
		if row < r.maxLag { // the lags reach before the first row
			copy(predictions, previous)
			clear(r.state)
		} else if r.errors != nil {
			r.errors.addResiduals(predictions, values)
		}
		for j, v := range values[:r.timeColumn] {
			if isPresent(v) {
				predictions[j] = v
			} else if row >= s.pastRowCount-r.maxLag {
				r.isFilled = true
			}
		}
		previous = predictions
	}
}

// startRun returns a run that is at the end of the past rows of s.
func (f *seriesSet) startRun(s *series) (*seriesRun, error) {
	readers, err := f.buildColumnReaders(s)
	if err != nil {
		return nil, err
	}
	r := &seriesRun{seriesSet: f, simulator: model.NewSimulator(f.model), readers: readers, inputs: make([]float64, len(readers)), pastRowCount: s.pastRowCount}
	r.state = r.simulator.NewState()
	if f.level != 0 {
		r.errors = newErrorPropagator(f.model, f.level, f.observedRowCount-f.maxLag)
	}
	r.replayPast(s)
	return r, nil
}

// computeSteps runs the model on its own predictions for count more rows.
func (r *seriesRun) computeSteps(ctx context.Context, count int) (Trajectory, error) {
	schema, t := r.model.Schema, Trajectory{IsFilled: r.isFilled}
	start := r.maxLag * r.timeColumn
	r.targets = append(make([]float64, 0, start+count*r.timeColumn), r.targets[len(r.targets)-start:]...)
	requiredInputs := listRequiredInputs(schema)
	for range count {
		step := r.nextStep
		r.nextStep++
		if step%1024 == 0 && ctx.Err() != nil {
			return t, ctx.Err()
		}
		predictions := r.predictRow(r.pastRowCount + step)
		for _, i := range requiredInputs {
			if math.IsNaN(r.inputs[i]) {
				return t, fmt.Errorf("step %d needs %q, which is missing, and training had too few missing values in it to model them; supply the value", step+1, schema.Inputs[i].Name)
			}
		}
		if slices.ContainsFunc(r.simulator.Results, func(v float64) bool { return !(math.Abs(v) <= math.MaxFloat64) }) {
			return t, fmt.Errorf("the forecast diverges, and overflows at step %d", step+1)
		}
		if r.errors != nil {
			low, high := r.errors.advanceStep(predictions, r.inputs)
			t.Low, t.High = append(t.Low, low), append(t.High, high)
		}
	}
	t.Steps = splitRows(slices.Clone(r.targets[start:]), r.timeColumn) // the caller may change it
	return t, nil
}

// listRequiredInputs lists the used inputs that have no missing-value indicator. Mean
// imputation of one would add an error that propagates to every later step.
func listRequiredInputs(schema *encode.Schema) (required []int) {
	hasIndicator := make([]bool, len(schema.Inputs))
	for _, feature := range schema.Features {
		hasIndicator[feature.Input] = hasIndicator[feature.Input] || feature.IsMissingIndicator()
	}
	for i, input := range schema.Inputs {
		if !input.Unused && !hasIndicator[i] {
			required = append(required, i)
		}
	}
	return required
}
