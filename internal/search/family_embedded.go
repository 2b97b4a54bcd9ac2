package search

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/embedding"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
)

// embeddedFamily trains ReLU networks on learned embeddings of the inputs, ever longer and larger
// until they overfit or cannot catch up. It suits thresholds, fine patterns and many categories.
var embeddedFamily = &Family{
	Name: "embedded", Complexity: Nonlinear, BudgetFraction: 0.5, IsApplicable: (*Profile).allowsEmbeddings, Propose: proposeEmbeddedCandidates,
}

const (
	minEmbeddedRows, minEmbeddedUnits = 200, 6
	// maxEmbeddedInputs bounds the first layer, whose stored form has a weight for each feature.
	maxEmbeddedInputs = 1024
	// maxModelBytes bounds the weights in a model file, and maxEmbeddedBytes this family's part.
	maxModelBytes, maxEmbeddedBytes = 4.3e6, 3.2e6
	// maxEmbeddedCount is the most networks of one trial at the default effort.
	maxEmbeddedCount = 10
	// minEmbeddedGain is the relative gain of one size from which the next is tried.
	minEmbeddedGain = 0.025
	// finalBudgetFraction goes to the networks that are added after the selection.
	finalBudgetFraction = 0.7
)

// embeddedSize is one step of the family. A run reads rowFactor·√rows rows.
type embeddedSize struct {
	hidden    []int
	rowFactor float64
	dropout   float64
}

var embeddedSizes = []embeddedSize{
	{[]int{48, 48}, 1000, 0},
	{[]int{64, 64, 64}, 3000, 0.03},
	{[]int{96, 96, 96}, 8000, 0.06},
	{[]int{128, 128, 128}, 20000, 0.1},
	{[]int{192, 192, 192}, 50000, 0.15},
}

func (p *Profile) allowsEmbeddings() bool {
	if !p.isAutomatic() || p.Schemas == nil || p.IsOrdered || !p.HasValidation() || p.requiredEncoding != nil && *p.requiredEncoding != encode.Piecewise {
		return false
	}
	info := p.getInfo(encode.AsinhAugmented)
	return min(info.RowCount, p.GetEmbeddedRowLimit()) >= max(minEmbeddedRows, 2*info.Inputs) && info.Inputs < maxEmbeddedInputs &&
		p.allowsShape(p.BuildShape(encode.Piecewise, []int{minEmbeddedUnits, minEmbeddedUnits}))
}

// countEmbeddedRows returns the most rows that a network of the family trains on.
func (p *Profile) countEmbeddedRows() int {
	return min(p.getInfo(encode.Linear).RowCount, p.GetEmbeddedRowLimit())
}

func proposeEmbeddedCandidates(s State) ([]Candidate, error) {
	count := len(s.Own)
	if count == len(embeddedSizes) {
		return nil, nil
	}
	if count == 0 {
		return []Candidate{s.newEmbeddedCandidate(embeddedSizes[0], s.FamilyBudget/float64(4*s.RunCount))}, nil
	}
	next := s.newEmbeddedCandidate(embeddedSizes[count], s.FamilyBudget/float64(s.RunCount))
	last := s.Own[count-1]
	// A more expensive size needs a later best iteration of the one before.
	isOverfitting := last.findMeanBestIteration()*s.getSizeFactor() <= embedding.IterationCount*min(0.35+0.15*float64(count), 0.75)
	hasStalled := count > 1 && (!last.isSignificantlyBetter(s.Own[count-2].validation) || last.Error > (1-minEmbeddedGain/s.getSizeFactor())*s.Own[count-2].Error)
	cannotCatchUp := last.Error*math.Pow(last.Work/next.Work, adamConvergenceRate) > s.findLeader().Error
	if next.Work < 2*last.Work || float64(s.RunCount)*next.Shape.EstimateFileBytes(true) > maxEmbeddedBytes*s.getSizeFactor() || (isOverfitting || hasStalled) && !s.isOnPlateau() || cannotCatchUp {
		return nil, nil
	}
	return []Candidate{next}, nil
}

