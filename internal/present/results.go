package present

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/network"
)

// FormatNetworks describes a model's networks. Those of one depth and activation are
// counted together, though dropping dead units leaves their widths unequal.
func FormatNetworks(networks []molf.Network) string {
	var descriptions []string
	weights := 0
	for len(networks) > 0 {
		first, widest, count, unequal := networks[0], slices.Clone(networks[0].Hidden), 0, false
		var others []molf.Network
		for _, n := range networks {
			if n.Activation != first.Activation || len(n.Hidden) != len(widest) {
				others = append(others, n)
				continue
			}
			count, weights, unequal = count+1, weights+n.Weights, unequal || !slices.Equal(n.Hidden, first.Hidden)
			for l, units := range n.Hidden {
				widest[l] = max(widest[l], units)
			}
		}
		size := strings.ReplaceAll(network.FormatLayers(widest), ",", "+")
		if unequal {
			size = "up to " + size
		}
		description := fmt.Sprintf("%s of %s %s units", FormatCount(count, "network"), size, first.Activation)
		if size == "1" {
			description = strings.TrimSuffix(description, "s")
		}
		if len(widest) == 0 && len(descriptions)+len(others) > 0 {
			description = "a linear model"
		} else if len(widest) == 0 {
			description = "no hidden units"
		}
		descriptions, networks = append(descriptions, description), others
	}
	return strings.Join(descriptions, " and ") + ", " + FormatCount(weights, "weight")
}

var stopDescriptions = map[molf.Stop]string{
	molf.StopIterations:  "the iteration limit was reached",
	molf.StopGoal:        "the training error reached the goal",
	molf.StopTime:        "the time limit was reached",
	molf.StopConverged:   "no step lowered the error any further",
	molf.StopSaturated:   "OLL saturated: its penalty grew without reducing the error",
	molf.StopValidation:  "the validation error stopped decreasing",
	molf.StopBudget:      "the automatic fit used its work budget",
	molf.StopInterrupted: "interrupted; this is the best model so far",
}

// SummaryLine is one labelled line of a description.
type SummaryLine struct{ Label, Text string }

// BuildSummaryLines describes the model, the training and the reason for stopping.
func BuildSummaryLines(s *molf.Summary) []SummaryLine {
	lines := []SummaryLine{
		{"Model", FormatNetworks(s.Networks)},
		{"Training", fmt.Sprintf("%s on %s, %s in %s, E = %s", s.Method,
			FormatCount(s.Rows, "row"), FormatCount(s.Iterations, "iteration"), FormatSeconds(s.Seconds), FormatNumber(s.TrainMSE))},
		{"Stopped", cmp.Or(stopDescriptions[s.Stop], string(s.Stop))},
	}
	if len(s.Choices) > 0 {
		lines = append(lines, SummaryLine{"Selected", strings.Join(s.Choices, "; ")})
	}
	return lines
}

// BuildErrorTable tabulates each target's error on the training rows and, if there were
// any, on the held-out rows, beside a linear fit's.
func BuildErrorTable(targets []molf.TargetSummary, heldOutLabel string) Table {
	t := Table{Header: []string{"target"}}
	// A target with many missing values may have no score where the others do.
	hasHeldOut := slices.ContainsFunc(targets, func(t molf.TargetSummary) bool { return t.HeldOut != nil })
	hasLinear := slices.ContainsFunc(targets, func(t molf.TargetSummary) bool { return t.Linear != nil })
	for i, target := range abridgeSummaries(targets) {
		row := []string{target.Name}
		addCell := func(heading, text string) {
			if row = append(row, text); i == 0 {
				t.Header = append(t.Header, heading)
			}
		}
		metric := "RMSE"
		if target.Train.Classes != nil {
			metric = "error rate"
		}
		addCell("train "+metric, formatError(&target.Train))
		if hasHeldOut {
			addCell(heldOutLabel+" "+metric, formatError(target.HeldOut))
		}
		if hasLinear {
			addCell("linear fit", formatError(target.Linear))
		}
		best := GetReportedScore(target)
		if best.Classes != nil {
			addCell("majority class", FormatPercent(best.Classes.MajorityErrorRate))
			addCell("log loss", FormatNumber(best.Classes.LogLoss))
			addCell("AUC", formatOptional(best.Classes.AUC, FormatArea))
		} else {
			addCell("std dev", FormatNumber(best.StdDev))
			addCell("R²", formatR2(best.R2))
		}
		t.addRow(row...)
	}
	t.NumericColumnCount = len(t.Header) - 1
	return t
}

func formatError(s *molf.Score) string {
	switch {
	case s == nil:
		return undefinedCell
	case s.Classes != nil:
		return FormatPercent(s.Classes.ErrorRate)
	}
	return FormatNumber(s.RMSE)
}

func formatR2(v float64) string { return strconv.FormatFloat(v, 'f', 6, 64) }

