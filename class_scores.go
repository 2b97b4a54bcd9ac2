package molf

import (
	"maps"
	"slices"

	"github.com/molf-nn/molf/internal/score"
)

// ClassScore measures predicted labels and their probabilities.
type ClassScore struct {
	ErrorRate float64 `json:"error_rate"` // the fraction of misclassified rows
	LogLoss   float64 `json:"log_loss"`
	// AUC is the mean over the classes that have one: see [ClassResult.AUC].
	AUC *float64 `json:"auc,omitempty"`
	// MajorityErrorRate is the error rate of always predicting MajorityLabel, the most frequent label of these rows.
	MajorityErrorRate float64  `json:"majority_error_rate"`
	MajorityLabel     string   `json:"majority_label"`
	Labels            []string `json:"labels"`
	// Confusion[i][j] is the weight of rows of label i that were predicted as label j.
	Confusion [][]float64   `json:"confusion"`
	PerClass  []ClassResult `json:"per_class"` // for each of Labels
}

// ClassResult scores one class against all the others. A nil value is undefined on these rows.
type ClassResult struct {
	Label  string  `json:"label"`
	Weight float64 `json:"weight"` // of its rows: their number, if they have no weights
	// Precision is the fraction of its predictions that are right, and Recall that of its rows that are found.
	Precision *float64 `json:"precision,omitempty"`
	Recall    *float64 `json:"recall,omitempty"`
	// AUC is the area under the ROC curve: the chance that a row of the class has a higher probability
	// than another row. It and the fields below are not computed for the training rows of a cross-validation.
	AUC *float64 `json:"auc,omitempty"`
	// AveragePrecision is the area under the precision-recall curve.
	AveragePrecision *float64 `json:"average_precision,omitempty"`
	// Curve holds points of both curves, by decreasing threshold. For each multiple of 0.01, the last point
	// whose threshold is at least that multiple is its operating point.
	Curve       []OperatingPoint `json:"-"`
	Calibration []CalibrationBin `json:"-"`
}

// OperatingPoint is the result of predicting a class when its probability is at least Threshold.
type OperatingPoint struct{ Threshold, Precision, Recall, FalsePositiveRate float64 }

// CalibrationBin compares the mean probability of a class in a range of similar rows with its frequency in them.
type CalibrationBin struct{ Probability, Frequency, Weight float64 }

func (r *ClassResult) setCurves(curves *score.Curves) {
	r.AUC, r.AveragePrecision = new(curves.AUC), new(curves.AveragePrecision)
	for _, point := range curves.Points {
		r.Curve = append(r.Curve, OperatingPoint(point))
	}
	for _, bin := range curves.Calibration {
		r.Calibration = append(r.Calibration, CalibrationBin(bin))
	}
}

func divideIfDefined(numerator, denominator float64) *float64 {
	if denominator == 0 {
		return nil
	}
	return new(numerator / denominator)
}

// convertClassScore lists modelLabels first, and then any other labels of the rows.
// It also returns the sum of the squared class frequencies.
func convertClassScore(accumulator *score.ErrorAccumulator, modelLabels []string) (s *ClassScore, purity float64) {
	index, isUnknownLabel := map[string]int{}, map[string]bool{}
	for i, label := range modelLabels {
		index[label] = i
	}
	for pair := range accumulator.Confusion {
		for _, label := range pair {
			if _, ok := index[label]; !ok {
				isUnknownLabel[label] = true
			}
		}
	}
	s = &ClassScore{LogLoss: accumulator.LogLoss / accumulator.Weight, Labels: slices.Concat(modelLabels, slices.Sorted(maps.Keys(isUnknownLabel)))}
	for i, label := range s.Labels {
		index[label] = i
		s.Confusion = append(s.Confusion, make([]float64, len(s.Labels)))
	}
	for pair, weight := range accumulator.Confusion {
		s.Confusion[index[pair[0]]][index[pair[1]]] = weight
	}
	var misclassifiedWeight, majorityWeight, aucSum, aucCount float64
	for i, label := range s.Labels {
		class := ClassResult{Label: label}
		var predictedWeight float64
		for j, weight := range s.Confusion[i] {
			class.Weight, predictedWeight = class.Weight+weight, predictedWeight+s.Confusion[j][i]
			if j != i {
				misclassifiedWeight += weight
			}
		}
		class.Precision, class.Recall = divideIfDefined(s.Confusion[i][i], predictedWeight), divideIfDefined(s.Confusion[i][i], class.Weight)
		if curves := accumulator.Rankings[label].ComputeCurves(); curves != nil {
			class.setCurves(curves)
			aucSum, aucCount = aucSum+curves.AUC, aucCount+1
		}
		if class.Weight > majorityWeight {
			s.MajorityLabel, majorityWeight = label, class.Weight
		}
		purity += (class.Weight / accumulator.Weight) * (class.Weight / accumulator.Weight)
		s.PerClass = append(s.PerClass, class)
	}
	s.ErrorRate, s.MajorityErrorRate = misclassifiedWeight/accumulator.Weight, max(1-majorityWeight/accumulator.Weight, 0)
	s.AUC = divideIfDefined(aucSum, aucCount)
	return s, purity
}
