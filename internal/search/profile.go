package search

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

const (
	// From mediumRowCount rows, a fifth of them is a sufficient validation set, and from largeRowCount a tenth.
	mediumRowCount = 3000
	largeRowCount  = 10000
	// minValidationRows is how many rows a trial on a small table is scored on, if there are as many.
	minValidationRows = 400
	// searchRowCount is the approximate limit on the rows that trials train on.
	searchRowCount = 100000
)

// The budget is baseWork, plus rowWork for each row up to maxBudgetRows. A row of
// over budgetColumns counts for more. One core does about 1e11 a second.
const (
	baseWork      = 6e10
	rowWork       = 3.2e7
	maxBudgetRows = 50000
	budgetColumns = 100
)

// Profile describes the data, the options and the validation scheme.
type Profile struct {
	*train.Session
	// Budget is the counted work of the whole search.
	Budget float64
	// RunCount is the number of networks in a new trial.
	RunCount int
	// IsBagged is true if each network of a trial has its own fold. Otherwise all share the first fold.
	IsBagged bool

	folds            []split.PartitionMask // the validation partitions of each fold
	subsampleFactor  int
	teacher          *ensembleTeacher // nil unless MaxWeights excludes a better model
	requiredEncoding *encode.Encoding // if not nil, the model's encoding
	// featureIndices holds, for each pair of an encoding and another that contains it, the indices of its features in that one.
	featureIndices map[[2]encode.Encoding][]int
}

func newProfile(session *train.Session) *Profile {
	rowCount := session.CountRows(split.AllPartitions)
	inputCount, outputCount := session.Data.GetDimensions(encode.Linear)
	p := &Profile{Session: session, RunCount: 2, subsampleFactor: max(rowCount/searchRowCount, 1)}
	p.Budget = baseWork + rowWork*float64(min(rowCount, maxBudgetRows))*max(1, float64(inputCount+outputCount)/budgetColumns)
	p.Budget *= cmp.Or(p.Effort, 1)
	if p.Init == nil {
		p.featureIndices = matchFeatures(p.Schemas)
	}

	fraction := 0.2
	switch {
	case p.trainsInitialNetworks():
	case rowCount >= largeRowCount:
		fraction = 0.1
	case rowCount < mediumRowCount && !p.IsOrdered:
		fraction, p.IsBagged = 1e-9, true // one partition
	}
	available := split.AllPartitions
	for len(p.folds) == 0 || !p.IsOrdered && p.subsampleFactor == 1 && p.HasValidation() && p.CountRows(available) > 0 {
		p.folds = append(p.folds, p.SelectLastPartitions(available, fraction))
		available &^= p.folds[len(p.folds)-1]
	}
	if p.IsBagged = p.IsBagged && p.HasValidation(); p.IsBagged {
		// An even count lets two threads share the runs.
		var validated split.PartitionMask
		for p.RunCount = 0; p.RunCount < len(p.folds) && (p.CountRows(validated) < minValidationRows || p.RunCount%2 == 1); p.RunCount++ {
			validated |= p.folds[p.RunCount]
		}
	}
	return p
}

// HasValidation is false if the rows are too few to hold any out. Trials are then scored on their training rows.
func (p *Profile) HasValidation() bool { return p.folds[0] != 0 }

// SupportsEarlyStopping reports whether the first fold can select a run's best iteration.
func (p *Profile) SupportsEarlyStopping() bool {
	return train.CanStopEarly(p.CountRows(p.folds[0]), p.IsClassification)
}

// trainsInitialNetworks reports whether this is a warm start that changes hidden layers.
func (p *Profile) trainsInitialNetworks() bool {
	return p.Init != nil && !p.OutputOnly && p.Init.Nets[0].GetDepth() > 0
}

// choosesShape reports whether the options leave the hidden layers open.
func (p *Profile) choosesShape() bool { return p.Init == nil && p.Hidden == nil }

// isAutomatic reports whether the options leave the networks and their training open, apart from MaxWeights.
func (p *Profile) isAutomatic() bool {
	return p.choosesShape() && p.IsAutoMethod() && p.Activation == "" && p.Decay == nil && p.Iterations == 0 && p.Goal == 0
}

// allowsShape reports whether one network of the shape is within MaxWeights.
func (p *Profile) allowsShape(shape network.Shape) bool {
	return p.MaxWeights == 0 || shape.CountWeights() <= p.MaxWeights
}

// allowsNetworks reports whether new nonlinear networks may be trained. A requested shape is always tried, to report a conflict.
func (p *Profile) allowsNetworks() bool {
	return p.Init == nil && (p.Hidden != nil || p.allowsShape(p.BuildShape(encode.Linear, []int{1})))
}

// constrainShape applies the options to a family's hidden layers: Hidden replaces them, and
// MaxWeights narrows the widest layers, down to one unit.
func (p *Profile) constrainShape(e encode.Encoding, hidden []int) network.Shape {
	if p.Hidden != nil {
		return p.BuildShape(e, p.Hidden)
	}
	shape := p.BuildShape(e, slices.Clone(hidden))
	for !p.allowsShape(shape) && !slices.Equal(shape.Hidden, []int{1}) {
		widest := 0
		for l, unitCount := range shape.Hidden {
			if unitCount >= shape.Hidden[widest] {
				widest = l
			}
		}
		if shape.Hidden[widest] > 1 {
			shape.Hidden[widest]--
		} else {
			shape.Hidden = shape.Hidden[1:]
		}
	}
	return shape
}

// getInfo approximates the training rows of a fold.
func (p *Profile) getInfo(e encode.Encoding) evaluator.Info {
	inputCount, outputCount := p.Data.GetDimensions(e)
	return evaluator.Info{
		Inputs: inputCount, Outputs: outputCount, IsClassification: p.IsClassification,
		RowCount: p.CountRows(split.AllPartitions&^p.folds[0]) / p.subsampleFactor,
	}
}

func (p *Profile) loadFold(e encode.Encoding, foldIndex int) (*train.Fold, error) {
	return p.LoadFold(e, p.getValidationSubset(foldIndex))
}

func (p *Profile) loadTrialFold(t *Trial, foldIndex int) (*train.Fold, error) {
	var fold *train.Fold
	var err error
	switch subset := p.getValidationSubset(foldIndex); {
	case t.isEmbedded():
		fold, err = p.LoadEmbeddedFold(subset)
	case t.SelectInputs != nil:
		fold, err = p.LoadScreenedFold(t.Encoding, subset, t.SelectInputs)
	default:
		fold, err = p.LoadFold(t.Encoding, subset)
	}
	if err != nil || t.Teacher == nil {
		return fold, err
	}
	return p.LoadDistilledFold(fold, t.Teacher)
}

func (p *Profile) getValidationSubset(foldIndex int) split.Subset {
	return split.Subset{Partitions: p.folds[foldIndex], SubsampleFactor: uint64(p.subsampleFactor)}
}

// slot is a network's position in a trial.
type slot struct {
	foldIndex int
	index     int // selects the random streams, or the network of Candidate.Init
}

// listInitialSlots returns the slots of a new trial.
func (p *Profile) listInitialSlots(t *Trial) []slot {
	if p.IsBagged {
		return t.listMissingFolds(p.RunCount)
	}
	if t.Init != nil {
		return t.listMissingFolds(1)
	}
	return t.listReplicas(cmp.Or(t.ReplicaCount, p.RunCount))
}
