package report

import (
	"html/template"
	"slices"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/floats"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/chart"
	"github.com/molf-nn/molf/internal/present"
)

// classSection describes the decisions of a classifier.
type classSection struct {
	Scores       present.Table
	Curves       template.HTML
	OmittedCount int // classes without curves
	// Thresholds is for the rarer of two classes, Label.
	Thresholds present.Table
	Label      string
}

// selectPlottedClasses returns the rarer of two classes, whose curves imply the other's, or else those with the most errors.
func selectPlottedClasses(score *molf.ClassScore) []int {
	switch classes := score.PerClass; {
	case len(classes) != 2:
		return present.ListWorstClasses(score, maxPlottedOutputs)
	case classes[0].Weight < classes[1].Weight:
		return []int{0}
	}
	return []int{1}
}

func newClassSection(score *molf.ClassScore) *classSection {
	if score.PerClass == nil { // a summary that was decoded from the first release's JSON
		return nil
	}
	newAxis := func(label string) chart.Axis { return chart.Axis{Label: label, Includes: unitRange} }
	diagonal := []chart.Series{{X: unitRange, Y: unitRange, Style: chart.ReferenceLine}}
	roc := chart.Chart{Title: "ROC", X: newAxis("false positive rate"), Y: newAxis("recall"), Series: slices.Clone(diagonal)}
	precisionRecall := chart.Chart{Title: "precision-recall", X: newAxis("recall"), Y: newAxis("precision")}
	calibration := chart.Chart{Title: "calibration", X: newAxis("predicted probability"), Y: newAxis("observed frequency"), Series: diagonal}
	section, plotted := &classSection{Scores: present.BuildClassTable(score)}, selectPlottedClasses(score)
	for _, i := range plotted {
		class := score.PerClass[i]
		if class.Curve == nil {
			continue
		}
		rates, recalls, precisions := []float64{0}, []float64{0}, []float64{class.Curve[0].Precision}
		for _, p := range class.Curve {
			rates, recalls, precisions = append(rates, p.FalsePositiveRate), append(recalls, p.Recall), append(precisions, p.Precision)
		}
		bins := chart.Series{Name: class.Label}
		for _, bin := range class.Calibration {
			bins.X, bins.Y = append(bins.X, bin.Probability), append(bins.Y, bin.Frequency)
		}
		roc.Series = append(roc.Series, chart.Series{Name: class.Label, X: rates, Y: recalls})
		precisionRecall.Series = append(precisionRecall.Series, chart.Series{Name: class.Label, X: recalls, Y: precisions})
		calibration.Series = append(calibration.Series, bins)
		if len(plotted) == 1 {
			prevalence := precisions[len(precisions)-1]
			precisionRecall.Series = append(precisionRecall.Series, chart.Series{X: unitRange, Y: []float64{prevalence, prevalence}, Style: chart.ReferenceLine})
			calibration.Series = append(calibration.Series, chart.Series{Name: class.Label, X: bins.X, Y: bins.Y, Style: chart.Markers})
			section.Thresholds, section.Label = present.BuildThresholdTable(class), class.Label
		}
	}
	if precisionRecall.Series != nil {
		section.Curves = renderGrid([]chart.Chart{roc, precisionRecall, calibration})
	}
	if len(plotted) > 1 {
		section.OmittedCount = len(score.PerClass) - len(plotted)
	}
	return section
}

// confusionMatrix is a confusion matrix of the classes with the most errors.
type confusionMatrix struct {
	Labels       []string
	Cells        [][]confusionCell
	OmittedCount int
}

type confusionCell struct {
	Text       string
	Opacity    float64 // increases with the cell's fraction of its row
	IsDiagonal bool
}

func newConfusionMatrix(score *molf.ClassScore) *confusionMatrix {
	classIndexes := present.ListWorstClasses(score, maxClasses)
	c := &confusionMatrix{OmittedCount: len(score.Labels) - len(classIndexes)}
	for _, i := range classIndexes {
		row := make([]confusionCell, len(classIndexes))
		for k, j := range classIndexes {
			if weight := score.Confusion[i][j]; weight > 0 {
				opacity := float64(int(8+42*weight/floats.Sum(score.Confusion[i]))) / 100
				row[k] = confusionCell{Text: humanize.FtoaWithDigits(weight, 2), Opacity: opacity, IsDiagonal: i == j}
			}
		}
		c.Labels, c.Cells = append(c.Labels, score.Labels[i]), append(c.Cells, row)
	}
	return c
}
