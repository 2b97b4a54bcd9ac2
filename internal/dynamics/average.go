package dynamics

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
)

// Linear is a linear model that was selected by its rolling-origin error.
type Linear struct {
	design      *design
	structures  []structure // the best first
	shares      []float64   // of each structure in the weights
	weights     []float64   // of all rows
	score       float64
	logVariance float64 // see computeLogVariance
}

// The rolling origins lie after the first minTrainingFraction of each series, in blocks that share a fit.
const minTrainingFraction, refitCount = 0.4, 6

// selectLinear scores each stable structure by rolling origin, and averages the best. It returns nil if there is none.
func (d *design) selectLinear(base backtest, seasons []int, families []smootherFamily) *Linear {
	getBlock := func(row *Row) int { // block 0 is only trained on
		return max(int(math.Floor(1+refitCount*(row.position-minTrainingFraction)/(1-minTrainingFraction))), 0)
	}
	grams, origins := d.computeGrams(refitCount+1, getBlock), make([][]int, refitCount)
	for block := range origins {
		maxCount := max(min(8000/base.horizon, 16*d.rows.countSeries()), 16)
		origins[block] = d.rows.listOrigins(maxCount, func(i int) bool { return getBlock(&d.rows.All[i]) == block+1 && d.isUsable[i] })
	}
	availableTerms := 0
	for _, kind := range d.terms {
		availableTerms |= kind
	}
	rowCount := len(d.rows.listOrigins(math.MaxInt, func(i int) bool { return d.isUsable[i] }))
	structures := d.commonLags.listAutoregressions(seasons, availableTerms)
	for _, family := range families {
		for _, terms := range []int{0, withConstant, withCycles, withConstant | withCycles} {
			if terms&^availableTerms == 0 {
				structures = append(structures, structure{name: family.name, filter: d.averageFilters(family, terms, grams, refitCount, rowCount), terms: terms, isSmoother: true})
			}
		}
	}
	type trial struct {
		structure
		score float64
	}
	// Runs are costly, so only the structures with the best single steps get them. This score is the corrected AIC of a row.
	const autoregressionPenalty, maxRunRank, oneStepWeight = 2, 24, 2
	var screened, trials []trial
	for _, s := range structures {
		_, logError := d.fitStructure(s, grams, refitCount)
		size := float64(len(d.listRegressors(s, 0)))
		if !s.isSmoother {
			logError += autoregressionPenalty / float64(rowCount)
		}
		screened = append(screened, trial{s, logError + 2*size/max(float64(rowCount)-size-2, 0.01)})
	}
	compareScores := func(a, b trial) int { return cmp.Compare(a.score, b.score) }
	slices.SortStableFunc(screened, compareScores)
	for rank, t := range screened {
		if !t.isSmoother && rank >= maxRunRank && len(trials) > 0 {
			continue
		}
		if weights, _ := d.fitStructure(t.structure, grams, refitCount); !d.isStable(weights) {
			continue
		}
		b := base
		for block, origins := range origins {
			weights, _ := d.fitStructure(t.structure, grams, block)
			d.addRuns(&b, weights, origins)
		}
		if score := b.computeScore(); !math.IsInf(score, 1) {
			trials = append(trials, trial{t.structure, score + oneStepWeight*(t.score-screened[0].score)})
		}
	}
	if trials == nil {
		return nil
	}
	slices.SortStableFunc(trials, compareScores)
	// The shares are Akaike weights for a number of independent errors that is well below the number of rows, since runs overlap.
	sharpness := min(max(float64(len(d.rows.All))/24, 2.5), 30)
	l := &Linear{design: d, score: trials[0].score}
	for _, t := range trials[:min(len(trials), 12)] {
		l.structures, l.shares = append(l.structures, t.structure), append(l.shares, math.Exp(sharpness*(l.score-t.score)))
	}
	if !d.isStable(l.averageStructures(grams, refitCount)) {
		l.structures = l.structures[:1]
	}
	l.weights = l.averageStructures(grams, refitCount)
	l.logVariance = d.computeLogVariance(l.weights)
	return l
}

// computeLogVariance returns the mean over the targets of the logarithm of the one-step error variance, plus twice the mean
// logarithm of the inverse transform's slope. It is lowest on the scale on which the noise is uniform (Box and Cox, 1964).
func (d *design) computeLogVariance(weights []float64) (mean float64) {
	for j := range d.schema.Targets {
		target := &d.schema.Targets[j]
		scales := d.rows.computeSeriesScales(j, target.ApplyTransform)
		var squareSum, logSlopeSum, count float64
		for i, row := range d.rows.All {
			x := d.matrix.GetRow(i)
			output := x[d.width+j]
			if !d.isUsable[i] || math.IsNaN(output) {
				continue
			}
			slope := target.Scale
			if target.Transform != nil {
				slope *= target.Transform.ComputeInverseDerivative(target.UnscaleOutput(output))
			}
			unit := scales[row.series] / target.Scale
			residual := (output - kernel.Dot(weights[j*d.width:][:d.width], x[:d.width])) / unit
			squareSum, logSlopeSum, count = squareSum+residual*residual, logSlopeSum+math.Log(slope*unit), count+1
		}
		mean += (math.Log(squareSum/count+roundingError) + 2*logSlopeSum/count) / float64(len(d.schema.Targets))
	}
	return mean
}

func (l *Linear) averageStructures(grams [][]linalg.Dense, block int) []float64 {
	weights, total := make([]float64, len(grams)*l.design.width), 0.0
	for i, s := range l.structures {
		fitted, _ := l.design.fitStructure(s, grams, block)
		kernel.Axpy(weights, l.shares[i], fitted)
		total += l.shares[i]
	}
	kernel.ScaleVector(weights, 1/total, weights)
	return weights
}
