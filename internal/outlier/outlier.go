// Package outlier separates gross errors in a target, such as typos and the markers of failed
// runs, from heavy-tailed noise and from rare values that the inputs explain. See docs/validation.md.
package outlier

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

const (
	minRowCount = 10
	// significance bounds the probability that a test fires by chance.
	significance = 1e-3
	// harmSignificance replaces it for an interior row that has been shown to raise the errors of the others.
	harmSignificance = 0.05
	// minGap is the least ratio of an outlier's residual to the largest inlier's. From certainGap on, no tail explains it.
	minGap, certainGap = 2.5, 100
	// minDeviations is the least residual of an outlier, in robust standard deviations of the target.
	minDeviations = 0.5
	// Up to maxIsolatedCount outliers may have any sizes. More must be similar, or they are a distribution.
	maxIsolatedCount = 5
	// The largest fractions of the rows that may be outliers: of different values, and of one value.
	maxFraction, maxRepeatedFraction = 0.05, 0.125
)

// Row is one distinct row's value of a target.
type Row struct {
	Key             uint64
	Inputs          []float64
	Value, Residual float64
	// IsExcluded says that the model was trained without the value, as an outlier.
	IsExcluded bool
	// IsNearModel, if not nil, reports whether the model predicts about Value for slightly different inputs.
	IsNearModel func() bool
}

// Rule classifies the rows that it was derived from, and by their example all others.
type Rule struct {
	isOutlierByKey map[uint64]bool
	isOutlierValue map[float64]bool // overrides threshold
	centre         float64          // of the residuals
	threshold      float64
}

// IsOutlier classifies one row. A nil rule accepts all.
func (r *Rule) IsOutlier(key uint64, value, residual float64) bool {
	if r == nil {
		return false
	}
	if isOutlier, found := r.isOutlierByKey[key]; found {
		return isOutlier
	}
	if isOutlier, found := r.isOutlierValue[value]; found {
		return isOutlier
	}
	return math.Abs(residual-r.centre) > r.threshold
}

// detector holds the rows in descending order of their absolute, centred residuals.
type detector struct {
	rows          []Row
	countByValue  map[float64]int
	minInlierSize float64 // a lower bound on the largest inlier's residual
	isOutlier     map[uint64]bool
	// interiorSignificance applies to the gap after rows that are all interior: see isInterior.
	interiorSignificance float64
}

// newDetector returns a detector for a sample of rows, which it modifies, and a rule that accepts them all.
// Both are nil if the rows are too few.
func newDetector(rows []Row) (*detector, *Rule) {
	d := &detector{countByValue: map[float64]int{}, isOutlier: map[uint64]bool{}, interiorSignificance: significance}
	rule := &Rule{isOutlierByKey: d.isOutlier, isOutlierValue: map[float64]bool{}, threshold: math.Inf(1)}
	for _, row := range rows {
		d.countByValue[row.Value]++
	}
	// The zeros of a zero-inflated target say nothing about the size of its other values.
	rowCount := len(rows)
	d.rows = slices.DeleteFunc(rows, func(row Row) bool {
		isMode := 2*d.countByValue[row.Value] > rowCount
		if isMode {
			rule.isOutlierValue[row.Value] = false
		}
		return isMode
	})
	if len(d.rows) < minRowCount {
		return nil, nil
	}
	rule.centre = computeMedian(d.rows, func(row Row) float64 { return row.Residual })
	for i := range d.rows {
		d.rows[i].Residual = math.Abs(d.rows[i].Residual - rule.centre)
	}
	slices.SortFunc(d.rows, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Residual, a.Residual), cmp.Compare(a.Key, b.Key)) })
	d.minInlierSize = max(minDeviations/minGap*d.computeDeviation(), 2*d.computeResolution())
	return d, rule
}