// BuildScoreTable tabulates an evaluation.
func BuildScoreTable(targets []molf.TargetScore) Table {
	t := Table{Header: []string{"target", "rows", "RMSE", "MAE", "max error", "std dev", "R²"}, NumericColumnCount: 6}
	for _, s := range abridgeScores(targets) {
		if s.Classes != nil {
			t.Header = []string{"target", "rows", "error rate", "majority class", "log loss", "AUC"}
			t.addRow(s.Name, strconv.Itoa(s.Rows), FormatPercent(s.Classes.ErrorRate), FormatPercent(s.Classes.MajorityErrorRate),
				FormatNumber(s.Classes.LogLoss), formatOptional(s.Classes.AUC, FormatArea))
		} else {
			t.addRow(s.Name, strconv.Itoa(s.Rows), FormatNumber(s.RMSE), FormatNumber(s.MAE), FormatNumber(s.MaxError), FormatNumber(s.StdDev), formatR2(s.R2))
		}
	}
	return t
}

// BuildForecastTable tabulates one-step and free-running errors, each beside the persistence baseline.
func BuildForecastTable(scores []molf.ForecastScore) Table {
	t := Table{Header: []string{"target", "one-step RMSE", "persistence", "free-run RMSE", "persistence", "horizon"}, NumericColumnCount: 5}
	if len(scores) > 0 && scores[0].SeasonalNaive != nil {
		t.Header, t.NumericColumnCount = append(t.Header, "seasonal naive"), 6
	}
	for _, s := range scores {
		cells := []string{s.Name, FormatNumber(s.OneStep), FormatNumber(s.Persistence), FormatNumber(s.FreeRun), FormatNumber(s.FreeRunPersistence), strconv.Itoa(s.Horizon)}
		if s.SeasonalNaive != nil {
			cells = append(cells, FormatNumber(*s.SeasonalNaive))
		}
		t.addRow(cells...)
	}
	return t
}

// RankInputs returns at most limit inputs, the most important first, and none of zero importance.
func RankInputs(inputs []molf.Importance, limit int) []molf.Importance {
	ranked := slices.SortedStableFunc(slices.Values(inputs), func(a, b molf.Importance) int { return cmp.Compare(b.Share, a.Share) })
	ranked = slices.DeleteFunc(ranked, func(input molf.Importance) bool { return input.Share == 0 })
	return ranked[:min(len(ranked), limit)]
}

// BuildFoldTable tabulates the fits of a cross-validation.
func BuildFoldTable(folds []molf.Fold) Table {
	t := Table{Header: []string{"fold", "train rows", "test rows", "train E", "test E", "hidden", "iterations", "time", "stop"}, NumericColumnCount: 7}
	for i, f := range folds {
		t.addRow(strconv.Itoa(i+1), strconv.Itoa(f.TrainRows), strconv.Itoa(f.TestRows), FormatNumber(f.TrainMSE), FormatNumber(f.TestMSE),
			network.FormatLayers(f.Hidden), strconv.Itoa(f.Iterations), FormatSeconds(f.Seconds), string(f.Stop))
	}
	return t
}

// BuildMethodTable tabulates a comparison, the lowest error first.
func BuildMethodTable(methods []molf.MethodResult) Table {
	score := func(m molf.MethodResult) float64 { return *cmp.Or(m.HeldOutMSE, &m.TrainMSE) }
	t := Table{Header: []string{"method", "train E", "best run", "worst run", "iterations", "multiplies", "time"}}
	for i, m := range slices.SortedStableFunc(slices.Values(methods), func(a, b molf.MethodResult) int { return cmp.Compare(score(a), score(b)) }) {
		var runs []float64
		for _, run := range m.Runs {
			runs = append(runs, run.TrainMSE)
		}
		if len(runs) == 0 {
			continue
		}
		row := []string{m.Method, FormatNumber(m.TrainMSE), FormatNumber(slices.Min(runs)), FormatNumber(slices.Max(runs)),
			strconv.FormatFloat(m.Iterations, 'f', 0, 64), strconv.FormatFloat(m.Multiplies, 'e', 1, 64), FormatSeconds(m.Seconds)}
		if m.HeldOutMSE != nil {
			if row = slices.Insert(row, 1, FormatNumber(*m.HeldOutMSE)); i == 0 {
				t.Header = slices.Insert(t.Header, 1, "held-out E")
			}
		}
		t.addRow(row...)
	}
	t.NumericColumnCount = len(t.Header) - 1
	return t
}

// FormatRuns describes the runs that a comparison averaged.
func FormatRuns(c *molf.Comparison) string {
	runs := 0
	if len(c.Methods) > 0 {
		runs = len(c.Methods[0].Runs)
	}
	text := fmt.Sprintf("Means of %s with %s hidden units. In each run, every method is given the same network", FormatCount(runs, "run"), network.FormatLayers(c.Hidden))
	if slices.ContainsFunc(c.Methods, func(m molf.MethodResult) bool { return m.Method == "auto" }) {
		text += ", though auto rescales a random one before its first step"
	}
	return text + "."
}

// BuildColumnTable tabulates each column's role and preprocessing.
func BuildColumnTable(columns []molf.Column) Table {
	t := Table{Header: []string{"column", "role", "kind", "note"}}
	for _, c := range columns {
		t.addRow(c.Name, c.Role, string(c.Kind), c.Note)
	}
	return t
}
