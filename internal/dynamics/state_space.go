package dynamics

import (
	"cmp"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/sysid"
)

// The limits of a problem for which a state-space model is tried.
const (
	minPlantRowCount                = 150
	maxControlCount, maxTargetCount = 12, 6
	maxInitialLag                   = 32 // of the inputs from which the first state is estimated
)

// selectPlantInputs returns a model.StateSpace without weights, and the target that each of its inputs is a lag of, or −1.
// The controls are the shortest lag of each other numeric column. It returns nil if the problem is outside the limits.
func (p *Problem) selectPlantInputs() (_ *model.StateSpace, laggedTargets []int) {
	schema := p.LinearSchema
	if len(p.Rows.All) < minPlantRowCount || len(schema.Targets) > maxTargetCount || !p.hasPlainTargets() {
		return nil, nil
	}
	findTarget := func(input int) int {
		return slices.IndexFunc(schema.Targets, func(t encode.Target) bool { return t.Name == schema.Inputs[input].Source })
	}
	var usable, controls, otherLags []int
	for i, input := range schema.Inputs {
		if (input.Kind == encode.Number || input.Kind == encode.Boolean) && input.StdDev > 0 && !input.Unused && !p.isTime(&input) {
			usable = append(usable, i)
		}
	}
	slices.SortStableFunc(usable, func(a, b int) int { return schema.Inputs[a].Lag - schema.Inputs[b].Lag })
	firstLags, isControl := slices.Repeat([]int{-1}, len(schema.Targets)), map[string]bool{}
	for _, i := range usable {
		switch input, target := &schema.Inputs[i], findTarget(i); {
		case target >= 0 && input.Lag == 1:
			firstLags[target] = i
		case target < 0 && !isControl[input.GetColumnName()]:
			controls, isControl[input.GetColumnName()] = append(controls, i), true
		case input.Lag <= maxInitialLag:
			otherLags = append(otherLags, i)
		}
	}
	if len(controls) == 0 || len(controls) > maxControlCount || slices.Contains(firstLags, -1) {
		return nil, nil
	}
	plant := &model.StateSpace{Inputs: slices.Concat(controls, firstLags, otherLags), ControlCount: len(controls)}
	for _, i := range plant.Inputs {
		input, target := &schema.Inputs[i], findTarget(i)
		centre, scale := input.InlierRange.Low/2+input.InlierRange.High/2, input.StdDev
		if target >= 0 {
			centre, scale = schema.Targets[target].Centre, schema.Targets[target].Scale
		}
		plant.Centres, plant.Scales, laggedTargets = append(plant.Centres, centre), append(plant.Scales, scale), append(laggedTargets, target)
	}
	return plant, laggedTargets
}

// HasControls reports whether IdentifyPlant applies.
func (p *Problem) HasControls() bool {
	plant, _ := p.selectPlantInputs()
	return plant != nil
}

func (p *Problem) buildPlantData(plant *model.StateSpace, laggedTargets []int) *sysid.Data {
	rows, features := p.Rows.All, plant.ListFeatures(p.LinearSchema)
	data := &sysid.Data{
		Features: linalg.New[float64](len(rows), 1+len(features)), Targets: linalg.NewView(len(rows), len(rows[0].Targets), make([]float64, len(rows)*len(rows[0].Targets))),
		ControlCount: plant.ControlCount, LaggedTargets: append([]int{-1}, laggedTargets...),
	}
	for i := range rows {
		row, z := &rows[i], data.Features.GetRow(i)
		z[0], data.Weights = 1, append(data.Weights, row.Weight)
		for k := range features {
			z[1+k] = features[k].ComputeValue(row.Inputs[features[k].Input])
			// A run replaces a missing target by its prediction, which is nearer to the previous value than to the mean.
			if laggedTargets[k] >= 0 && !row.StartsSegment && math.IsNaN(row.Inputs[features[k].Input]) {
				z[1+k] = data.Features.GetElement(i-1, 1+k)
			}
		}
		for j := range row.Targets {
			p.LinearSchema.Targets[j].EncodeValues(data.Targets.GetRow(i)[j:], row.Targets[j:j+1], 0)
		}
		if row.StartsSegment || p.isValidationRow(&rows[i-1]) && !p.isValidationRow(row) {
			data.Spans = append(data.Spans, sysid.Span{Start: i, Split: i})
		}
		span := &data.Spans[len(data.Spans)-1]
		if span.End = i + 1; !p.isValidationRow(row) {
			span.Split = i + 1
		}
	}
	return data
}

// isForecast reports whether the steps are hours or longer. Such a series is judged by its first steps too, and a plant by long runs alone.
func (p *Problem) isForecast() bool {
	return p.Calendar != nil && (p.Calendar.Unit != lag.Second || p.Calendar.Step >= 3600)
}

// Plant is a state-space model of all rows, and one of those outside the validation partitions.
type Plant struct{ Final, Fold *model.StateSpace }

