package search

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
)

// families is the registry, in the order in which they run.
var families = []*Family{
	constantFamily,
	linearFamily,
	outputBiasFamily,
	outputLayerFamily,
	warmStartFamily,
	surrogateFamily,
	tanhFamily,
	weakDecayFamily,
	highGainFamily,
	prunedFamily,
	embeddedFamily,
	reluFamily,
	screenedFamily,
	kernelFamily,
	distilledFamily,
	importedFamily,
}

// Family generates candidates of one kind.
type Family struct {
	Name       string // in the summary of a blend
	Complexity Complexity
	// BudgetFraction scales State.FamilyBudget.
	BudgetFraction float64
	// IsApplicable reports whether the options and the data allow the family.
	IsApplicable func(*Profile) bool
	// Propose returns the next round of candidates, simplest first, or none when the family is exhausted.
	Propose func(State) ([]Candidate, error)
	// Run, if not nil, replaces Propose for a family that trains no network on the folds.
	Run func(*search) error
}

// Complexity ranks kinds of model. A higher one is selected only if it is significantly better.
type Complexity int

// The complexities.
const (
	Constant Complexity = iota
	Linear
	Nonlinear
)

// State is what a family knows when it proposes candidates.
type State struct {
	*Profile
	// FamilyBudget is the family's fraction of the budget.
	FamilyBudget float64
	// Earlier holds the trials of earlier families, and Own those of this family, in order.
	Earlier, Own []*Trial
}

// listTrials returns the trials so far that satisfy keep.
func (s State) listTrials(keep func(*Trial) bool) []*Trial {
	return filterTrials(slices.Concat(s.Earlier, s.Own), keep)
}

// findBestNetwork returns the selected nonlinear trial without embeddings so far, or nil. Later candidates use its encoding.
func (s State) findBestNetwork() *Trial {
	return selectTrial(s.listTrials(func(t *Trial) bool { return t.Family.Complexity == Nonlinear && !t.isEmbedded() }))
}

// findLeader returns the selected nonlinear trial so far, or nil.
func (s State) findLeader() *Trial {
	return selectTrial(s.listTrials(func(t *Trial) bool { return t.Family.Complexity == Nonlinear }))
}

// findBaseline returns the selected constant or linear trial, or nil.
func (s State) findBaseline() *Trial {
	return selectTrial(s.listTrials(func(t *Trial) bool { return t.Family.Complexity < Nonlinear }))
}

// listOwnTrials returns the family's trials under one encoding.
func (s State) listOwnTrials(e encode.Encoding) []*Trial {
	return filterTrials(s.Own, func(t *Trial) bool { return t.Encoding == e })
}

// isOnPlateau reports whether no network has beaten the baseline on a large table. A family then
// continues without a gain, since some patterns appear only to a larger network or a longer run.
func (s State) isOnPlateau() bool {
	baseline := s.findBaseline()
	return !s.IsBagged && baseline != nil && !s.findLeader().isSignificantlyBetter(baseline.validation)
}

// proposeEachEncoding returns a candidate for each encoding that MaxWeights allows, and at least one.
func (s State) proposeEachEncoding(newCandidate func(encode.Encoding) Candidate) []Candidate {
	var candidates []Candidate
	for _, e := range s.listEncodings() {
		candidates = append(candidates, newCandidate(e))
	}
	smallest := slices.MinFunc(candidates, func(a, b Candidate) int { return a.Shape.CountWeights() - b.Shape.CountWeights() })
	candidates = slices.DeleteFunc(candidates, func(c Candidate) bool { return !s.allowsShape(c.Shape) })
	if len(candidates) == 0 { // training it reports the conflict with MaxWeights
		return []Candidate{smallest}
	}
	return candidates
}

func filterTrials(trials []*Trial, keep func(*Trial) bool) []*Trial {
	return slices.DeleteFunc(slices.Clone(trials), func(t *Trial) bool { return !keep(t) })
}
