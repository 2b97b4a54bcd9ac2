package search

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/train"
)

// screenedFamily trains small networks on the few of many inputs that each fold's training rows show to matter.
var screenedFamily = &Family{
	Name: "screened", Complexity: Nonlinear, BudgetFraction: 0.1,
	IsApplicable: func(p *Profile) bool {
		// With many rows for each input, the other families suppress the irrelevant ones.
		info := p.getInfo(encode.Linear)
		return p.usesFullBatch() && p.HasValidation() && info.Inputs > minScreenedInputs &&
			(info.RowCount < maxRowsPerInput*info.Inputs || info.Inputs >= train.MaxDirectBasisSize)
	},
	Propose: func(s State) ([]Candidate, error) {
		sizes, e := [][]int{{6}, {12, 12}}, s.listEncodings()[0]
		best := s.findBestNetwork()
		if best != nil {
			e = best.Encoding
		}
		if count := len(s.Own); count == len(sizes) || count > 0 && (s.Own[count-1] != best || !s.choosesShape()) {
			return nil, nil
		}
		candidate := s.newTanhCandidate(e, sizes[len(s.Own)], best, 0)
		candidate.SelectInputs = screenInputs
		return []Candidate{candidate}, nil
	},
}

const (
	minScreenedInputs  = 100
	maxRowsPerInput    = 100
	maxSelectedInputs  = 32
	maxScreenedTargets = 8
)

// binEdges cut a standardised normal input into bins of about equal counts.
var binEdges = [...]float64{-1.15, -0.67, -0.32, 0, 0.32, 0.67, 1.15}

// screener does forward selection for an additive model, in which each input has a line or a step function.
type screener struct {
	sample    *train.Sample
	bins      [][]uint8 // for each input and row
	residuals [][]float64
	selected  []int
}

// screenInputs returns the sorted indices of the inputs that explain the targets, and at least one.
func screenInputs(sample *train.Sample) []int {
	s := screener{sample: sample, bins: make([][]uint8, sample.Inputs.Rows)}
	for i := range s.bins {
		s.bins[i] = make([]uint8, sample.Inputs.Cols)
		for row, x := range sample.Inputs.GetRow(i) {
			for _, edge := range binEdges {
				if x > edge {
					s.bins[i][row]++
				}
			}
		}
	}
	for j := 0; j < sample.Targets.Rows; j += 1 + (sample.Targets.Rows-1)/maxScreenedTargets {
		residuals := slices.Clone(sample.Targets.GetRow(j))
		for row, v := range residuals {
			if math.IsNaN(v) {
				residuals[row] = 0
			}
		}
		s.residuals = append(s.residuals, residuals)
	}
	s.selectSignificantInputs()
	// An input that acts only through a product has no mean effect, but changes the size of the residuals.
	for _, residuals := range s.residuals {
		for row, v := range residuals {
			residuals[row] = math.Abs(v)
		}
	}
	s.selectSignificantInputs()
	if len(s.selected) == 0 {
		return []int{0}
	}
	return slices.Sorted(slices.Values(s.selected))
}

// selectSignificantInputs repeatedly removes the most significant effect from the residuals, until a
// table of irrelevant inputs would have one as large with a probability of about a quarter.
func (s *screener) selectSignificantInputs() {
	level := 1 - 0.125/float64(len(s.bins))
	var thresholds [len(binEdges) + 1]float64 // by degrees of freedom
	for count := 1; count < len(thresholds); count++ {
		thresholds[count] = distuv.ChiSquared{K: float64(count * len(s.residuals))}.Quantile(level)
	}
	for step := 0; step < 2*maxSelectedInputs && len(s.selected) < maxSelectedInputs; step++ {
		s.standardiseResiduals()
		best, bestExcess, isLinear := -1, 0.0, false
		for i := range s.bins {
			linear, binned, degrees := s.computeStatistics(i)
			if excess := max(linear-thresholds[1], binned-thresholds[max(degrees, 1)]); excess > bestExcess {
				best, bestExcess, isLinear = i, excess, excess == linear-thresholds[1]
			}
		}
		if best < 0 {
			return
		}
		if s.removeEffect(best, isLinear); !slices.Contains(s.selected, best) {
			s.selected = append(s.selected, best)
		}
	}
}

func (s *screener) standardiseResiduals() {
	for _, residuals := range s.residuals {
		floats.AddConst(-computeMean(residuals), residuals)
		if squaredNorm := kernel.Dot(residuals, residuals); squaredNorm > 0 {
			kernel.ScaleVector(residuals, math.Sqrt(float64(len(residuals))/squaredNorm), residuals)
		}
	}
}

// sumBins returns the sum of the residuals and the row count in each bin of an input.
func (s *screener) sumBins(input int, residuals []float64) (sums, counts [len(binEdges) + 1]float64) {
	for row, bin := range s.bins[input] {
		sums[bin] += residuals[row]
		counts[bin]++
	}
	return sums, counts
}

// computeStatistics returns the sums of squares that a line and a step function of an input explain, and
// the latter's degrees of freedom for each target. Both are χ² if the input is irrelevant.
func (s *screener) computeStatistics(input int) (linear, binned float64, degrees int) {
	x := s.sample.Inputs.GetRow(input)
	for _, residuals := range s.residuals {
		product := kernel.Dot(x, residuals)
		linear += product * product / max(kernel.Dot(x, x), 1)
		sums, counts := s.sumBins(input, residuals)
		degrees = -1
		for bin, count := range counts {
			if count > 0 {
				binned, degrees = binned+sums[bin]*sums[bin]/count, degrees+1
			}
		}
	}
	return linear, binned, degrees
}

func (s *screener) removeEffect(input int, isLinear bool) {
	x := s.sample.Inputs.GetRow(input)
	for _, residuals := range s.residuals {
		if isLinear {
			kernel.Axpy(residuals, -kernel.Dot(x, residuals)/kernel.Dot(x, x), x)
			continue
		}
		sums, counts := s.sumBins(input, residuals)
		for row, bin := range s.bins[input] {
			residuals[row] -= sums[bin] / counts[bin]
		}
	}
}
