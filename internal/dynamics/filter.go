package dynamics

import (
	"fmt"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
)

// filter is a polynomial F(B) in the backshift operator, by ascending power, with F(0) = 1.
// If F(B)·y is white noise, the prediction of y is (1 − F(B))·y.
type filter []float64

// newDifference returns the product of 1 − B^period over the periods.
func newDifference(periods ...int) filter {
	f := filter{1}
	for _, period := range periods {
		product := append(slices.Clone(f), make(filter, period)...)
		kernel.Axpy(product[period:], -1, f)
		f = product
	}
	return f
}

// The terms of a structure other than the target's own lags.
const (
	withConstant = 1 << iota
	withCycles   // the sines of the dates
	withTrend
)

// structure is a linear model to fit: F(B)·y is regressed on its own values at freeLags, on the other inputs and on terms.
type structure struct {
	name       string
	filter     filter
	freeLags   []int
	terms      int
	isSmoother bool
}

// lagSet says which lags of a target are inputs.
type lagSet []bool

func (s lagSet) listLags() (lags []int) {
	for lag, isInput := range s {
		if isInput {
			lags = append(lags, lag)
		}
	}
	return lags
}

// supportsFilter reports whether B^shift·F(B)·y needs only the present value and the lags in the set.
func (s lagSet) supportsFilter(f filter, shift int) bool {
	for power, coefficient := range f {
		if lag := power + shift; coefficient != 0 && lag > 0 && (lag >= len(s) || !s[lag]) {
			return false
		}
	}
	return true
}

// listAutoregressions returns those that the lags support, of the series and of its differences.
func (s lagSet) listAutoregressions(seasons []int, availableTerms int) (structures []structure) {
	addStructures := func(name string, f filter, lagChoices [][]int, termChoices ...int) {
		if !s.supportsFilter(f, 0) {
			return
		}
		start := len(structures)
		for _, lags := range lagChoices {
			lags = slices.DeleteFunc(slices.Clone(lags), func(lag int) bool { return !s.supportsFilter(f, lag) })
			for _, terms := range termChoices {
				isSame := func(other structure) bool {
					return other.terms == terms&availableTerms && slices.Equal(other.freeLags, lags)
				}
				if !slices.ContainsFunc(structures[start:], isSame) {
					structures = append(structures, structure{name: name, filter: f, freeLags: lags, terms: terms & availableTerms})
				}
			}
		}
	}
	orders := [][]int{{}, {1}, {1, 2}, {1, 2, 3, 4}, {1, 2, 3, 4, 5, 6, 7, 8}, s.listLags()}
	for _, season := range seasons {
		orders = append(orders, []int{1, season, season + 1}, []int{1, 2, season, season + 1, season + 2, 2 * season, 2*season + 1})
	}
	addStructures("autoregression", filter{1}, orders, withConstant, withConstant|withCycles, withConstant|withTrend, withConstant|withCycles|withTrend)
	addStructures("autoregression of differences", newDifference(1), orders, 0, withConstant, withCycles)
	for _, season := range seasons {
		name := fmt.Sprintf("autoregression of differences over %d steps", season)
		addStructures(name, newDifference(season), orders[:3], 0, withConstant)
		addStructures(name, newDifference(season, 1), orders[:2], 0)
	}
	return structures
}