// FindSuspects returns a rule for the few rows that hold a third of the squared residuals, or nil if there are none.
// A model that was trained on outliers bends towards them, so only a model without them can show their gap.
func FindSuspects(rows []Row) *Rule {
	// A suspect's residual exceeds minQuantileRatio times the 90% quantile, which is 4 normal standard deviations.
	const minQuantileRatio = 2.5
	d, rule := newDetector(rows)
	if d == nil {
		return nil
	}
	included := slices.DeleteFunc(slices.Clone(d.rows), func(row Row) bool { return row.IsExcluded })
	minSize := max(minQuantileRatio*included[len(included)/10].Residual, minGap*d.minInlierSize)
	var suspectNorm, otherNorm float64
	for i, row := range included {
		if i < 2*maxIsolatedCount && row.Residual > minSize {
			d.isOutlier[row.Key], suspectNorm = true, math.Hypot(suspectNorm, row.Residual)
		} else {
			otherNorm = math.Hypot(otherNorm, row.Residual)
		}
	}
	if math.Sqrt2*suspectNorm <= otherNorm {
		return nil
	}
	return rule
}

// FindRule returns the rule for a sample of rows, which it modifies, or nil if they have no outlier.
func FindRule(rows []Row) *Rule { return findRule(rows, significance) }

// ConfirmSuspects is FindRule for the residuals of a model that was trained without the suspects.
// previous holds those of the model that was trained with them.
func ConfirmSuspects(rows, previous []Row) *Rule {
	const maxErrorRatio = 0.8
	for i := range rows { // a suspect needs the same evidence as any other row
		rows[i].IsExcluded = false
	}
	if computeTrimmedError(rows) < maxErrorRatio*computeTrimmedError(previous) {
		return findRule(rows, harmSignificance)
	}
	return FindRule(rows)
}

// computeTrimmedError returns the mean absolute residual, without the largest tenth.
func computeTrimmedError(rows []Row) float64 {
	sizes := make([]float64, len(rows))
	for i, row := range rows {
		sizes[i] = math.Abs(row.Residual)
	}
	slices.Sort(sizes)
	return stat.Mean(sizes[:len(sizes)*9/10], nil)
}

func findRule(rows []Row, interiorSignificance float64) *Rule {
	d, rule := newDetector(rows)
	if d == nil {
		return nil
	}
	d.interiorSignificance = interiorSignificance
	d.markRepeatedValues(rule)
	d.markSeparatedRows()
	maxInlierSize := d.minInlierSize
	if i := slices.IndexFunc(d.rows, func(row Row) bool { return !d.isOutlier[row.Key] && !row.IsExcluded }); i >= 0 {
		maxInlierSize = max(maxInlierSize, d.rows[i].Residual)
	}
	hasOutlier := false
	for _, row := range d.rows {
		// An excluded row is readmitted only if it is like the others, so that repeated fits converge.
		isSeparated := row.Residual > 1.5*maxInlierSize
		if d.isOutlier[row.Key] = d.isOutlier[row.Key] || row.IsExcluded && isSeparated; !d.isOutlier[row.Key] {
			continue
		}
		if hasOutlier = true; isSeparated {
			rule.threshold = math.Sqrt(row.Residual) * math.Sqrt(maxInlierSize)
		}
	}
	if !hasOutlier {
		return nil
	}
	return rule
}

func computeMedian(rows []Row, getValue func(Row) float64) float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = getValue(row)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// computeDeviation returns the values' median absolute deviation, scaled to a normal standard deviation.
func (d *detector) computeDeviation() float64 {
	median := computeMedian(d.rows, func(row Row) float64 { return row.Value })
	return 1.48 * computeMedian(d.rows, func(row Row) float64 { return math.Abs(row.Value - median) })
}

// computeResolution returns the smallest difference between distinct values. A count or a rating may be off by that much.
func (d *detector) computeResolution() float64 {
	values, resolution := slices.Sorted(maps.Keys(d.countByValue)), math.Inf(1)
	for i := 1; i < len(values); i++ {
		resolution = min(resolution, values[i]-values[i-1])
	}
	return resolution
}