// newEmbeddedCandidate returns a candidate of the size, with a shorter run if that would exceed maxWork.
func (p *Profile) newEmbeddedCandidate(size embeddedSize, maxWork float64) Candidate {
	shape, rowCount := p.constrainShape(encode.Piecewise, size.hidden), float64(p.countEmbeddedRows())
	shape.Activation = network.ReLU
	recipe := embedding.Recipe{Hidden: shape.Hidden, BatchSize: embedding.ChooseBatchSize(int(rowCount))}
	if slices.Equal(shape.Hidden, size.hidden) { // a narrowed network has no units to spare
		recipe.Dropout = size.dropout
	}
	updateWork := embedding.NewLayout(p.Schemas[encode.Piecewise]).CountUpdateCost(recipe, shape.Outputs).Work
	updateCount := min(size.rowFactor*math.Sqrt(rowCount)/float64(recipe.BatchSize), maxWork/updateWork)
	recipe.UpdateCount = max(int(updateCount)/embedding.IterationCount, 4) * embedding.IterationCount
	return Candidate{Encoding: encode.Piecewise, Shape: shape, Spec: train.Embedded{Recipe: recipe}, Work: float64(recipe.UpdateCount) * updateWork}
}

// isEmbedded reports whether the candidate trains with embeddings. A warm start of such a network does not.
func (c *Candidate) isEmbedded() bool {
	_, isEmbedded := c.Spec.(train.Embedded)
	return isEmbedded
}

// isRounded reports whether the candidate's networks have rounded weights in a model of the piecewise encoding.
func (c *Candidate) isRounded() bool {
	_, isAdamW := c.Spec.(train.AdamW)
	return isAdamW || c.isEmbedded()
}

// getSizeFactor multiplies the limits on a model's size at a higher effort.
func (p *Profile) getSizeFactor() float64 { return math.Sqrt(max(p.Effort, 1)) }

// findMeanBestIteration returns the mean iteration that validation selected.
func (t *Trial) findMeanBestIteration() float64 {
	var sum float64
	for _, m := range t.Members {
		sum += float64(m.BestIteration)
	}
	return sum / float64(len(t.Members))
}

// countEmbeddedMembers returns how many networks the model should have of trial i of a blend:
// its share, among the trials with embeddings, of the file's size and of the budget.
func (p *Profile) countEmbeddedMembers(b blend, i int) int {
	totalWeight, freeBytes, inputCount := 0.0, maxModelBytes*p.getSizeFactor(), b.trials[i].Shape.Inputs
	for k, t := range b.trials {
		if t.isEmbedded() {
			totalWeight += b.weights[k]
			continue
		}
		zeroCount := (inputCount - t.Shape.Inputs) * t.Shape.CountUnits(0)
		freeBytes -= float64(len(t.Members)) * (t.Shape.EstimateFileBytes(t.isRounded()) + 2*float64(zeroCount))
	}
	t := b.trials[i]
	storable := b.weights[i] / totalWeight * min(freeBytes, maxEmbeddedBytes*p.getSizeFactor()) / t.Shape.EstimateFileBytes(true)
	if p.MaxWeights > 0 {
		storable = min(storable, float64(p.MaxWeights/t.Shape.CountWeights()))
	}
	affordable := float64(len(t.Members)) * (1 + b.weights[i]*finalBudgetFraction*p.Budget/t.countWork())
	return max(int(min(affordable, storable, maxEmbeddedCount*p.getSizeFactor())), 1)
}

// addFinalEmbeddedMembers returns the members of each trial, with more for those that have embeddings. The new
// networks train on every row outside excluded, for as many iterations as validation selected for the others.
func (s *search) addFinalEmbeddedMembers(b blend, members [][]*Member, excluded split.PartitionMask) ([][]*Member, error) {
	var tasks []train.Task
	var added []*Member
	extended := slices.Clone(members)
	for i, t := range b.trials {
		if !t.isEmbedded() {
			continue
		}
		count := s.countEmbeddedMembers(b, i)
		extended[i] = slices.Clone(members[i][:min(count, len(members[i]))])
		spec := t.Spec.(train.Embedded)
		spec.IterationCount = min(int(t.findMeanBestIteration())+2, embedding.IterationCount)
		for index := t.nextIndex; len(extended[i]) < count && s.canTrain(); index++ {
			fold, err := s.LoadRefitFold(t.Members[0].task.Fold, excluded)
			if err != nil {
				return nil, err
			}
			tasks, added = append(tasks, train.Task{Spec: spec, Fold: fold, Index: index}), append(added, new(Member))
			extended[i] = append(extended[i], added[len(added)-1])
		}
	}
	if err := s.trainMembers(added, tasks); err != nil {
		return nil, err
	}
	for i := range extended { // an interrupted network has hardly started
		extended[i] = slices.DeleteFunc(slices.Clone(extended[i]), func(m *Member) bool { return m.Stop.IsRequested() && slices.Contains(added, m) })
	}
	return extended, nil
}
