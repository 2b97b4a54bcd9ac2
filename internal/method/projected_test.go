package method

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/network"
)

func problemOf(inputs, units, rows int) *evaluatortest.Problem {
	shape := network.Shape{Inputs: inputs, Hidden: []int{units}, Outputs: 1, Activation: network.Tanh}
	return evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: rows}, 1)
}

func TestOWOIsRightOnANearlySingularBasis(t *testing.T) {
	p := problemOf(1, 300, 500)
	point := descentOf(t, p).SolveOutputWeights(p.Net.Clone())
	if measured := p.ComputeError(point.Net); measured > 1e-6 || math.Abs(point.Error-measured) > 1e-3*measured {
		t.Fatalf("OWO reports E = %g and reaches %g", point.Error, measured)
	}
}

func TestPlanFollowsCostAndRoom(t *testing.T) {
	for _, c := range []struct {
		name          string
		inputs, units int
		spent         float64
		room          int64
		least, most   int
	}{
		{"a small network takes Newton steps", 8, 20, 0, 1 << 30, 9, 9},
		{"a wide one starts with first-order steps", 100, 30, 0, 1 << 32, 0, 0},
		{"and ends in Newton steps", 100, 30, 1e13, 1 << 32, 101, 101},
		{"unless they would not fit", 100, 30, 1e13, 1 << 26, 0, 0},
		{"many units on few inputs take groups", 3, 500, 0, 1 << 32, 1, 3},
	} {
		d := descentOf(t, problemOf(c.inputs, c.units, 2000))
		d.MemoryLimit, d.Spent.Work = c.room, c.spent
		if groups := (&Projected{Sample: 1}).plan(d); groups < c.least || groups > c.most {
			t.Errorf("%s: %d groups, want %d to %d", c.name, groups, c.least, c.most)
		}
	}
}

func TestProjectedLeavesFloat32ToFitExactly(t *testing.T) {
	p := problemOf(2, 3, 200)
	for row, x := range p.X {
		p.T[row] = evaluatortest.PredictRow(p.Net, x)
	}
	start := p.Net.Clone()
	for i := range start.Weights {
		start.Weights[i] *= 1.05
	}
	d, m := descentOf(t, p), new(Projected)
	m.InitRun(d, start, true)
	if !d.Float32 {
		t.Fatal("it did not start in float32")
	}
	for range 200 {
		if m.TakeStep(d) != Moved {
			break
		}
	}
	if e := p.ComputeError(d.Net); e > 1e-22 {
		t.Fatalf("E = %g, though a network of this shape made the targets", e)
	}
}

func TestDeterminedWeightsMatchADenseInverse(t *testing.T) {
	const decay = 0.01
	p := evaluatortest.New(evaluatortest.ListKinds()["classes"], 1)
	d := descentOf(t, p)
	d.Prior.Decay = make([]float64, p.Net.CountWeights())
	h := p.ComputeHessian(p.Net)
	for i := range d.Prior.Decay {
		d.Prior.Decay[i] = decay
		h.Set(i, i, h.At(i, i)+decay)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(h); err != nil {
		t.Fatal(err)
	}
	var s system
	space := wholeSpace(d.Info, p.Net.Shape)
	s.sum(d, space, d.request(space, false, true))
	for i, gamma := range d.determined(&s) {
		near(t, "γ", gamma, 1-decay*inverse.At(i, i), 1e-5)
	}
}

func TestEvidenceFadesAnInputOfNoUse(t *testing.T) {
	p := problemOf(3, 6, 300) // the target reads the first input and the last
	for row := range p.T {
		p.T[row][0] += 0.05 * math.Sin(float64(row*row))
	}
	d, m := descentOf(t, p), new(Projected)
	d.UsesEvidence, d.Prior = true, NewUniformPrior(p.Net.Shape, 1e-3)
	m.InitRun(d, p.Net, true)
	for range 40 {
		m.TakeStep(d)
	}
	if decay := d.Prior.Decay; decay[2] < 10*max(decay[1], decay[3]) {
		t.Fatalf("the inputs' decays are %.2g", decay[1:4])
	}
}
