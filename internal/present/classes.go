package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf"
)

// undefinedCell stands for a value that does not exist.
const undefinedCell = "–"

func formatOptional(v *float64, format func(float64) string) string {
	if v == nil {
		return undefinedCell
	}
	return format(*v)
}

// FormatArea formats an area under a curve.
func FormatArea(v float64) string { return strconv.FormatFloat(v, 'f', 4, 64) }

// ListWorstClasses returns the at most count classes with the most misclassified weight, in their own order.
func ListWorstClasses(s *molf.ClassScore, count int) []int {
	indices := make([]int, len(s.Confusion))
	for i := range indices {
		indices[i] = i
	}
	countErrors := func(i int) float64 { return floats.Sum(s.Confusion[i]) - s.Confusion[i][i] }
	slices.SortStableFunc(indices, func(i, j int) int { return cmp.Compare(countErrors(j), countErrors(i)) })
	return slices.Sorted(slices.Values(indices[:min(len(indices), count)]))
}

// BuildClassTable tabulates each class's scores. It has no rows if s is nil.
func BuildClassTable(s *molf.ClassScore) Table {
	t := Table{Header: []string{"class", "rows", "precision", "recall", "AUC", "average precision"}, NumericColumnCount: 5}
	if s == nil {
		return t
	}
	for _, i := range ListWorstClasses(s, maxListedTargets) {
		c := s.PerClass[i]
		t.addRow(c.Label, humanize.FtoaWithDigits(c.Weight, 2), formatOptional(c.Precision, FormatPercent), formatOptional(c.Recall, FormatPercent),
			formatOptional(c.AUC, FormatArea), formatOptional(c.AveragePrecision, FormatArea))
	}
	if omittedCount := len(s.PerClass) - len(t.Rows); omittedCount > 0 {
		t.addRow(fmt.Sprintf("%d with fewer errors", omittedCount), "", "", "", "", "")
	}
	return t
}

// FormatClassScores returns a blank line and the class table, or nothing if s is nil.
func FormatClassScores(s *molf.ClassScore) string {
	if s == nil {
		return ""
	}
	return "\n" + BuildClassTable(s).String()
}

// GetReportedScore returns the held-out score, or else the training score.
func GetReportedScore(t molf.TargetSummary) *molf.Score { return cmp.Or(t.HeldOut, &t.Train) }

// BuildThresholdTable tabulates a class's operating points at some round thresholds.
func BuildThresholdTable(class molf.ClassResult) Table {
	t := Table{Header: []string{"threshold", "precision", "recall", "false positive rate"}, NumericColumnCount: 3}
	for _, threshold := range []float64{0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9} {
		point, precision := molf.OperatingPoint{}, undefinedCell
		for _, p := range class.Curve {
			if p.Threshold >= threshold {
				point, precision = p, FormatPercent(p.Precision)
			}
		}
		t.addRow(fmt.Sprint(threshold), precision, FormatPercent(point.Recall), FormatPercent(point.FalsePositiveRate))
	}
	return t
}
