package search

import (
	"fmt"
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/kernel"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// distilledFamily trains networks within MaxWeights to imitate the model of a search without that limit.
var distilledFamily = &Family{
	Name: "distilled", Complexity: Nonlinear, BudgetFraction: 0.5,
	IsApplicable: func(p *Profile) bool { return p.teacher != nil && p.allowsNetworks() },
	Propose: func(s State) (candidates []Candidate, _ error) {
		best := s.findBestNetwork()
		if len(s.Own) > 0 || best == nil || !s.teacher.selected.hasLowerError(s.findLeader().validation) {
			return nil, nil
		}
		if best.SelectInputs == nil {
			student := best.Candidate
			student.Teacher, student.Work = s.teacher, s.FamilyBudget/float64(s.RunCount)
			candidates = append(candidates, student)
		}
		if s.allowsEmbeddings() {
			candidates = append(candidates, s.newStudentCandidate(s.teacher))
		}
		return candidates, nil
	},
}

// ensembleTeacher is the result of a search without MaxWeights.
type ensembleTeacher struct {
	*Profile
	result   *train.Result
	selected blend
}

// PredictTargets implements train.Teacher.
func (t *ensembleTeacher) PredictTargets(validation split.PartitionMask, inputs linalg.Dense) (linalg.Dense, error) {
	ensemble := t.result.Ensemble
	if validation != 0 {
		i := slices.IndexFunc(t.result.FoldModels, func(f train.FoldModel) bool { return f.ValidationPartitions == validation })
		if i < 0 {
			return linalg.Dense{}, nil
		}
		ensemble = t.result.FoldModels[i].Ensemble
	}
	sample := &train.Sample{Inputs: inputs, Layout: embedding.NewLayout(t.Schemas[encode.Piecewise])}
	if t.result.Encoding != encode.Piecewise {
		sample.Layout = nil
	}
	outputs := make([]linalg.Dense, len(ensemble.Nets))
	t.Pool.RunTasks(len(outputs), func(_, k int) {
		outputs[k] = sample.PredictOutputs(t.expandInputs(ensemble.Nets[k], t.result.Encoding, max(t.result.Encoding, encode.AsinhAugmented)))
	})
	mean := linalg.New[float64](outputs[0].Rows, inputs.Cols)
	for k := range outputs {
		for o := range mean.Rows {
			kernel.Axpy(mean.GetRow(o), ensemble.GetWeight(k, o), outputs[k].GetRow(o))
		}
	}
	if t.IsClassification {
		normalizeColumns(mean, func(logit, maximum float64) float64 { return math.Exp(logit - maximum) })
	}
	return mean, nil
}

// runLimitedSearch searches without MaxWeights first. If that model exceeds
// the limit, it teaches a second search, whose choices report what the limit cost.
func runLimitedSearch(session *train.Session) (*train.Result, error) {
	limit, limited := session.MaxWeights, &search{Profile: newProfile(session)}
	// A second search would not fit in a time limit. Ordered rows and linear models have an encoding of their own.
	if !limited.isAutomatic() || session.Schemas == nil || session.IsOrdered || session.Time > 0 || !limited.HasValidation() || !limited.allowsNetworks() {
		return runSearch(session, families)
	}
	// The surrogate family distils its own teacher, and the precise targets' networks have no joint validation.
	unlimited, prefix := &search{Profile: newProfile(session), splitCount: maxTargetSplits}, session.RunPrefix
	session.MaxWeights, session.RunPrefix = 0, prefix+"teacher: "
	ensemble, _, err := unlimited.run(slices.DeleteFunc(slices.Clone(families), func(f *Family) bool { return f == surrogateFamily }))
	if session.MaxWeights, session.RunPrefix = limit, prefix; err != nil {
		return nil, err
	}
	weightCount := 0
	for _, net := range ensemble.Nets {
		weightCount += net.CountWeights()
	}
	if ensemble.Encoding != encode.Linear {
		limited.teacher = &ensembleTeacher{unlimited.Profile, ensemble, unlimited.selected}
	}
	result, _, err := limited.run(families)
	if err != nil || limited.selected.trials == nil {
		return result, err
	}
	if weightCount <= limit && !limited.selected.hasLowerError(unlimited.selected.validation) {
		return ensemble, nil
	}
	// The limit may leave fewer networks than were validated together.
	kept := *limited.selected.trials[0]
	if !limited.IsBagged {
		kept.Members = limited.selectMembers(&kept)
	}
	student, teacher := limited.validateMembers(&kept), unlimited.selected.validation
	if ratio := computeMean(student.computeRMSEs(teacher)) / computeMean(teacher.computeRMSEs(student)); weightCount > limit && ratio < math.Inf(1) {
		result.Choices = append(result.Choices, fmt.Sprintf("max-weights changed the validation error by %+.1f%%, against a model of %d weights", 100*(ratio-1), weightCount))
	}
	return result, nil
}
