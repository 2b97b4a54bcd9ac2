package sysid

import (
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
)

// system is one model.StateSpace in training. Its initial state is a linear function of a few directions of the features.
type system struct {
	order, controlCount, targetCount int
	levelCount                       int // the last states, which only integrate the others
	kinds                            []unitKind
	directions                       linalg.Dense // the first selects the constant feature
	increments                       []float64    // the RMS change of each state in a step
	weights                          []float64    // see matrices
}

// matrices views a vector that is laid out like a system's weights.
type matrices struct{ outputs, units, gain, initial linalg.Dense }

// getFanIn returns the length of [1, u, x].
func (s *system) getFanIn() int { return 1 + s.controlCount + s.order }

func (s *system) countDynamicWeights() int {
	return (s.order+s.targetCount)*(s.getFanIn()+len(s.kinds)) + len(s.kinds)*s.getFanIn()
}

func (s *system) countWeights() int {
	return s.countDynamicWeights() + s.order*(s.targetCount+s.directions.Rows)
}

func (s *system) viewMatrices(values []float64) matrices {
	takeMatrix := func(rowCount, columnCount int) linalg.Dense {
		matrix := linalg.NewView(rowCount, columnCount, values[:rowCount*columnCount])
		values = values[rowCount*columnCount:]
		return matrix
	}
	return matrices{
		takeMatrix(s.order+s.targetCount, s.getFanIn()+len(s.kinds)), takeMatrix(len(s.kinds), s.getFanIn()),
		takeMatrix(s.order, s.targetCount), takeMatrix(s.order, s.directions.Rows),
	}
}

// part is the range of a system's weights that is trained.
type part int

const (
	allWeights part = iota
	observer        // only the gain and the initial state
)

func (s *system) selectPart(values []float64, p part) []float64 {
	if p == observer {
		return values[s.countDynamicWeights():]
	}
	return values
}

func (s *system) clone() *system {
	copied := *s
	copied.weights = slices.Clone(s.weights)
	return &copied
}

// unitKind is a unit's function of its argument a.
type unitKind int

// The last two are a³/3 and a²/2 well within ±c, for c = polynomialRange, so they extrapolate as polynomials.
// They are the first two at a low gain, but scaled and without the linear term, which would make the equations singular.
const (
	sigmoid   unitKind = iota // tanh a
	hyperbola                 // √(1 + a²) − 1
	cube                      // c³·(a/c − tanh(a/c))
	square                    // c²·(√(1 + (a/c)²) − 1)
)

const polynomialRange = 20

func (k unitKind) isEven() bool { return k == hyperbola || k == square }

// convertPolynomials returns an equal system that has only sigmoid and hyperbola units.
func (s *system) convertPolynomials() *system {
	const c = polynomialRange
	s = s.clone()
	s.kinds = slices.Clone(s.kinds)
	w := s.viewMatrices(s.weights)
	for h, kind := range s.kinds {
		if kind < cube {
			continue
		}
		s.kinds[h] -= cube
		kernel.ScaleVector(w.units.GetRow(h), 1.0/c, w.units.GetRow(h))
		for i := range w.outputs.Rows {
			row, column := w.outputs.GetRow(i), s.getFanIn()+h
			if row[column] *= c * c; kind == cube {
				kernel.Axpy(row[:s.getFanIn()], c*row[column], w.units.GetRow(h))
				row[column] *= -c
			}
		}
	}
	return s
}

// unit is a hidden unit's kind and its weights on [1, u, x].
type unit struct {
	kind    unitKind
	weights []float64
}

// appendUnits returns a copy of s with more units, whose output weights are 0.
func (s *system) appendUnits(units []unit) *system {
	grown := *s
	grown.kinds = slices.Clone(s.kinds)
	for _, u := range units {
		grown.kinds = append(grown.kinds, u.kind)
	}
	grown.weights = make([]float64, grown.countWeights())
	from, to := s.viewMatrices(s.weights), grown.viewMatrices(grown.weights)
	for i := range from.outputs.Rows {
		copy(to.outputs.GetRow(i), from.outputs.GetRow(i))
	}
	copy(to.units.Data, from.units.Data)
	for k, u := range units {
		copy(to.units.GetRow(from.units.Rows+k), u.weights)
	}
	copy(grown.weights[grown.countDynamicWeights():], s.weights[s.countDynamicWeights():])
	return &grown
}

