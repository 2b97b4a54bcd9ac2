package molf

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/explain"
	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/textlist"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// ExplainOptions configures [Model.Explain].
type ExplainOptions struct {
	// Table gives the distribution of the inputs, with their correlations. It needs no
	// targets. If it is nil, the inputs are independent and uniform over their training ranges.
	Table *table.Table
	// Outputs selects some of [Model.Outputs]. Nil selects all.
	Outputs []string
	// Threads is the number of threads. Zero uses every core.
	Threads int
}

// Explanation describes how a model's results depend on its inputs.
type Explanation struct {
	// Rows is the number of the table's rows that were sampled, or 0 without a table.
	Rows int `json:"rows"`
	// Targets has an entry for each selected output: a target or, if Classifier is set, a class's probability.
	Targets    []TargetExplanation `json:"targets"`
	Classifier bool                `json:"classifier,omitzero"`
	// Pooled is the mean of the Targets' indices, weighted by the variance of each relative to
	// its scale in training. It has no curves.
	Pooled Sensitivity `json:"pooled"`
	Notes  []string    `json:"notes,omitempty"`

	model      *Model
	analysis   *explain.Analysis
	threads    int
	mutex      sync.Mutex
	attributor *explain.Attributor // built on first use
}

// TargetExplanation explains one output.
type TargetExplanation struct {
	Name string `json:"name"`
	// Mean and StdDev are those of the predictions.
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"std_dev"`
	Sensitivity
}

// Sensitivity divides the variance of predictions between the inputs.
type Sensitivity struct {
	// Inputs follows the order of [Model.Inputs]. An input that was constant in training has indices of 0.
	Inputs []InputEffect `json:"inputs"`
	// Interactions lists the pairs of the eight strongest inputs that have an index of 0.001 or more, the largest first.
	Interactions []Interaction `json:"interactions"`
}

// InputEffect holds the Sobol indices of an input, which are fractions of the variance of the predictions.
type InputEffect struct {
	Name string `json:"name"`
	// First is the fraction that this input alone determines, Var(E[y|x])/Var(y).
	First float64 `json:"first"`
	// Total is the fraction that all the other inputs together leave undetermined.
	Total float64 `json:"total"`
	// Dependent is set if the table shows that the input depends on others. First then includes
	// their effects, and Total excludes what they can substitute for, so First may be the larger.
	Dependent bool `json:"dependent,omitzero"`
	// Curve is nil if the input is constant, or is among the weakest of very many.
	Curve *Curve `json:"curve,omitempty"`
}

// Interaction is the fraction of the variance in all the terms that contain two inputs.
type Interaction struct {
	Inputs [2]string `json:"inputs"`
	Total  float64   `json:"total"`
}

// Curve is the response of an output to one input: its accumulated local effect, plus the mean prediction.
// For a class it is the effect alone: a change in probability, whose mean is 0.
type Curve struct {
	Kind table.Kind `json:"kind"`
	// X holds values of a number or a time (in Unix seconds), and Levels those of text or a Boolean.
	X      []float64 `json:"x,omitempty"`
	Levels []string  `json:"levels,omitempty"`
	Y      []float64 `json:"y"`
}

// Explain computes each input's Sobol indices and response curve, and the strongest interactions.
// With a table it evaluates the model only at combinations of inputs that are like the table's.
// Its work and memory are bounded, and its result does not depend on the number of threads.
func (m *Model) Explain(ctx context.Context, options ExplainOptions) (*Explanation, error) {
	if m == nil || m.inner == nil {
		return nil, errEmptyModel
	}
	if err := (Options{Threads: options.Threads}).validateResources(); err != nil {
		return nil, err
	}
	outputs, err := m.findOutputs(options.Outputs)
	if err != nil {
		return nil, err
	}
	e := &Explanation{Classifier: m.inner.IsClassifier(), model: m, threads: options.Threads}
	var columns [][]float64
	if options.Table != nil {
		if columns, err = m.sampleTable(ctx, options.Table); err != nil {
			return nil, err
		}
		e.Rows, e.Notes = len(columns[0]), m.describeUnseenValues(columns)
	} else if m.Lagged() {
		e.Notes = append(e.Notes, "lagged values were taken as independent, which they rarely are; give a table to respect their correlations")
	}
	pool := parallel.NewPool(options.Threads)
	defer pool.Close()
	if e.analysis, err = explain.Analyze(ctx, pool, m.inner, outputs, columns); err != nil {
		return nil, err
	}
	a, names := e.analysis, m.Outputs()
	for k, o := range outputs {
		target := TargetExplanation{names[o], a.Means[k], a.StdDevs[k], e.buildSensitivity(func(indices []float64) float64 { return indices[k] })}
		for i, in := range a.Inputs {
			target.Inputs[i].Curve = convertCurve(&m.inner.Schema.Inputs[i], in.Curve, k)
		}
		e.Targets = append(e.Targets, target)
	}
	totalWeight := cmp.Or(floats.Sum(a.Weights), 1)
	e.Pooled = e.buildSensitivity(func(indices []float64) float64 { return floats.Dot(indices, a.Weights) / totalWeight })
	return e, nil
}

// findOutputs returns the indices of the named outputs, or of all if there are no names.
func (m *Model) findOutputs(names []string) (indices []int, err error) {
	outputs := m.Outputs()
	if len(names) == 0 {
		names = outputs
	}
	for _, name := range names {
		index := slices.Index(outputs, name)
		if index < 0 {
			return nil, usage.Errorf("the model has no target or class %q; it has %s", name, formatNames(outputs))
		}
		if !slices.Contains(indices, index) {
			indices = append(indices, index)
		}
	}
	return indices, nil
}

func formatNames(names []string) string { return textlist.Format(names, 12, strconv.Quote) }

// sampleTable returns the raw columns of a uniform sample of t, in random order.
func (m *Model) sampleTable(ctx context.Context, t *table.Table) ([][]float64, error) {
	if _, _, isSharded := t.Share(); isSharded {
		return nil, usage.Errorf("Table must be whole, got a shard of a table")
	}
	inputs, size := m.inner.Schema.Inputs, explain.GetSampleSize(m.inner)
	// A row that lacks its history, as the first rows of a series do, is used only if most are like it.
	complete, all := split.NewSample[rawRow](size), split.NewSample[rawRow](size)
	for chunk, err := range m.newRawReader().readChunks(t) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for row := range chunk.statuses {
			key := split.MixHash(0, uint64(chunk.firstRow+row))
			if key > all.Limit && key > complete.Limit {
				continue
			}
			values, hasHistory := make(rawRow, len(inputs)), true
			encode.GatherRow(values, chunk.columns, row)
			for i, v := range values {
				hasHistory = hasHistory && (inputs[i].Lag == 0 || inputs[i].Unused || !math.IsNaN(v))
			}
			if all.Add(split.SampledRow[rawRow]{Key: key, Values: values}); hasHistory {
				complete.Add(split.SampledRow[rawRow]{Key: key, Values: values})
			}
		}
	}
	all.Compact()
	if complete.Compact(); 2*len(complete.Rows) > len(all.Rows) {
		all = complete
	}
	if len(all.Rows) < 2 {
		return nil, t.Errorf(-1, -1, "an explanation needs at least 2 rows, got %d", len(all.Rows))
	}
	return transposeRows(all.Rows, func(row split.SampledRow[rawRow]) []float64 { return row.Values }), nil
}

// describeUnseenValues returns a note if some sampled rows have values that training did not.
func (m *Model) describeUnseenValues(columns [][]float64) []string {
	statuses := make([]Status, len(columns[0]))
	m.addStatuses(statuses, columns)
	count := len(slices.DeleteFunc(statuses, func(s Status) bool { return s&(StatusOutside|StatusNewCategory) == 0 }))
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("in %d of %d rows, an input is outside the training range or is a new category", count, len(columns[0]))}
}

type rawRow []float64

// Merge is never called, since the keys of rows are distinct.
func (r rawRow) Merge(rawRow) rawRow { return r }

// buildSensitivity converts the analysis, given a function from the indices of all outputs to one index.
func (e *Explanation) buildSensitivity(reduce func(indices []float64) float64) (s Sensitivity) {
	const minInteraction = 0.001
	inputs := e.model.inner.Schema.Inputs
	for i, in := range e.analysis.Inputs {
		effect := InputEffect{Name: inputs[i].Name, Dependent: in.IsDependent}
		if in.Total != nil {
			effect.First, effect.Total = reduce(in.First), reduce(in.Total)
		}
		s.Inputs = append(s.Inputs, effect)
	}
	for _, pair := range e.analysis.Interactions {
		if index := reduce(pair.Indices); index >= minInteraction {
			s.Interactions = append(s.Interactions, Interaction{[2]string{inputs[pair.Inputs[0]].Name, inputs[pair.Inputs[1]].Name}, index})
		}
	}
	slices.SortStableFunc(s.Interactions, func(a, b Interaction) int { return cmp.Compare(b.Total, a.Total) })
	return s
}

// convertCurve returns the curve of output k.
func convertCurve(in *encode.Input, curve *explain.Curve, k int) *Curve {
	if curve == nil {
		return nil
	}
	converted := &Curve{Kind: table.Kind(in.Kind), Y: curve.Responses[k]}
	if in.Kind != encode.Category && in.Kind != encode.Boolean {
		converted.X = slices.Clone(curve.Values)
		return converted
	}
	for _, v := range curve.Values {
		converted.Levels = append(converted.Levels, formatLevel(in, v))
	}
	return converted
}

// formatLevel returns the text of a raw value of a category or a Boolean.
func formatLevel(in *encode.Input, v float64) string {
	switch {
	case math.IsNaN(v):
		return "(missing)"
	case in.Kind == encode.Boolean:
		return strconv.FormatBool(v != 0)
	case v == encode.UnknownLevel:
		return "(not in training)"
	}
	return in.Levels[int(v)]
}

// Attributions divides the predictions of consecutive rows between the inputs. For each
// of [Explanation.Targets] k and row r, Values[k][r] = Baselines[k] + Σᵢ Inputs[k][i][r].
type Attributions struct {
	FirstRow  int           // the index of the first row in the table
	Baselines []float64     // the mean predictions over the explanation's sample
	Values    [][]float64   // the predictions
	Inputs    [][][]float64 // for each target and each of [Model.Inputs]
	Status    []Status
}

// Attribute yields the attributions of every row of t, in batches of bounded size, and stops after an error.
// They estimate Shapley values against the explanation's own table, which need not be t.
func (e *Explanation) Attribute(ctx context.Context, t *table.Table) iter.Seq2[*Attributions, error] {
	return func(yield func(*Attributions, error) bool) {
		pool := parallel.NewPool(e.threads)
		defer pool.Close()
		attributor, err := e.getAttributor(ctx, pool)
		if err != nil {
			yield(nil, err)
			return
		}
		for chunk, err := range e.model.newRawReader().readChunks(t) {
			if err != nil {
				yield(nil, err)
				return
			}
			for start := 0; start < len(chunk.statuses); start += attributor.GetBatchRowCount() {
				end := min(start+attributor.GetBatchRowCount(), len(chunk.statuses))
				batch := &Attributions{FirstRow: chunk.firstRow + start, Baselines: slices.Clone(attributor.Baselines), Status: chunk.statuses[start:end]}
				raw := sliceRows(chunk.columns, start, end)
				e.model.addStatuses(batch.Status, raw)
				if batch.Values, batch.Inputs = attributor.AttributeRows(ctx, pool, raw); ctx.Err() != nil {
					yield(nil, ctx.Err())
					return
				}
				if !yield(batch, nil) {
					return
				}
			}
		}
	}
}

func (e *Explanation) getAttributor(ctx context.Context, pool *parallel.Pool) (_ *explain.Attributor, err error) {
	if e.analysis == nil {
		return nil, usage.Errorf("the explanation must come from Model.Explain")
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.attributor == nil {
		e.attributor, err = e.analysis.NewAttributor(ctx, pool)
	}
	return e.attributor, err
}
