package train

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
)

const (
	// redundancyTolerance is the fraction of an input's variance, not explained by
	// the other inputs, below which the input is dropped as linearly dependent.
	redundancyTolerance = 1e-13
	// whiteningFloor bounds the gain on directions of low variance.
	whiteningFloor = 1
	// maxEigenInputs is the most inputs that are whitened symmetrically.
	maxEigenInputs = 256
)

// whitening is a change of inputs, [1, x] → T·[1, x]. Training on whitened inputs
// equals the papers' HWO, and the change is folded into the weights afterwards.
type whitening struct{ t linalg.Dense }

// getMatrix returns T without its first row.
func (w *whitening) getMatrix() linalg.Dense { return w.t.SliceRows(1, w.t.Rows) }

// computeInputMoments returns the lower triangle of the mean of [1, x]·[1, x]ᵀ.
func (s *Session) computeInputMoments(r *rowSet) (linalg.Dense, error) {
	linear := network.New(network.Shape{Inputs: r.Inputs, Outputs: r.Outputs})
	sums, err := s.computeSums(r, s.Pool, &evaluator.Request{Net: linear, NormalEquations: true})
	moments := sums.Grams[0]
	for _, gram := range sums.Grams[1:] {
		kernel.Axpy(moments.Data, 1, gram.Data)
	}
	kernel.ScaleVector(moments.Data, 1/moments.GetElement(0, 0), moments.Data)
	return moments, err
}

// applyFullWhitening gives a fold's inputs zero mean, unit variance and no correlation:
// T = L⁻¹, where L·Lᵀ is their moments. A redundant input becomes zero. A table too wide for that is left as it is.
func (s *Session) applyFullWhitening(f *Fold) error {
	if rows := f.training; !s.fitsNormalEquations(rows.Info, network.Shape{Inputs: rows.Inputs, Outputs: rows.Outputs}) ||
		rows.Inputs > MaxDirectBasisSize && 2*rows.Inputs >= rows.RowCount {
		return nil
	}
	moments, err := s.computeInputMoments(f.training)
	w := &whitening{linalg.New[float64](moments.Rows, moments.Rows)}
	linalg.FactorCholesky(s.Pool, moments, redundancyTolerance)
	linalg.InvertLower(s.Pool, w.t, moments)
	w.t.SetElement(0, 0, 1)
	for _, r := range []*rowSet{f.training, f.validation} {
		if r != nil && err == nil {
			err = s.transformInputs(r, w.getMatrix())
		}
	}
	f.whitening = w
	return err
}

// applyRegularizedWhitening centres r's inputs and multiplies them by (C + whiteningFloor·I)^−½,
// where C is their covariance. The symmetric root keeps each input close to itself, which
// matters under decay. With over maxEigenInputs inputs it does nothing, and returns nil.
func (s *Session) applyRegularizedWhitening(r *rowSet) (*whitening, error) {
	n := r.Inputs
	if n == 0 || n > maxEigenInputs {
		return nil, nil
	}
	moments, err := s.computeInputMoments(r)
	if err != nil {
		return nil, err
	}
	covariance := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			covariance.SetSym(i, j, moments.GetElement(1+i, 1+j)-moments.GetElement(1+i, 0)*moments.GetElement(1+j, 0))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(covariance, true) {
		return nil, nil
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	w := &whitening{linalg.New[float64](1+n, 1+n)}
	w.t.SetElement(0, 0, 1)
	for k, variance := range eigen.Values(nil) {
		gain, v := math.Sqrt((1+whiteningFloor)/(variance+whiteningFloor)), mat.Col(nil, k, &vectors)
		for i := range n {
			kernel.Axpy(w.t.GetRow(1 + i)[1:], gain*v[i], v)
		}
	}
	for i := 1; i <= n; i++ {
		for j := 1; j <= n; j++ {
			w.t.GetRow(i)[0] -= w.t.GetElement(i, j) * moments.GetElement(j, 0)
		}
	}
	return w, s.transformInputs(r, w.getMatrix())
}

// foldInto returns the network that computes on unwhitened inputs what net computes on whitened ones.
// A nil whitening changes nothing.
func (w *whitening) foldInto(net *network.Net) *network.Net {
	if w == nil {
		return net
	}
	folded := net.Clone()
	for _, l := range []int{0, net.GetDepth()} {
		units := net.CountUnits(l)
		linalg.MultiplyMatrices(folded.GetLayer(l).SliceBlock(0, units, 0, w.t.Cols), net.GetLayer(l).SliceBlock(0, units, 0, w.t.Cols), w.t)
	}
	return folded
}
