package dynamics

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/transform"
)

// design holds rows encoded by a schema in which each lagged target is encoded as the target is.
type design struct {
	rows       *Rows
	schema     *encode.Schema
	matrix     linalg.Dense // a row is [1, features, outputs]
	width      int          // of [1, features]
	feedbacks  []feedback
	terms      []int // by column: the term that it belongs to, or 0 for another input
	maxLag     int
	commonLags lagSet // that every target has
	isUsable   []bool // by row: its lagged targets are present
}

// feedback is a column of a design that is a lagged output.
type feedback struct{ column, output, lag int }

// newDesign encodes the rows. transforms is nil, or has an element for each target.
func (p *Problem) newDesign(transforms []transform.Target) *design {
	rows, schema := p.Rows, *p.LinearSchema
	schema.Features, schema.Targets = slices.Clone(schema.Features), slices.Clone(schema.Targets)
	d := &design{rows: rows, schema: &schema, width: 1 + len(schema.Features), terms: []int{withConstant}}
	for j, t := range transforms {
		if target := &schema.Targets[j]; t != nil {
			low, high := t.ComputeValue(target.TrainingRange.Low), t.ComputeValue(target.TrainingRange.High)
			target.Transform, target.Centre, target.Scale = t, (low+high)/2, (high-low)/4
		}
	}
	feedbacks := model.ListFeedbacks(&schema)
	for k := range schema.Features {
		f, term := &schema.Features[k], 0
		input := &schema.Inputs[f.Input]
		_, isIdentity := f.Transform.(transform.Identity)
		switch i := slices.IndexFunc(feedbacks, func(b model.Feedback) bool { return b.Input == f.Input }); {
		case i >= 0 && isIdentity:
			target := &schema.Targets[feedbacks[i].Target]
			f.Shift, f.Rate, f.Centre, f.Gain, f.LinearRange = target.Centre, 1/target.Scale, 0, 1, nil
			if t, isTransformed := target.Transform.(transform.Input); isTransformed {
				f.Transform, f.Shift, f.Rate, f.Centre, f.Gain = t, 0, 1, target.Centre, 1/target.Scale
			}
			d.feedbacks, d.maxLag = append(d.feedbacks, feedback{1 + k, feedbacks[i].Target, input.Lag}), max(d.maxLag, input.Lag)
		case !p.isTime(input):
		case isIdentity:
			term = withTrend
		default:
			term = withCycles
		}
		d.terms = append(d.terms, term)
	}
	d.commonLags = d.listCommonLags()
	d.matrix = linalg.New[float64](len(rows.All), d.width+len(schema.Targets))
	for i, row := range rows.All {
		x := d.matrix.GetRow(i)
		x[0] = 1
		schema.EncodeRow(x[1:], row.Inputs)
		for j := range schema.Targets {
			schema.Targets[j].EncodeValues(x[d.width+j:], row.Targets[j:j+1], 0)
		}
		d.isUsable = append(d.isUsable, !slices.ContainsFunc(feedbacks, func(b model.Feedback) bool { return math.IsNaN(row.Inputs[b.Input]) }))
	}
	return d
}

func (d *design) listCommonLags() lagSet {
	counts, lags := make([]int, d.maxLag+1), make(lagSet, d.maxLag+1)
	for _, f := range d.feedbacks {
		counts[f.lag]++
		lags[f.lag] = counts[f.lag] == len(d.schema.Targets)
	}
	return lags
}

// computeGrams returns, for each output and each block, the weighted Gram matrix of the rows in blocks up to it.
// Each series is weighted by the inverse square of its scale. A row whose block is negative is omitted.
func (d *design) computeGrams(blockCount int, getBlock func(*Row) int) (grams [][]linalg.Dense) {
	const bufferRowCount = 128
	size := d.width + 1
	for j := range d.schema.Targets {
		scales := d.rows.computeSeriesScales(j, d.schema.Targets[j].ApplyTransform)
		var byBlock []linalg.Dense
		gram, buffer := linalg.New[float64](size, size), linalg.New[float64](size, bufferRowCount)
		for block := range blockCount {
			indices := d.rows.listOrigins(math.MaxInt, func(i int) bool {
				return getBlock(&d.rows.All[i]) == block && d.isUsable[i] && !math.IsNaN(d.rows.All[i].Targets[j])
			})
			for chunk := range slices.Chunk(indices, bufferRowCount) {
				clear(buffer.Data)
				for column, i := range chunk {
					row, x := &d.rows.All[i], d.matrix.GetRow(i)
					factor := math.Sqrt(row.Weight) * scales[0] / scales[row.series]
					for k, v := range x[:d.width] {
						buffer.SetElement(k, column, factor*v)
					}
					buffer.SetElement(d.width, column, factor*x[d.width+j])
				}
				linalg.AddGram(gram, 1, buffer)
			}
			linalg.MirrorLower(gram)
			copied := gram
			copied.Data = slices.Clone(gram.Data)
			byBlock = append(byBlock, copied)
		}
		grams = append(grams, byBlock)
	}
	return grams
}

// term is a column of a design and its coefficient.
type term struct {
	column      int
	coefficient float64
}

