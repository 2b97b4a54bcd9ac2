package search

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/parallel"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// importedFamily enters the networks of a first-release checkpoint that no other family has resumed, so that no training is lost.
var importedFamily = &Family{
	Name: "imported", Complexity: Nonlinear, Propose: proposeImportedCandidates,
	IsApplicable: func(p *Profile) bool { return p.Resume != nil && p.allowsNetworks() },
}

// proposeImportedCandidates makes one candidate of the runs that share a name and an encoding.
func proposeImportedCandidates(s State) (candidates []Candidate, _ error) {
	if len(s.Own) > 0 {
		return nil, nil
	}
	runs, err := s.ListImportedRuns()
	runs = slices.DeleteFunc(runs, func(r train.ImportedRun) bool {
		return r.Best.GetDepth() == 0 || r.Best.Inputs != s.getInfo(r.Encoding).Inputs || r.Best.Outputs != s.getInfo(r.Encoding).Outputs ||
			!slices.Contains(s.folds, split.AllPartitions&^r.Training.Partitions)
	})
	slices.SortStableFunc(runs, func(a, b train.ImportedRun) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Encoding, b.Encoding), cmp.Compare(a.Score, b.Score))
	})
	for len(runs) > 0 {
		first, count := runs[0], 1
		for count < len(runs) && runs[count].Name == first.Name && runs[count].Encoding == first.Encoding {
			count++
		}
		candidates = append(candidates, Candidate{
			Encoding: first.Encoding, Shape: first.Best.Shape, Work: first.Spent.Work, ReplicaCount: count, Spec: importedSpec{runs[:count], s.IsBagged},
		})
		runs = runs[count:]
	}
	return candidates, err
}

// importedSpec returns stored runs, the best first, and trains those that the checkpoint lacks.
type importedSpec struct {
	runs     []train.ImportedRun
	isBagged bool
}

func (spec importedSpec) TrainNetwork(s *train.Session, task train.Task, threads *parallel.Pool) (*train.Run, error) {
	onFold := slices.DeleteFunc(slices.Clone(spec.runs), func(r train.ImportedRun) bool {
		return r.Training.Partitions != split.AllPartitions&^task.Fold.ValidationPartitions
	})
	rank := task.Index
	if spec.isBagged {
		rank = 0
	}
	if task.Previous != nil || rank >= len(onFold) {
		return specByActivation{}.TrainNetwork(s, task, threads)
	}
	run := *onFold[rank].Run
	run.UsedValidation = task.Fold.SupportsEarlyStopping()
	return &run, nil
}