// whitenStates changes the coordinates so that the states in samples, whose rows are [1, u, x], are centred and uncorrelated,
// and converts samples too. The predictions do not change.
func (s *system) whitenStates(samples linalg.Dense) {
	const ridge = 1e-8
	first, n := 1+s.controlCount, s.order
	states := linalg.New[float64](samples.Rows, 1+n)
	for i := range samples.Rows {
		states.SetElement(i, 0, 1)
		copy(states.GetRow(i)[1:], samples.GetRow(i)[first:])
	}
	// [1, x] = factor·[1, new x]
	factor, inverse := computeMoments(states), linalg.New[float64](1+n, 1+n)
	for i := 1; i <= n; i++ {
		factor.GetRow(i)[i] += ridge * (1 + factor.GetRow(i)[i])
	}
	if linalg.FactorCholesky(nil, factor, 0) > 0 {
		return
	}
	linalg.InvertLower(nil, inverse, factor)
	w := s.viewMatrices(s.weights)
	for _, matrix := range []linalg.Dense{w.outputs, w.units} {
		for i := range matrix.Rows {
			row, converted := matrix.GetRow(i), make([]float64, 1+n)
			for k := range n {
				kernel.Axpy(converted[:k+2], row[first+k], factor.GetRow(1+k))
			}
			row[0] += converted[0]
			copy(row[first:], converted[1:])
		}
	}
	for index, matrix := range []linalg.Dense{w.outputs, w.initial, w.gain} {
		converted := linalg.New[float64](n, matrix.Cols)
		linalg.MultiplyMatrices(converted, inverse.SliceBlock(1, 1+n, 1, 1+n), matrix.SliceRows(0, n))
		for i := range n {
			if copy(matrix.GetRow(i), converted.GetRow(i)); index < 2 { // the gain has no constant term
				matrix.GetRow(i)[0] += inverse.GetElement(1+i, 0)
			}
		}
	}
	for i := range samples.Rows {
		linalg.SolveLower(factor, states.GetRow(i))
		copy(samples.GetRow(i)[first:], states.GetRow(i)[1:])
	}
}

// computeMoments returns the mean of rowᵀ·row over the rows.
func computeMoments(rows linalg.Dense) linalg.Dense {
	moments := linalg.New[float64](rows.Cols, rows.Cols)
	addGram(moments, rows)
	kernel.ScaleVector(moments.Data, 1/float64(rows.Rows), moments.Data)
	linalg.MirrorLower(moments)
	return moments
}

// addGram adds rowsᵀ·rows to the lower triangle of gram.
func addGram(gram, rows linalg.Dense) {
	const panelWidth = 32
	for first := 0; first < rows.Cols && rows.Rows > 0; first += panelWidth {
		width := min(panelWidth, rows.Cols-first)
		kernel.Gemm(rows.Cols-first, width, rows.Rows, gram.Data[first*gram.Stride+first:], gram.Stride, rows.Data[first:], 1, rows.Stride, rows.Data[first:], rows.Stride, 1, true)
	}
}

// mergeSystems returns the mean of systems as one model, in which their states are stacked. It sets only the weights.
func mergeSystems(systems []*system) *model.StateSpace {
	controlCount, targetCount := systems[0].controlCount, systems[0].targetCount
	var order, oddCount, unitCount int
	for _, s := range systems {
		order, unitCount = order+s.order, unitCount+len(s.kinds)
		oddCount += len(slices.DeleteFunc(slices.Clone(s.kinds), unitKind.isEven))
	}
	fanIn := 1 + controlCount + order
	merged := &model.StateSpace{ControlCount: controlCount, Outputs: model.NewColumns(order+len(systems)*targetCount, fanIn+unitCount)}
	merged.Gain = model.NewColumns(order, len(systems)*targetCount)
	for member, s := range systems {
		s = s.convertPolynomials()
		w, firstState := s.viewMatrices(s.weights), len(merged.Initial)
		var columns []int // of each element of the system's [1, u, x, h]
		for k := range s.getFanIn() {
			if columns = append(columns, k); k > controlCount {
				columns[k] += firstState
			}
		}
		addRow := func(destination []float64, row []float64) []float64 {
			for k, v := range row {
				destination[columns[k]] = v
			}
			return destination
		}
		for h, kind := range s.kinds {
			if row := addRow(make([]float64, fanIn), w.units.GetRow(h)); kind.isEven() {
				columns, merged.EvenUnits = append(columns, fanIn+oddCount+len(merged.EvenUnits)), append(merged.EvenUnits, row)
			} else {
				columns, merged.OddUnits = append(columns, fanIn+len(merged.OddUnits)), append(merged.OddUnits, row)
			}
		}
		initial := linalg.New[float64](s.order, s.directions.Cols)
		linalg.MultiplyMatrices(initial, w.initial, s.directions)
		for i := range s.order {
			addRow(merged.Outputs[firstState+i], w.outputs.GetRow(i))
			copy(merged.Gain[firstState+i][member*targetCount:], w.gain.GetRow(i))
			merged.Initial = append(merged.Initial, initial.GetRow(i))
		}
		for j := range targetCount {
			addRow(merged.Outputs[order+member*targetCount+j], w.outputs.GetRow(s.order+j))
		}
	}
	return merged
}