// expandFilter returns B^shift·F(B) applied to an output. The present value is column d.width.
func (d *design) expandFilter(f filter, output, shift int) (terms []term) {
	if shift == 0 {
		terms = append(make([]term, 0, 1+len(d.feedbacks)), term{d.width, 1})
	}
	for _, b := range d.feedbacks {
		if power := b.lag - shift; b.output == output && power >= 0 && power < len(f) && f[power] != 0 {
			terms = append(terms, term{b.column, f[power]})
		}
	}
	return terms
}

// listRegressors returns the regressors of an output under a structure, as combinations of columns.
func (d *design) listRegressors(s structure, output int) (regressors [][]term) {
	remaining := d.feedbacks
	for column, kind := range d.terms {
		isSkipped := false
		if len(remaining) > 0 && remaining[0].column == column {
			b := remaining[0]
			remaining, isSkipped = remaining[1:], d.commonLags[b.lag] && (b.output == output || !slices.Contains(s.freeLags, b.lag))
		}
		if !isSkipped && kind&^s.terms == 0 {
			regressors = append(regressors, []term{{column, 1}})
		}
	}
	for _, lag := range s.freeLags {
		regressors = append(regressors, d.expandFilter(s.filter, output, lag))
	}
	return regressors
}

// fitStructure returns the least-squares weights, a row of d.width for each output, and the mean logarithm of the outputs' sums of squared errors.
func (d *design) fitStructure(s structure, grams [][]linalg.Dense, block int) (weights []float64, logError float64) {
	weights, products := make([]float64, len(grams)*d.width), make([]float64, d.width+1)
	for output := range grams {
		multiplyGram := func(combination []term) {
			clear(products)
			for _, t := range combination {
				kernel.Axpy(products, t.coefficient, grams[output][block].GetRow(t.column))
			}
		}
		computeProduct := func(combination []term) (sum float64) {
			for _, t := range combination {
				sum += t.coefficient * products[t.column]
			}
			return sum
		}
		response, regressors := d.expandFilter(s.filter, output, 0), d.listRegressors(s, output)
		normal, solution := linalg.New[float64](len(regressors), len(regressors)), make([]float64, len(regressors))
		for i, regressor := range regressors {
			multiplyGram(regressor)
			solution[i] = computeProduct(response)
			for k, other := range regressors[:i+1] {
				normal.SetElement(i, k, computeProduct(other))
			}
		}
		multiplyGram(response)
		squareSum := computeProduct(response)
		if len(regressors) > 0 {
			linalg.FactorCholesky(nil, normal, 1e-13)
			linalg.SolveLower(normal, solution)
			squareSum -= kernel.Dot(solution, solution)
			linalg.SolveUpper(normal, solution)
		}
		// The subtraction is accurate to about 1e-14 of the targets' own sum.
		logError += math.Log(max(squareSum, 1e-14*grams[output][block].GetElement(d.width, d.width), math.SmallestNonzeroFloat64)) / float64(len(grams))
		row := weights[output*d.width:]
		for _, t := range response[1:] {
			row[t.column] = -t.coefficient
		}
		for i, regressor := range regressors {
			for _, t := range regressor {
				row[t.column] += solution[i] * t.coefficient
			}
		}
	}
	return weights, logError
}

// substituteOutputs replaces the lagged outputs in the columns x that fall within trajectory.
func (d *design) substituteOutputs(x, trajectory []float64) {
	for _, b := range d.feedbacks {
		if offset := len(trajectory) - b.lag*len(d.schema.Targets); offset >= 0 {
			x[b.column] = trajectory[offset+b.output]
		}
	}
}

// appendOutputs appends a linear model's next outputs to trajectory, and modifies x.
func (d *design) appendOutputs(trajectory, weights, x []float64) []float64 {
	d.substituteOutputs(x, trajectory)
	for start := 0; start < len(weights); start += d.width {
		trajectory = append(trajectory, kernel.Dot(x, weights[start:]))
	}
	return trajectory
}

// addRuns adds the errors of the runs from origins to b.
func (d *design) addRuns(b *backtest, weights []float64, origins []int) {
	var run []float64
	x := make([]float64, d.width)
	for _, origin := range origins {
		run = run[:0]
		for step := range b.getRunLength(origin) {
			copy(x, d.matrix.GetRow(origin+step))
			run = d.appendOutputs(run, weights, x)
		}
		for i, output := range run {
			run[i] = d.schema.Targets[i%len(d.schema.Targets)].DecodeOutput(output)
		}
		b.addRun(origin, run)
	}
}

// isStable reports whether the impulse response grows at most linearly, as that of a trend does.
func (d *design) isStable(weights []float64) bool {
	const maxGrowth = 2.5 // over the second half
	outputCount, stepCount := len(d.schema.Targets), max(500, 8*d.maxLag)
	response, x := slices.Repeat([]float64{1}, outputCount), make([]float64, d.width)
	for range stepCount {
		response = d.appendOutputs(response, weights, x)
	}
	computeNorm := func(values []float64) float64 { return max(slices.Max(values), -slices.Min(values)) }
	early := computeNorm(response[:len(response)/2])
	return computeNorm(response) <= maxGrowth*early && early < math.MaxFloat64
}

func (d *design) buildEnsemble(weights []float64) network.Ensemble {
	shape := network.Shape{Inputs: d.width - 1, Hidden: []int{}, Outputs: len(d.schema.Targets), Activation: network.Tanh}
	return network.Ensemble{Nets: []*network.Net{{Shape: shape, Weights: weights}}}
}
