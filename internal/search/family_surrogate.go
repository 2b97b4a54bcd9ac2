package search

import (
	"cmp"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/gp"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/transform"
)

// surrogateFamily fits a Gaussian process to each target, and distils it into a network if it is selected. Its
// transforms are fitted with it, so it has an encoding of its own and is never blended. See docs/surrogates.md.
var surrogateFamily = &Family{Name: "gaussian-process", IsApplicable: (*Profile).allowsSurrogate, Run: (*search).fitSurrogate}

const (
	maxSurrogateRows   = 1200
	maxSurrogateInputs = 40
	// maxSurrogateValues bounds the rows times the targets.
	maxSurrogateValues  = 2000
	maxSurrogateTargets = 8
	// Below decisiveError the surrogate needs no rival network.
	decisiveError = 3e-3
	// On a grid a network can predict the validation rows exactly, and be far off between the levels.
	decisiveGridError = 0.03
	// On a peaked function a few rows dominate the standard error, so this ratio to a baseline's error, after twice the penalty, suffices too.
	clearGainRatio = 0.95
	// The search ends if the error of the tanh networks exceeds the surrogate's decisiveRatio times.
	decisiveRatio = 1.1
)

func (p *Profile) allowsSurrogate() bool {
	rowCount, info := p.CountRows(split.AllPartitions), p.getInfo(encode.Clipped)
	isAutomatic := p.choosesShape() && p.IsAutoMethod() && p.Activation == "" && p.Decay == nil && p.Iterations == 0 && p.Goal == 0
	// An effect feature depends on the fold, and joint outputs are not the schema's targets.
	hasFixedColumns := p.Schema != nil && !p.Schema.HasEffects() && !p.HasJointOutputs && p.requiredEncoding == nil
	return isAutomatic && hasFixedColumns && !p.IsClassification && p.IsBagged &&
		rowCount >= gp.MinRowCount && rowCount <= maxSurrogateRows && rowCount*info.Outputs <= maxSurrogateValues &&
		info.Inputs <= maxSurrogateInputs && info.Outputs <= maxSurrogateTargets &&
		p.countSurrogateUnits() > 0 && gp.EstimateMemory(rowCount) <= p.Memory/2 && p.canSurrogateUseKnowledge()
}

// countSurrogateUnits returns the most hidden units of each target's network.
func (p *Profile) countSurrogateUnits() int {
	if p.MaxWeights == 0 {
		return gp.MaxUnitCount
	}
	linear := p.BuildShape(encode.Clipped, nil)
	return (p.MaxWeights/linear.Outputs - linear.CountWeights()) / (1 + linear.Inputs + linear.Outputs)
}

// surrogate is the family's one trial.
type surrogate struct {
	*validation
	table       *designTable
	teachers    []*gp.Teacher        // for each target
	validations [][]gp.Validation    // for each target and fold
	students    []*gp.Student        // nil until it is distilled
	variables   []transform.Variable // the students' inputs
	isDecisive  bool                 // it needs no rival network
}

func (p *Profile) getSurrogateOptions(timeFraction float64) gp.Options {
	return gp.Options{Pool: p.Pool, Seed: p.Seed, ShouldStop: func() bool {
		return p.GetStopRequest() != "" || p.Time > 0 && p.GetElapsedTime().Seconds() > timeFraction*p.Time.Seconds()
	}}
}

func (s *search) fitSurrogate() error {
	table, err := s.loadDesignTable()
	if err != nil {
		return err
	}
	// Part of a time limit is left to distillation and to the networks.
	t, options := &surrogate{table: table}, s.getSurrogateOptions(0.25)
	for j := range table.targets.Rows {
		design := s.buildTargetDesign(table, j)
		if design == nil {
			return nil
		}
		teacher := gp.FitTeacher(design, options)
		if teacher == nil || s.GetStopRequest() != "" {
			return nil
		}
		t.teachers, t.validations = append(t.teachers, teacher), append(t.validations, teacher.ValidateFolds(table.splitFolds(table.inputs), options))
	}
	s.surrogate = t
	s.scoreSurrogate()
	// A limit may leave the student far behind its teacher.
	if s.MaxWeights > 0 || s.Time > 0 {
		s.distilSurrogate()
	}
	t.isDecisive = t.Error < decisiveError || t.Error < decisiveGridError && t.teachers[0].IsGrid()
	return nil
}