// markRepeatedValues marks the rows of a value that repeats in an otherwise continuous
// target, if their median residual is far above the other rows' 95% quantile.
func (d *detector) markRepeatedValues(rule *Rule) {
	rowsByValue := map[float64][]Row{}
	for _, row := range d.rows {
		if d.countByValue[row.Value] > 1 {
			rowsByValue[row.Value] = append(rowsByValue[row.Value], row)
		}
	}
	for value, group := range rowsByValue {
		otherCount, isCode := len(d.rows)-len(group), isMissingValueCode(value)
		isFrequent := len(group) >= 3 && len(group)*len(d.countByValue) >= 2*len(d.rows)
		if otherCount == 0 || !isCode && (!isFrequent || float64(len(group)) > maxRepeatedFraction*float64(len(d.rows))) {
			continue
		}
		medianSize, largerCount := group[len(group)/2].Residual, 0
		for _, row := range d.rows {
			if minGap*row.Residual < medianSize || 20*largerCount > otherCount {
				break
			}
			if row.Value != value {
				largerCount++
			}
		}
		if 20*largerCount > otherCount || medianSize < minGap*d.minInlierSize || !isCode && (!d.isExtremeValue(value) || d.isExplained(group)) {
			continue
		}
		rule.isOutlierValue[value] = true
		for _, row := range group {
			d.isOutlier[row.Key] = true
		}
	}
}

func (d *detector) isExtremeValue(value float64) bool {
	return !slices.ContainsFunc(d.rows, func(row Row) bool { return row.Value < value }) ||
		!slices.ContainsFunc(d.rows, func(row Row) bool { return row.Value > value })
}

// isMissingValueCode reports whether a value is a conventional marker, such as −999 or 9999.99.
func isMissingValueCode(value float64) bool {
	digits := strings.Trim(strings.Replace(strconv.FormatFloat(math.Abs(value), 'f', -1, 64), ".", "", 1), "9")
	return digits == "" && (value <= -99 || value >= 999) || math.Abs(value) >= 1e30
}

// markSeparatedRows finds the last gap in the unmarked rows' residuals that their tail does not explain. It
// divides the rows before it at every gap, and marks each group that the inputs do not explain.
func (d *detector) markSeparatedRows() {
	rows := slices.DeleteFunc(slices.Clone(d.rows), func(row Row) bool { return d.isOutlier[row.Key] })
	computeGap := func(count int) float64 { return rows[count-1].Residual / max(rows[count].Residual, d.minInlierSize) }
	maxCount := min(max(int(maxFraction*float64(len(rows))), maxIsolatedCount), len(rows)/5)
	for count := maxCount; count > 0; count-- {
		gap := computeGap(count)
		if gap < minGap || gap < certainGap && computeGapProbability(rows, count, gap) > significance && !d.hasInteriorGap(rows, count) {
			continue
		}
		// The extremes of one mechanism may differ in size enough to be divided.
		isOneMechanism := rows[0].Residual < certainGap*rows[count-1].Residual && count > 2 && d.isExplained(rows[:count])
		start := 0
		for end := 1; end <= count; end++ {
			if end < count && computeGap(end) < max(minGap, gap/2) {
				continue
			}
			group := rows[start:end]
			start = end
			isDistribution := len(group) > maxIsolatedCount && computeGap(end) < group[0].Residual/group[len(group)-1].Residual
			if isDistribution || !isMissingValueCode(group[0].Value) && (isOneMechanism || d.isExplained(group)) {
				continue
			}
			for _, row := range group {
				d.isOutlier[row.Key] = row.IsNearModel == nil || !row.IsNearModel()
			}
		}
		return
	}
}

// hasInteriorGap reports whether the first count rows are interior, and far from the rest however small those are.
func (d *detector) hasInteriorGap(rows []Row, count int) bool {
	gap := rows[count-1].Residual / max(rows[count].Residual, 2*d.computeResolution())
	return count <= maxIsolatedCount && computeGapProbability(rows, count, gap) <= d.interiorSignificance &&
		!slices.ContainsFunc(rows[:count], func(row Row) bool { return !isInterior(row, rows[count:]) })
}

// computeGapProbability returns the probability of so large a ratio after the first count residuals. Under
// a Pareto tail of index ξ, each i·log(rᵢ/rᵢ₊₁) is exponential with mean ξ, which the next m of them estimate (Hill, 1975).
func computeGapProbability(rows []Row, count int, gap float64) float64 {
	const minTailIndex = 0.2 // about that of a normal sample
	m, sum := min(max(len(rows)/10, 8), 50, (len(rows)-count)/2), 0.0
	for i := count + 1; i <= count+m && rows[i].Residual > 0; i++ {
		sum += float64(i) * math.Log(rows[i-1].Residual/rows[i].Residual)
	}
	return math.Pow(1+float64(count)*math.Log(gap)/max(sum, minTailIndex*float64(m)), -float64(m))
}
