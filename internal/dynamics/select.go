package dynamics

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/transform"
)

// Problem is rows with lagged numeric targets.
type Problem struct {
	Rows *Rows
	// LinearSchema has the linear encoding.
	LinearSchema     *encode.Schema
	Calendar         *lag.Calendar
	HasAutomaticLags bool
	// Horizon is the length of the free runs. Zero selects it from the length of the series.
	Horizon int
	// Validation holds the partitions on which models are compared. SelectLinear does not read it.
	Validation split.PartitionMask
}

// Replacement is a linear model.
type Replacement struct {
	Schema *encode.Schema
	// Final was trained on all rows, and Fold on those outside the validation partitions.
	Final, Fold network.Ensemble
	Description string
}

// maxLinearFeatureCount bounds the size of the Gram matrices.
const maxLinearFeatureCount = 400

func (p *Problem) isValidationRow(row *Row) bool { return p.Validation>>row.Partition&1 != 0 }

func (p *Problem) isTime(input *encode.Input) bool {
	return input.Kind == encode.Time || p.Calendar != nil && input.GetColumnName() == p.Calendar.Column
}

func (p *Problem) listValidationOrigins(maxCount int) []int {
	return p.Rows.listOrigins(maxCount, func(i int) bool { return p.isValidationRow(&p.Rows.All[i]) })
}

// hasPlainTargets reports whether each target is a non-constant linear function of its output.
func (p *Problem) hasPlainTargets() bool {
	return !slices.ContainsFunc(p.LinearSchema.Targets, func(t encode.Target) bool { return t.Scale == 0 || t.Transform != nil })
}

func (p *Problem) newForecastTest() backtest {
	return newBacktest(p.Rows, p.LinearSchema, cmp.Or(p.Horizon, min(max(p.Rows.getTypicalLength()/6, 7), 63)))
}

const minMargin = 0.02

// computeMargin returns the lead in score that a nonlinear model needs. It was selected on the validation rows, so the fewer they are, the larger it is.
func computeMargin(validationCount int) float64 { return minMargin + 25/float64(validationCount) }

// SelectLinear returns the best linear model, or nil if there is none.
func (p *Problem) SelectLinear() *Linear {
	if len(p.Rows.All) < 4 || len(p.LinearSchema.Features) > maxLinearFeatureCount || !p.hasPlainTargets() {
		return nil
	}
	test, d, seasons := p.newForecastTest(), p.newDesign(nil), p.Rows.findSeasons(p.Calendar)
	if !slices.Contains(seasons, d.maxLag) && d.maxLag > 3 && !p.HasAutomaticLags { // a user's longest lag may be a season
		seasons = append(seasons, d.maxLag)
	}
	families := d.commonLags.listSmootherFamilies(seasons, d.width)
	best := d.selectLinear(test, seasons, families)
	if transforms := listLogTransforms(p.LinearSchema); transforms != nil {
		// A trend on a log scale grows exponentially, so a short series needs clear evidence for it.
		margin := 28 / float64(len(p.Rows.All))
		if l := p.newDesign(transforms).selectLinear(test, seasons, families); l != nil &&
			(best == nil || l.logVariance < best.logVariance && l.score+l.logVariance+margin < best.score+best.logVariance) {
			best = l
		}
	}
	return best
}

// CompareWithLinear returns the linear model, or nil if the free runs of incumbent, which was not trained on the validation rows, are clearly better on them.
func (p *Problem) CompareWithLinear(best *Linear, incumbent *model.Model) *Replacement {
	d, validationCount := best.design, len(p.listValidationOrigins(math.MaxInt))
	grams := d.computeGrams(2, func(row *Row) int { return int(p.Validation >> row.Partition & 1) })
	fold := d.buildEnsemble(best.averageStructures(grams, 0))
	linear := model.New(model.Parts{Schema: d.schema, Ensemble: fold})
	isIncumbentAhead := func(b backtest, origins []int, margin float64) bool {
		return b.addModelRuns(incumbent, origins).computeScore()+margin < b.addModelRuns(linear, origins).computeScore()
	}
	// Only the linear model is known to be stable on any input, so the incumbent must also show a nonlinearity in its single steps.
	if validationCount == 0 || isIncumbentAhead(p.newForecastTest(), p.listValidationOrigins(400), computeMargin(validationCount)) &&
		isIncumbentAhead(newBacktest(p.Rows, p.LinearSchema, 1), p.listValidationOrigins(5000), minMargin) {
		return nil
	}
	description := best.structures[0].name
	if d.schema.Targets[0].Transform != nil {
		description += ", on a log scale"
	}
	return &Replacement{d.schema, d.buildEnsemble(best.averageStructures(grams, 1)), fold, description}
}

// listLogTransforms returns a logarithm for each target, or nil unless all are positive and vary by over 20%.
func listLogTransforms(schema *encode.Schema) (transforms []transform.Target) {
	for _, target := range schema.Targets {
		low, high := target.TrainingRange.Low, target.TrainingRange.High
		if !(low > 0 && high > 1.2*low && high < 1e100*low) {
			return nil
		}
		// Below the range the tangent keeps a zero finite; above it, the bound keeps a forecast finite.
		transforms = append(transforms, transform.BoxCox{Unit: high, Low: low / high / 10, High: 1e6})
	}
	return transforms
}