// scoreSurrogate converts the out-of-fold predictions to the targets' encoding in the other trials.
func (s *search) scoreSurrogate() {
	t := s.surrogate
	folds := make([]*foldOutputs, len(t.table.samples))
	for fold, sample := range t.table.samples {
		folds[fold] = &foldOutputs{sample: sample, outputs: linalg.New[float64](len(t.teachers), len(sample.Weights))}
		for j, teacher := range t.teachers {
			outputs := folds[fold].outputs.GetRow(j)
			for i, mean := range t.validations[j][fold].Means {
				outputs[i] = teacher.GetTargetScaling().DecodeValue(mean)
			}
			s.Schema.Targets[j].EncodeValues(outputs, outputs, 0)
		}
	}
	t.validation = s.newValidation(encode.Clipped, folds)
	t.fittedWeightCount = gp.SelectionOptimism
}

// distilSurrogate fits the students once, and adds their errors to the validation.
func (s *search) distilSurrogate() {
	t := s.surrogate
	if t.students != nil {
		return
	}
	t.variables = gp.ChooseVariables(t.teachers)
	if s.MaxWeights > 0 { // under a limit, units are worth more than inputs
		t.variables = t.variables[:t.table.inputs.Rows]
	}
	for j, teacher := range t.teachers {
		student := teacher.DistilStudent(t.variables, s.countSurrogateUnits(), s.getSurrogateOptions(1))
		for fold, points := range t.table.splitFolds(t.table.inputs) {
			t.validations[j][fold] = student.AddDistillationErrors(t.validations[j][fold], points)
		}
		t.students = append(t.students, student)
	}
	s.scoreSurrogate()
}

// isSurrogateDecisive reports whether the surrogate leaves a family no chance.
func (s *search) isSurrogateDecisive(family *Family) bool {
	if s.surrogate == nil {
		return false
	}
	best := State{Earlier: s.trials}.findBestNetwork()
	return s.surrogate.isDecisive || family != tanhFamily && best != nil && best.Error > decisiveRatio*s.surrogate.Error
}

// selectsSurrogate applies the selection rule. The surrogate challenges a constant or a linear model, and networks challenge it.
func (s *search) selectsSurrogate(rival blend) bool {
	isPreferred := func() bool {
		if rival.trials[0].Family.Complexity == Nonlinear {
			return !rival.isSignificantlyBetter(s.surrogate.validation)
		}
		optimism := 1 + 2*gp.SelectionOptimism/float64(len(s.surrogate.table.weights))
		return s.surrogate.isSignificantlyBetter(rival.validation) || optimism*s.surrogate.Error < clearGainRatio*rival.Error
	}
	if s.surrogate == nil || !isPreferred() {
		return false
	}
	s.distilSurrogate()
	return isPreferred()
}

// buildSurrogateResult returns the model with a network for each target.
func (s *search) buildSurrogateResult() *train.Result {
	t := s.surrogate
	result := &train.Result{
		Encoding: encode.Clipped, Scalings: &encode.Scalings{Features: map[int]transform.Scaling{}},
		Stop: cmp.Or(s.GetStopRequest(), train.StopConverged), Choices: []string{"a network distilled from a Gaussian process"},
	}
	for k, isRaw := range t.table.space.IsRaw {
		if isRaw {
			result.Scalings.Features[k] = t.variables[k].Scaling
		}
	}
	result.Scalings.AddedFeatures = t.variables[t.table.inputs.Rows:]
	var trainingError float64
	for j, student := range t.students {
		result.Posteriors = append(result.Posteriors, student.BuildPosterior(t.validations[j], t.table.targets.GetRow(j), t.table.weights))
		result.Scalings.Targets = append(result.Scalings.Targets, t.teachers[j].GetTargetScaling())
		trainingError += student.ComputeTrainingError(s.Schema.Targets[j].Scale)
	}
	result.Ensemble = t.buildEnsemble(func(j int) *network.Net { return t.students[j].Net })
	for fold, points := range t.table.splitFolds(t.table.inputs) {
		ensemble := t.buildEnsemble(func(j int) *network.Net { return t.students[j].BuildFoldNetwork(t.validations[j][fold], points) })
		result.FoldModels = append(result.FoldModels, train.FoldModel{ValidationPartitions: s.folds[fold], Ensemble: ensemble})
	}
	result.History = []train.Iteration{s.ReportStage("a Gaussian process", trainingError)}
	return result
}

// buildEnsemble joins networks of one output, so that network j alone gives output j.
func (t *surrogate) buildEnsemble(buildNetwork func(j int) *network.Net) (ensemble network.Ensemble) {
	for j := range t.students {
		ensemble.Nets = append(ensemble.Nets, buildNetwork(j).ExpandOutputs([]int{j}, len(t.students)))
		if len(t.students) > 1 {
			ensemble.Weights = append(ensemble.Weights, make([]float64, len(t.students)))
			ensemble.Weights[j][j] = 1
		}
	}
	return ensemble
}
