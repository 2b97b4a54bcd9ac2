package score

import (
	"math"

	"github.com/molf-nn/molf/internal/dataset"
)

// Thresholds holds a minimum probability for each class, or 0 if it has none. It may be nil.
type Thresholds []float64

// SelectClass returns the class for a row of probabilities: of those that reach their threshold, the one with the
// largest ratio to it, or else the most probable one without a threshold. If all have one, the largest ratio decides.
func (t Thresholds) SelectClass(probabilities [][]float64, row int) (best int) {
	bestPriority := math.Inf(-1)
	for c, column := range probabilities {
		// The three cases have priorities in [2, ∞), [0, 1] and [−2, −1).
		priority := column[row]
		switch {
		case t == nil || t[c] == 0:
		case priority >= t[c]:
			priority = priority/t[c] + 1
		default:
			priority = priority/t[c] - 2
		}
		if priority > bestPriority {
			best, bestPriority = c, priority
		}
	}
	return best
}

const (
	// unknownLabel represents every label that the model was not trained on.
	unknownLabel = "(not in training)"
	// minProbability bounds the log loss of one row.
	minProbability = 1e-15
)

// addClasses accumulates class probabilities. A row's error is their distance from 1 for its class and 0 for the others.
func addClasses(t *ErrorAccumulator, scored *ScoredModel, probabilities [][]float64, rows *dataset.RowSlice) {
	labels := scored.Model.Schema.GetClasses()
	for c := 0; c < len(labels) && !scored.SkipsRankings; c++ {
		t.getRanking(labels[c], len(labels)).addRows(probabilities[c], rows.Targets[0], float64(c), rows.Weights)
	}
	distances := make([]float64, len(rows.Rows))
	for i, class := range rows.Targets[0] {
		actual, trueClassProbability := unknownLabel, 0.0
		if class >= 0 {
			actual, trueClassProbability = labels[int(class)], probabilities[int(class)][i]
		}
		squares := (1 - trueClassProbability) * (1 - trueClassProbability)
		for c, column := range probabilities {
			if float64(c) != class {
				squares += column[i] * column[i]
			}
		}
		distances[i] = math.Sqrt(squares)
		t.LogLoss -= rows.Weights[i] * math.Log(max(trueClassProbability, minProbability))
		t.addConfusion(actual, labels[scored.Thresholds.SelectClass(probabilities, i)], rows.Weights[i])
	}
	t.addTarget(0, computeTargetErrors(make([]float64, len(distances)), distances, rows.Weights, 1))
}
