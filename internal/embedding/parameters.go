package embedding

import (
	"math"
	"math/rand/v2"
	"unsafe"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

// parameters is a vector of all trained values, with a view of each kind.
type parameters struct {
	values                     []float32
	tablesOffset, layersOffset int // where increments and hidden start

	scales []float32 // of each column, and then of each direct feature
	// increments holds the coefficient of each ramp or one-hot feature, indexed like the tables.
	increments []vector
	// offsets holds a term for each knot alone, which learns a value that differs from its neighbours.
	offsets []vector
	// hidden holds each layer's weights, with a column for each unit. The last row is the biases.
	hidden []linalg.Matrix[float32]
	// output has a row for each output. The last column is the biases.
	output linalg.Matrix[float32]
}

func newParameters(l *Layout, hidden []int, outputCount int) *parameters {
	const alignment = 16
	p := &parameters{}
	assignViews := func() (length int) {
		takeMatrix := func(rows, cols int) (m linalg.Matrix[float32]) {
			if p.values != nil {
				m = linalg.NewView(rows, cols, p.values[length:])
			}
			length += linalg.RoundUp(rows*cols, alignment)
			return m
		}
		takeVectors := func() []vector {
			data := takeMatrix(l.entryCount, width).Data
			return unsafe.Slice((*vector)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/width)
		}
		p.scales = takeMatrix(1, len(l.columns)+len(l.direct)).Data
		p.tablesOffset = length
		p.increments, p.offsets = takeVectors(), takeVectors()
		p.layersOffset, p.hidden = length, nil
		fanIn := l.CountInputs()
		for _, unitCount := range hidden {
			p.hidden, fanIn = append(p.hidden, takeMatrix(fanIn+1, unitCount)), unitCount
		}
		p.output = takeMatrix(outputCount, fanIn+1)
		return length
	}
	p.values = linalg.New[float32](1, assignViews()).GetRow(0)
	assignViews()
	return p
}

// initialize makes each numeric embedding a cosine of random frequency and phase, and the other weights normal.
func (p *parameters) initialize(l *Layout, random *rand.Rand) {
	const amplitude, categoryStdDev, outputNorm = 0.5, 0.1, 0.1
	for j := range p.scales {
		p.scales[j] = 1
	}
	for _, c := range l.columns {
		increments := p.increments[c.firstEntry:][:len(c.features)]
		for channel := range width {
			step, phase := 2*math.Pi*random.NormFloat64()/float64(len(increments)), 2*math.Pi*random.Float64()
			for k := range increments {
				if angle := phase + step*float64(k); c.knots != nil {
					increments[k][channel] = float32(amplitude*(math.Cos(angle+step)-math.Cos(angle))) / c.gain
				} else {
					increments[k][channel] = float32(categoryStdDev * random.NormFloat64())
				}
			}
		}
	}
	fillNormal := func(values []float32, stdDev float64) {
		for i := range values {
			values[i] = float32(stdDev * random.NormFloat64())
		}
	}
	for _, w := range p.hidden {
		fillNormal(w.Data, 1/math.Sqrt(float64(w.Rows)))
	}
	fillNormal(p.output.Data, outputNorm/math.Sqrt(float64(p.output.Cols)))
}

// setPriorLogits sets the output biases to the logarithms of the class frequencies.
func (p *parameters) setPriorLogits(r *Rows) {
	for class := range p.output.Rows {
		count := 0.5
		for i, weight := range r.weights {
			count += float64(weight * r.targets.GetElement(i, class))
		}
		p.output.SetElement(class, p.output.Cols-1, float32(math.Log(count*float64(p.output.Rows)/float64(r.CountRows()))))
	}
}

// offsetGain scales the offsets relative to the other weights.
const offsetGain = 0.5

// shrinkIncrements is the proximal step of a group lasso, which makes an embedding flat between its thresholds.
func (p *parameters) shrinkIncrements(threshold float32) {
	for k := range p.increments {
		v := &p.increments[k]
		factor := max(1-threshold/float32(math.Sqrt(float64(v[0]*v[0]+v[1]*v[1]+v[2]*v[2]+v[3]*v[3]+1e-20))), 0)
		v[0], v[1], v[2], v[3] = factor*v[0], factor*v[1], factor*v[2], factor*v[3]
	}
}

// fillTables sets each entry to scale·(gain·Σ increment·(feature − mean) + offsetGain·offset), at that entry's features.
func (p *parameters) fillTables(tables []vector, r *Rows) {
	for j := range r.columns {
		c := &r.columns[j]
		n, gain := len(c.features), p.scales[j]*c.gain
		table, increments, means, offsets := tables[c.firstEntry:][:n+1], p.increments[c.firstEntry:][:n], r.means[c.firstEntry:][:n], p.offsets[c.firstEntry:][:n+1]
		for channel := range width {
			var value float32
			for k, mean := range means {
				value -= gain * mean * increments[k][channel]
			}
			if c.knots == nil {
				for k := range increments {
					table[k][channel] = value + gain*increments[k][channel]
				}
				table[n][channel] = value
				continue
			}
			for k := range increments {
				table[k][channel] = value + p.scales[j]*offsetGain*offsets[k][channel]
				value += gain * increments[k][channel]
			}
			table[n][channel] = value + p.scales[j]*offsetGain*offsets[n][channel]
		}
	}
}

// addTableGradients is the adjoint of fillTables.
func (p *parameters) addTableGradients(gradient *parameters, tables []vector, r *Rows) {
	for j := range r.columns {
		c := &r.columns[j]
		n := len(c.features)
		table, increments, means := tables[c.firstEntry:][:n+1], p.increments[c.firstEntry:][:n], r.means[c.firstEntry:][:n]
		for channel := range width {
			var total, scaleGradient float32
			for k := range table {
				total += table[k][channel]
				if c.knots != nil {
					gradient.offsets[c.firstEntry+k][channel] += p.scales[j] * offsetGain * table[k][channel]
					scaleGradient += offsetGain * table[k][channel] * p.offsets[c.firstEntry+k][channel]
				}
			}
			above := total
			for k, mean := range means {
				g := table[k][channel]
				if c.knots != nil {
					above -= g
					g = above
				}
				g = c.gain * (g - mean*total)
				gradient.increments[c.firstEntry+k][channel] += p.scales[j] * g
				scaleGradient += g * increments[k][channel]
			}
			gradient.scales[j] += scaleGradient
		}
	}
}

// buildNet returns the equivalent network of the piecewise features, given filled tables.
// Each hidden unit's output is multiplied by keepProbability.
func (p *parameters) buildNet(l *Layout, tables []vector, keepProbability float64) *network.Net {
	shape := network.Shape{Inputs: len(l.features), Outputs: p.output.Rows, Activation: network.ReLU}
	for _, w := range p.hidden {
		shape.Hidden = append(shape.Hidden, w.Cols)
	}
	net := network.New(shape)
	for depth, w := range p.hidden {
		for unit := range w.Cols {
			weights := net.GetLayer(depth).GetRow(unit)
			if weights[0] = float64(w.GetElement(w.Rows-1, unit)); depth == 0 {
				p.foldEmbeddings(weights, unit, l, tables)
				continue
			}
			for i := range w.Rows - 1 {
				weights[1+i] = keepProbability * float64(w.GetElement(i, unit))
			}
		}
	}
	for o := range shape.Outputs {
		weights, output := net.GetOutputLayer().GetRow(o), p.output.GetRow(o)
		weights[0] = float64(output[len(output)-1])
		kernel.ConvertPrecision(weights[1+shape.Inputs:], output)
		kernel.ScaleVector(weights[1+shape.Inputs:], keepProbability, weights[1+shape.Inputs:])
	}
	return net
}

// foldEmbeddings converts a first-layer unit's weights on the embeddings to weights on [1, features], whose bias it adds to.
func (p *parameters) foldEmbeddings(weights []float64, unit int, l *Layout, tables []vector) {
	for j, c := range l.columns {
		var w vector
		for channel := range w {
			w[channel] = p.hidden[0].GetElement(width*j+channel, unit)
		}
		projectEntry := func(k int) float64 {
			e := &tables[c.firstEntry+k]
			return float64(w[0]*e[0] + w[1]*e[1] + w[2]*e[2] + w[3]*e[3])
		}
		base := projectEntry(len(c.features)) // the entry at which no feature is active
		if c.knots != nil {
			base = projectEntry(0)
		}
		weights[0] += base
		for k, index := range c.features {
			var weight float64
			if c.knots != nil {
				weight = projectEntry(k+1) - projectEntry(k)
			} else {
				weight = projectEntry(k) - base
			}
			weights[0] += weight * l.features[index].Centre
			weights[1+index] = weight / l.features[index].Gain
		}
	}
	for j, index := range l.direct {
		weights[1+index] = float64(p.hidden[0].GetElement(width*len(l.columns)+j, unit) * p.scales[len(l.columns)+j])
	}
}
