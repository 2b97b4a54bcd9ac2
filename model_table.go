package molf

import (
	"maps"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/score"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// PredictOptions selects the results beside the predicted values.
type PredictOptions struct {
	// Interval requests prediction intervals with this coverage, such as 0.9. See [Model.Interval].
	Interval float64
	// Slopes requests derivatives. See [Model.Slopes].
	Slopes bool
	// Thresholds sets a classifier's operating point, by label: a class is predicted if and only if its probability
	// is at least its threshold, unless another exceeds its own by a larger ratio. Other rows get the most probable other class.
	Thresholds map[string]float64
	// Threads is the number of threads. Zero uses every core.
	Threads int
}

// Predictions holds a table's results as columns, each with a value for every row.
type Predictions struct {
	Values    [][]float64   // for each of [Model.Outputs]
	Labels    []string      // a classifier's most probable class, or the one that the thresholds select
	Low, High [][]float64   // for each target, if an interval was requested
	Slopes    [][][]float64 // for each output and each of [Model.Inputs], if requested
	Status    []Status
}

// PredictTable predicts every row of t. Columns match by name, in any order;
// extra ones are ignored, and a missing one is an error.
func (m *Model) PredictTable(t *table.Table, options PredictOptions) (*Predictions, error) {
	p, err := m.NewPredictor(options)
	if err != nil {
		return nil, err
	}
	return p.Predict(t)
}

// Predictor predicts a stream of tables, such as the batches of a [table.Stream].
type Predictor struct {
	model      *Model
	options    PredictOptions
	reader     *rawReader
	thresholds score.Thresholds
}

// NewPredictor returns a predictor that has seen no rows.
func (m *Model) NewPredictor(options PredictOptions) (*Predictor, error) {
	if options.Interval != 0 {
		if err := m.validateLevel(options.Interval); err != nil {
			return nil, err
		}
	}
	thresholds, err := m.resolveThresholds(options.Thresholds)
	if err != nil {
		return nil, err
	}
	return &Predictor{m, options, m.newRawReader(), thresholds}, nil
}

// Predict is [Model.PredictTable] for the next table. If the model is Lagged,
// each table continues the one before, and a value from before the first row is
// missing. Otherwise calls may be concurrent.
func (p *Predictor) Predict(t *table.Table) (*Predictions, error) {
	out := p.allocatePredictions(t.Rows())
	for chunk, err := range p.reader.readChunks(t) {
		if err != nil {
			return nil, err
		}
		copy(out.Status[chunk.firstRow:], chunk.statuses)
		p.model.runInParallel(p.options.Threads, len(chunk.statuses), func(start, end int) {
			p.predictRange(out, sliceRows(chunk.columns, start, end), chunk.firstRow+start)
		})
	}
	return out, nil
}

func (p *Predictor) allocatePredictions(rows int) *Predictions {
	m := p.model.inner
	inputs, outputs := len(m.Schema.Inputs), m.Schema.CountOutputs()
	out := &Predictions{Values: model.NewColumns(outputs, rows), Status: make([]Status, rows)}
	if m.IsClassifier() {
		out.Labels = make([]string, rows)
	}
	if p.options.Interval != 0 {
		out.Low, out.High = model.NewColumns(outputs, rows), model.NewColumns(outputs, rows)
	}
	if p.options.Slopes {
		out.Slopes = slices.Collect(slices.Chunk(model.NewColumns(outputs*inputs, rows), inputs))
	}
	return out
}

// predictRange sets the predictions of the rows that start at firstRow.
func (p *Predictor) predictRange(out *Predictions, raw [][]float64, firstRow int) {
	m, end := p.model.inner, firstRow+len(raw[0])
	values := sliceRows(out.Values, firstRow, end)
	m.PredictColumns(values, raw)
	p.model.addStatuses(out.Status[firstRow:end], raw)
	if out.Labels != nil {
		for i := range raw[0] {
			out.Labels[firstRow+i] = m.Schema.GetClasses()[p.thresholds.SelectClass(values, i)]
		}
	}
	if out.High != nil {
		halfWidths := sliceRows(out.High, firstRow, end)
		m.ComputeHalfWidths(halfWidths, raw, p.options.Interval)
		for j, column := range values {
			for i, v := range column {
				out.Low[j][firstRow+i], halfWidths[j][i] = m.Schema.Targets[j].ComputeBounds(v, halfWidths[j][i])
			}
		}
	}
	if out.Slopes != nil {
		row, slopes := make([]float64, len(raw)), make([]float64, len(values)*len(raw))
		columns := slices.Concat(out.Slopes...)
		for i := range raw[0] {
			encode.GatherRow(row, raw, i)
			m.ComputeJacobian(slopes, row)
			for k, slope := range slopes {
				columns[k][firstRow+i] = slope
			}
		}
	}
}

// addStatuses adds the flags of raw columns to the statuses of their rows.
func (m *Model) addStatuses(statuses []Status, raw [][]float64) {
	for j := range raw {
		encode.AddStatus(statuses, &m.inner.Schema.Inputs[j], raw[j])
	}
}

// resolveThresholds validates thresholds, and orders them like the model's classes.
func (m *Model) resolveThresholds(thresholdsByLabel map[string]float64) (score.Thresholds, error) {
	if len(thresholdsByLabel) == 0 {
		return nil, nil
	}
	classes := m.inner.Schema.GetClasses()
	if classes == nil {
		return nil, usage.Errorf("a threshold applies only to a classifier, but this model predicts numbers")
	}
	thresholds, index := make(score.Thresholds, len(classes)), encode.NewLevelIndex(classes)
	for _, label := range slices.Sorted(maps.Keys(thresholdsByLabel)) {
		switch class, threshold := int(index.FindLevel(label)), thresholdsByLabel[label]; {
		case class == encode.UnknownLevel:
			return nil, usage.Errorf("a threshold must name one of the classes %s, got %q", formatNames(classes), label)
		case !(threshold > 0 && threshold <= 1):
			return nil, usage.Errorf("the threshold of %q must be above 0 and at most 1, got %g", label, threshold)
		case thresholds[class] != 0:
			return nil, usage.Errorf("the class %q has two thresholds", classes[class])
		default:
			thresholds[class] = threshold
		}
	}
	return thresholds, nil
}

func sliceRows(columns [][]float64, start, end int) [][]float64 {
	sliced := make([][]float64, len(columns))
	for j, column := range columns {
		sliced[j] = column[start:end]
	}
	return sliced
}
