package search

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/linalg"
	"github.com/molf-nn/molf/internal/metric"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// kernelFamily fits a kernel machine with a learned metric and, if that rivals the
// networks, distils it into one with embeddings. It suits targets that are local in the inputs.
var kernelFamily = &Family{
	Name: "kernel", Complexity: Nonlinear, BudgetFraction: 0.3, Propose: proposeKernelCandidates,
	IsApplicable: func(p *Profile) bool {
		rowCount, info := p.CountRows(split.AllPartitions), p.getInfo(encode.AsinhAugmented)
		return p.allowsEmbeddings() && p.MaxWeights == 0 && rowCount >= minKernelRows && rowCount <= min(maxKernelRows, p.GetEmbeddedRowLimit()) &&
			info.Inputs <= maxKernelInputs && info.Outputs <= maxKernelOutputs && metric.EstimateWork(rowCount) < p.Budget/2 && metric.EstimateMemory(rowCount) < p.Memory/2
	},
}

const (
	minKernelRows, maxKernelRows      = 1000, 5000
	maxKernelInputs, maxKernelOutputs = 400, 16
	// kernelErrorMargin, times √effort − 1, is the most that the machine's error may exceed the best network's.
	kernelErrorMargin = 0.03
)

func proposeKernelCandidates(s State) ([]Candidate, error) {
	if len(s.Own) > 0 {
		return nil, nil
	}
	teacher, leader := &kernelTeacher{s.Profile, map[split.PartitionMask]*metric.Machine{}}, s.findLeader()
	folds := make([]*foldOutputs, len(s.folds))
	for i := range folds {
		if leader == nil || leader.folds[i] == nil {
			continue
		}
		fold, err := s.LoadEmbeddedFold(s.getValidationSubset(i))
		if err != nil {
			return nil, err
		}
		outputs, err := teacher.PredictTargets(s.folds[i], fold.Sample.Inputs)
		if err != nil || outputs.Rows == 0 {
			return nil, err
		}
		for k := 0; k < len(outputs.Data) && s.IsClassification; k++ {
			outputs.Data[k] = math.Log(outputs.Data[k])
		}
		folds[i] = &foldOutputs{sample: fold.Sample, outputs: outputs}
	}
	if leader == nil || s.newValidation(encode.AsinhAugmented, folds).Error > (1+kernelErrorMargin*(s.getSizeFactor()-1))*leader.Error {
		return nil, nil
	}
	return []Candidate{s.newStudentCandidate(teacher)}, nil
}

// newStudentCandidate returns a network with embeddings that imitates a teacher. Its targets have no noise, so it needs no dropout.
func (s State) newStudentCandidate(teacher train.Teacher) Candidate {
	candidate := s.newEmbeddedCandidate(embeddedSize{hidden: []int{96, 96}, rowFactor: 6000}, s.FamilyBudget/float64(s.RunCount))
	candidate.Teacher = teacher
	return candidate
}

// kernelTeacher fits a machine to the training rows of each fold on first use.
type kernelTeacher struct {
	*Profile
	machines map[split.PartitionMask]*metric.Machine
}

// PredictTargets implements train.Teacher. It has no model of rows with missing targets.
func (k *kernelTeacher) PredictTargets(validation split.PartitionMask, inputs linalg.Dense) (linalg.Dense, error) {
	const minProbability = 1e-3
	if k.machines[validation] == nil {
		sample, err := k.LoadSample(encode.AsinhAugmented, split.AllPartitions&^validation)
		if err != nil || slices.ContainsFunc(sample.Targets.Data, math.IsNaN) {
			return linalg.Dense{}, err
		}
		k.machines[validation] = metric.FitMachine(k.Pool, sample.Inputs, sample.Targets, sample.Weights)
	}
	outputs := k.machines[validation].PredictOutputs(k.Pool, inputs)
	if k.IsClassification {
		normalizeColumns(outputs, func(v, _ float64) float64 { return max(v, minProbability) })
	}
	return outputs, nil
}

// normalizeColumns replaces each element v by weigh(v, the maximum of its column), and scales each column to a sum of 1.
func normalizeColumns(m linalg.Dense, weigh func(v, maximum float64) float64) {
	for i := range m.Cols {
		maximum, total := math.Inf(-1), 0.0
		for c := range m.Rows {
			maximum = max(maximum, m.GetElement(c, i))
		}
		for c := range m.Rows {
			m.SetElement(c, i, weigh(m.GetElement(c, i), maximum))
			total += m.GetElement(c, i)
		}
		for c := range m.Rows {
			m.GetRow(c)[i] /= total
		}
	}
}
