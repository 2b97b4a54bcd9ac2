package train

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train/traintest"
)

// buildBasis returns [1, x, O] for the listed units, with a row for each data row.
func buildBasis(s traintest.Data, net *network.Net, units []int) *mat.Dense {
	a := mat.NewDense(len(s.X), 1+net.Inputs+len(units), nil)
	for i, x := range s.X {
		row := append([]float64{1}, x...)
		for _, k := range units {
			w := net.GetLayer(0).GetRow(k)
			row = append(row, math.Tanh(mat.Dot(mat.NewVecDense(len(w), w), mat.NewVecDense(len(w), row[:len(w)]))))
		}
		a.SetRow(i, row)
	}
	return a
}

func TestPruningErrorsMatchLeastSquares(t *testing.T) {
	training, validation := traintest.NewData(3, 120, 1, traintest.ComputeSaddle), traintest.NewData(3, 40, 2, traintest.ComputeSaddle)
	net := newRandomNet(network.Shape{Inputs: 3, Hidden: []int{7}, Outputs: 1, Activation: network.Tanh}, 1, 0)
	var equations []normalEquations
	for _, data := range []traintest.Data{training, validation} {
		s := &Session{Data: data, Memory: 1 << 30}
		r, err := s.loadRows(selection{Partitions: split.AllPartitions}, nil)
		if err != nil {
			t.Fatal(err)
		}
		n, err := s.computeNormalEquations(net, r)
		if equations = append(equations, n); err != nil {
			t.Fatal(err)
		}
	}
	computeError := func(units []int, on traintest.Data) float64 {
		var v, residual mat.VecDense
		if err := v.SolveVec(buildBasis(training, net, units), mat.NewVecDense(120, slices.Concat(training.T...))); err != nil {
			t.Fatal(err)
		}
		residual.MulVec(buildBasis(on, net, units), &v)
		residual.SubVec(&residual, mat.NewVecDense(len(on.T), slices.Concat(on.T...)))
		return mat.Dot(&residual, &residual) / float64(len(on.T))
	}
	p := rankUnits(equations[0], equations[1], 4, 0)
	for size, actual := range p.errors {
		if expected := computeError(p.order[:size], validation); math.Abs(actual-expected) > 1e-9 {
			t.Errorf("%d units score %g, expected %g", size, actual, expected)
		}
		for _, other := range p.order[size:] {
			if computeError(append(slices.Clone(p.order[:size]), other), training) < computeError(p.order[:size+1], training)-1e-12 {
				t.Errorf("unit %d would remove more error than the one chosen at index %d", other, size)
			}
		}
	}
}

func TestRemovingDeadUnitsPreservesTheFunction(t *testing.T) {
	data := traintest.NewData(3, 50, 3, traintest.ComputeSaddle)
	net := evaluatortest.New(evaluatortest.Kind{Inputs: 3, Hidden: []int{9, 8}, Outputs: 1, Activation: network.ReLU}, 1).Net
	net.GetLayer(0).SetElement(2, 0, -100)
	net.GetLayer(1).SetElement(0, 0, -100)
	s := &Session{Data: data, Memory: 1 << 30}
	r, err := s.loadRows(selection{Partitions: split.AllPartitions}, nil)
	if err != nil {
		t.Fatal(err)
	}
	kept, err := s.removeDeadUnits(net, r, nil)
	if err != nil || kept.Hidden[0] >= 9 || kept.Hidden[1] >= 8 || math.Abs(data.ComputeError(kept)-data.ComputeError(net)) > 1e-12 {
		t.Fatalf("%v units with E = %g, from %g: %v", kept.Hidden, data.ComputeError(kept), data.ComputeError(net), err)
	}
}

func TestUnwhitenedNetworkReadsEncodedInputs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hidden := rapid.SliceOfN(rapid.IntRange(1, 4), 0, 3).Draw(t, "hidden")
		shape := network.Shape{Inputs: 2, Hidden: hidden, Outputs: 2, Activation: network.Tanh}
		p := evaluatortest.New(evaluatortest.Kind{Shape: shape, RowCount: 1}, rapid.Uint64().Draw(t, "seed"))
		w, x := &whitening{linalg.NewView(3, 3, []float64{1, 0, 0, 0.5, 2, -1, -3, 0.25, 4})}, p.X[0]
		expected := evaluatortest.PredictRow(p.Net, []float64{0.5 + 2*x[0] - x[1], -3 + 0.25*x[0] + 4*x[1]})
		for i, actual := range evaluatortest.PredictRow(w.foldInto(p.Net), x) {
			if math.Abs(actual-expected[i]) > 1e-12 {
				t.Fatalf("output %d is %g, expected %g", i, actual, expected[i])
			}
		}
	})
}