// newPlantTest returns the test of a state-space model, its origins, and the lead in score that the model needs.
func (p *Problem) newPlantTest() (test backtest, origins []int, margin float64) {
	const priorRowCount, maxHandicap, maxHorizon, stepCount = 100, 0.7, 8192, 40000
	validationCount := max(len(p.listValidationOrigins(math.MaxInt)), 1)
	if p.isForecast() {
		test, margin = p.newForecastTest(), computeMargin(validationCount)
	} else {
		// Long runs are few, so on few rows their errors say less than the fact that the state-space model was trained on them.
		test = newBacktest(p.Rows, p.LinearSchema, cmp.Or(p.Horizon, min(validationCount, maxHorizon)))
		test.poolsSteps, margin = true, minMargin-min(priorRowCount/float64(validationCount), maxHandicap)
	}
	return test, p.listValidationOrigins(min(max(stepCount/test.horizon, 8), 400)), margin
}

func replaceStateSpace(m *model.Model, stateSpace *model.StateSpace) *model.Model {
	parts := m.Parts
	parts.StateSpace = stateSpace
	return model.New(parts)
}

// CompareWithInitial returns the state-space part of a warm start's initial model if its free runs
// beat those of plant, or of rival if plant is zero. Otherwise it returns plant.
func (p *Problem) CompareWithInitial(plant Plant, rival *model.Model, initial *model.StateSpace) Plant {
	test, origins, _ := p.newPlantTest()
	computeScore := func(s *model.StateSpace) float64 {
		return test.addModelRuns(replaceStateSpace(rival, s), origins).computeScore()
	}
	if computeScore(initial) < computeScore(plant.Fold) {
		return Plant{initial, initial}
	}
	return plant
}

// IdentifyPlant returns a state-space model whose free runs on the validation rows beat rival's, or a zero Plant.
func (p *Problem) IdentifyPlant(rival *model.Model, options sysid.Options) Plant {
	const roundingScore = -25
	layout, laggedTargets := p.selectPlantInputs()
	test, origins, margin := p.newPlantTest()
	if layout == nil || len(origins) == 0 {
		return Plant{}
	}
	rivalScore := test.addModelRuns(rival, origins).computeScore()
	if rivalScore < roundingScore {
		return Plant{}
	}
	options.Horizon = p.Horizon
	search := sysid.NewSearch(p.buildPlantData(layout, laggedTargets), options)
	fold := search.FitTrainingRows()
	if fold == nil {
		return Plant{}
	}
	fold.Inputs, fold.Centres, fold.Scales = layout.Inputs, layout.Centres, layout.Scales
	foldTest := test.addModelRuns(replaceStateSpace(rival, fold), origins)
	if !(foldTest.computeScore()+margin < rivalScore) {
		return Plant{}
	}
	final := cmp.Or(search.FitAllRows(), fold)
	final.Inputs, final.Centres, final.Scales = layout.Inputs, layout.Centres, layout.Scales
	// The errors of fold overstate those of final, which has more rows, and its own understate them (Efron, 1983).
	const heldOutShare, maxRatio = 0.632, 8
	finalTest := test.addModelRuns(replaceStateSpace(rival, final), origins)
	if !(finalTest.computeScore()+margin < rivalScore) {
		final, finalTest = fold, foldTest
	}
	final.RunErrors = p.listRunErrors(replaceStateSpace(rival, final), finalTest)
	for bin, errors := range p.listRunErrors(replaceStateSpace(rival, fold), foldTest) {
		for j, heldOut := range errors {
			own := max(final.RunErrors[bin][j], math.SmallestNonzeroFloat64)
			final.RunErrors[bin][j] = own * math.Pow(min(heldOut/own, maxRatio), heldOutShare)
		}
	}
	fold.RunErrors = final.RunErrors
	return Plant{final, fold}
}

// listRunErrors returns the RMSE of each bin and target, raised so that it never falls with the horizon.
// The few runs of long measure the late steps, and many short ones the others.
func (p *Problem) listRunErrors(m *model.Model, long backtest) (errors [][]float64) {
	const shortHorizon, shortRunCount = 127, 200
	bins := newBacktest(p.Rows, p.LinearSchema, min(long.horizon, shortHorizon)).addModelRuns(m, p.listValidationOrigins(shortRunCount)).bins
	bins = append(bins, long.bins[min(len(bins), len(long.bins)):]...)
	targetCount := len(long.scales)
	highest := make([]float64, targetCount)
	for targets := range slices.Chunk(bins, targetCount) {
		for j, bin := range targets {
			if rmse := math.Sqrt(bin.unscaledSquareSum / bin.weight); rmse > highest[j] && !math.IsInf(rmse, 1) {
				highest[j] = rmse
			}
		}
		errors = append(errors, slices.Clone(highest))
	}
	return errors
}
