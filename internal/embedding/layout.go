// Package embedding trains ReLU networks whose inputs pass through learned embeddings (Gorishniy and others, 2022).
// An embedding is linear in its input's ramp or one-hot features, so the result is an ordinary network of the
// piecewise encoding. Training never expands those features: it reads two entries of a table for each input.
package embedding

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/transform"
)

// width is the length of an embedding.
const width = 4

// See column.gain.
const categoryGain, rampGain = 2, 6

// vector is one entry of an embedding table.
type vector = [width]float32

// Layout assigns the features of a piecewise schema to the inputs of the first layer.
type Layout struct {
	features []encode.Feature
	columns  []column
	direct   []int // the features that have a learned scale, and no embedding
	// entryCount is the length of all columns' tables together.
	entryCount int
}

// column is one embedded input. Its table has an entry for each knot or, for a category, one for each
// one-hot feature, one for the other categories and one for a missing value.
type column struct {
	features   []int     // the ramps or the one-hot features
	source     int       // the standardized feature of a numeric input
	knots      []float64 // as values of source; nil for a category
	firstEntry int
	// gain scales the increments, so that equal steps in them change every column's table by about as much.
	gain float32
}

// NewLayout returns the layout of a schema of encode.Piecewise.
func NewLayout(schema *encode.Schema) *Layout {
	l := &Layout{features: schema.Features}
	byInput := make([]column, len(schema.Inputs))
	var inputs []int // in the order of their features, which does not depend on the order of the table's columns
	for k, f := range schema.Features {
		c := &byInput[f.Input]
		if !slices.Contains(inputs, f.Input) {
			inputs = append(inputs, f.Input)
		}
		switch f.Transform.(type) {
		case transform.Ramp:
			source := &schema.Features[c.source]
			if c.knots == nil {
				c.knots = []float64{source.ComputeValue(f.Shift)}
			}
			c.features, c.knots = append(c.features, k), append(c.knots, c.knots[len(c.knots)-1]+source.Rate/f.Rate)
		case transform.OneHot:
			c.features = append(c.features, k)
		case transform.Identity:
			c.source, l.direct = k, append(l.direct, k)
		default:
			l.direct = append(l.direct, k)
		}
	}
	for _, input := range inputs {
		c := byInput[input]
		if c.knots == nil && len(c.features) <= width {
			l.direct = append(l.direct, c.features...)
			continue
		}
		if c.firstEntry, c.gain = l.entryCount, categoryGain; c.knots != nil {
			c.gain = float32(rampGain / math.Sqrt(float64(len(c.features))))
		}
		l.columns, l.entryCount = append(l.columns, c), l.entryCount+len(c.features)+3 // interpolation reads one entry further
	}
	return l
}

// CountInputs returns the number of inputs of the first layer during training.
func (l *Layout) CountInputs() int { return width*len(l.columns) + len(l.direct) }

// position is a point between two adjacent table entries.
type position struct {
	entry    int32
	fraction float32
}

// Rows holds rows in the form that a Trainer reads. It is immutable.
type Rows struct {
	*Layout
	positions       []position             // for each row and column
	direct, targets linalg.Matrix[float32] // with a row for each data row
	weights         []float32              // of mean 1
	means           []float32              // for each entry, the mean of its feature before centring and scaling
}

// NewRows converts rows of encode.AsinhAugmented, whose matrices have a column for each row.
func (l *Layout) NewRows(inputs, targets linalg.Dense, weights []float64) *Rows {
	n := len(weights)
	r := &Rows{
		Layout: l, positions: make([]position, n*len(l.columns)), weights: make([]float32, n), means: make([]float32, l.entryCount),
		direct: linalg.NewView(n, len(l.direct), make([]float32, n*len(l.direct))), targets: linalg.NewView(n, targets.Rows, make([]float32, n*targets.Rows)),
	}
	var totalWeight float64
	for _, weight := range weights {
		totalWeight += weight
	}
	for i, weight := range weights {
		r.weights[i] = float32(weight / totalWeight * float64(n))
	}
	setColumn := func(m linalg.Matrix[float32], j int, values []float64) {
		for i, v := range values {
			m.SetElement(i, j, float32(v))
		}
	}
	for j, k := range l.direct {
		setColumn(r.direct, j, inputs.GetRow(k))
	}
	for j := range targets.Rows {
		setColumn(r.targets, j, targets.GetRow(j))
	}
	for j := range l.columns {
		if l.columns[j].knots != nil {
			r.locateNumbers(j, inputs)
		} else {
			r.locateCategories(j, inputs)
		}
	}
	return r
}

// CountRows returns the number of rows.
func (r *Rows) CountRows() int { return len(r.weights) }

func (r *Rows) locateNumbers(j int, inputs linalg.Dense) {
	c := &r.columns[j]
	means, counts := r.means[c.firstEntry:][:len(c.features)], make([]float32, len(c.features))
	for i, z := range inputs.GetRow(c.source) {
		k, _ := slices.BinarySearch(c.knots[1:len(c.knots)-1], z)
		fraction := float32(transform.Ramp{}.ComputeValue((z - c.knots[k]) / (c.knots[k+1] - c.knots[k])))
		r.positions[i*len(r.columns)+j] = position{int32(c.firstEntry + k), fraction}
		means[k], counts[k] = means[k]+fraction, counts[k]+1
	}
	var countAbove float32
	for k := range slices.Backward(means) {
		means[k], countAbove = (means[k]+countAbove)/float32(inputs.Cols), countAbove+counts[k]
	}
}

// locateCategories relies on the centring of one-hot features: only the row's own is
// positive, and all are 0 only for a missing value or an unknown category.
func (r *Rows) locateCategories(j int, inputs linalg.Dense) {
	c := &r.columns[j]
	for i, z := range inputs.GetRow(c.features[0]) {
		entry := c.firstEntry + len(c.features)
		if z == 0 {
			entry++
		}
		r.positions[i*len(r.columns)+j].entry = int32(entry)
	}
	for level, k := range c.features {
		r.means[c.firstEntry+level] = float32(r.features[k].Centre)
		for i, z := range inputs.GetRow(k) {
			if z > 0 {
				r.positions[i*len(r.columns)+j].entry = int32(c.firstEntry + level)
			}
		}
	}
}

// FillRamps sets the ramp features of x, which has a row for each feature, from its standardized features.
func (l *Layout) FillRamps(x linalg.Dense) {
	for _, c := range l.columns {
		for k := 0; k+1 < len(c.knots); k++ {
			ramps, rate, centre := x.GetRow(c.features[k]), 1/(c.knots[k+1]-c.knots[k]), l.features[c.features[k]].Centre
			for i, z := range x.GetRow(c.source) {
				ramps[i] = transform.Ramp{}.ComputeValue((z-c.knots[k])*rate) - centre
			}
		}
	}
}
