package present

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/internal/textlist"
	"github.com/molf-nn/molf/table"
)

// The limits on an explanation's tables.
const (
	maxDetailedTargets = 4
	maxListedInputs    = 24
	maxListedPairs     = 5
)

// ExplanationSection is the indices of one target, or those of all pooled.
type ExplanationSection struct {
	Title string
	// Inputs lists the strongest inputs first, and OmittedNote describes the others.
	Inputs       []molf.InputEffect
	OmittedNote  string
	Interactions Table
}

// DescribeDistribution says which distribution of the inputs an explanation is for.
func DescribeDistribution(e *molf.Explanation) string {
	if e.Rows == 0 {
		return "The inputs are taken as independent, and uniform over their training ranges."
	}
	return "The inputs are distributed as in " + FormatCount(e.Rows, "row") + " of the table."
}

// DescribeIndices returns the sentences that define the columns of an explanation.
func DescribeIndices(e *molf.Explanation) []string {
	sentences := []string{"First: the fraction of the predictions' variance that an input determines alone. Total: with its interactions."}
	if slices.ContainsFunc(e.Pooled.Inputs, func(in molf.InputEffect) bool { return in.Dependent }) {
		sentences = append(sentences, "* Depends on other inputs: first includes their effects, and total is only the part that they cannot substitute for.")
	}
	return sentences
}

// ListDistinctTargets returns an explanation's targets, without the more probable of two complementary classes.
func ListDistinctTargets(e *molf.Explanation) []molf.TargetExplanation {
	if t := e.Targets; e.Classifier && len(t) == 2 && math.Abs(t[0].Mean+t[1].Mean-1) < 1e-9 {
		return []molf.TargetExplanation{slices.MinFunc(t, func(a, b molf.TargetExplanation) int { return cmp.Compare(a.Mean, b.Mean) })}
	}
	return e.Targets
}

// formatOutputName names a target, or the probability of a class.
func formatOutputName(name string, isClass bool) string {
	if isClass {
		return "probability of " + name
	}
	return name
}

// BuildExplanationSections returns a section for each target or, if they are many, one for all and a table of the targets.
func BuildExplanationSections(e *molf.Explanation) (sections []ExplanationSection, overview Table) {
	targets := ListDistinctTargets(e)
	if len(targets) > maxDetailedTargets {
		noun := "target"
		if e.Classifier {
			noun = "class"
		}
		return []ExplanationSection{newExplanationSection("All "+FormatCount(len(targets), noun), e.Pooled)}, buildOverviewTable(targets)
	}
	for _, t := range targets {
		title := fmt.Sprintf("%s: mean %s, std dev %s", formatOutputName(t.Name, e.Classifier), FormatNumber(t.Mean), FormatNumber(t.StdDev))
		sections = append(sections, newExplanationSection(title, t.Sensitivity))
	}
	return sections, Table{}
}

// SortEffects returns the inputs by the decreasing sum of their indices.
func SortEffects(inputs []molf.InputEffect) []molf.InputEffect {
	return slices.SortedStableFunc(slices.Values(inputs), func(a, b molf.InputEffect) int { return cmp.Compare(b.First+b.Total, a.First+a.Total) })
}

func newExplanationSection(title string, s molf.Sensitivity) ExplanationSection {
	section := ExplanationSection{Title: title, Inputs: SortEffects(s.Inputs), Interactions: Table{Header: []string{"interaction", "total"}, NumericColumnCount: 1}}
	if len(section.Inputs) > maxListedInputs {
		var sum float64
		for _, in := range section.Inputs[maxListedInputs:] {
			sum += in.Total
		}
		section.OmittedNote = fmt.Sprintf("The total indices of the other %s sum to %s.", FormatCount(len(section.Inputs)-maxListedInputs, "input"), FormatIndex(sum))
		section.Inputs = section.Inputs[:maxListedInputs]
	}
	for _, pair := range s.Interactions[:min(len(s.Interactions), maxListedPairs)] {
		section.Interactions.addRow(pair.Inputs[0]+" × "+pair.Inputs[1], FormatIndex(pair.Total))
	}
	return section
}

// SelectEvenly returns at most count evenly spaced items, the first and the last among them.
func SelectEvenly[T any](items []T, count int) []T {
	if len(items) <= count {
		return items
	}
	selected := make([]T, count)
	for k := range selected {
		selected[k] = items[k*(len(items)-1)/max(count-1, 1)]
	}
	return selected
}

func buildOverviewTable(targets []molf.TargetExplanation) Table {
	const sampledTargetCount, inputCount = 10, 3
	t := Table{Header: []string{"output", "mean", "std dev", "largest total indices"}, NumericColumnCount: 2}
	if len(targets) > maxListedTargets {
		t.Header[0], targets = fmt.Sprintf("%d of the outputs", sampledTargetCount), SelectEvenly(targets, sampledTargetCount)
	}
	for _, target := range targets {
		inputs := slices.SortedStableFunc(slices.Values(target.Inputs), func(a, b molf.InputEffect) int { return cmp.Compare(b.Total, a.Total) })
		var texts []string
		for _, in := range inputs[:min(len(inputs), inputCount)] {
			texts = append(texts, in.Name+" "+FormatIndex(in.Total))
		}
		t.addRow(target.Name, FormatNumber(target.Mean), FormatNumber(target.StdDev), strings.Join(texts, ", "))
	}
	return t
}

// FormatIndex formats a Sobol index.
func FormatIndex(v float64) string { return strconv.FormatFloat(v, 'f', 3, 64) }

// FormatExplanation formats an explanation for a terminal.
func FormatExplanation(e *molf.Explanation) string {
	sections, overview := BuildExplanationSections(e)
	var paragraphs []string
	for _, section := range sections {
		t := Table{Header: []string{"input", "first", "total", "", ""}, NumericColumnCount: 2}
		low, high := ComputeResponseRange(section.Inputs)
		for _, in := range section.Inputs {
			if in.Dependent {
				in.Name += " *"
			}
			if in.Curve == nil {
				t.addRow(in.Name, FormatIndex(in.First), FormatIndex(in.Total))
				continue
			}
			if t.Header[3] = "response"; e.Classifier {
				t.Header[4] = "change in probability"
			}
			t.addRow(in.Name, FormatIndex(in.First), FormatIndex(in.Total), formatSparkline(in.Curve, low, high), describeExtremes(in.Curve))
		}
		paragraphs = append(paragraphs, ReplaceControlCharacters(section.Title)+"\n"+strings.TrimSuffix(t.String()+section.OmittedNote, "\n")+"\n")
		if section.Interactions.Rows != nil {
			paragraphs = append(paragraphs, section.Interactions.String())
		}
	}
	if overview.Rows != nil {
		paragraphs = append(paragraphs, overview.String())
	}
	return strings.Join(slices.Concat(paragraphs, []string{DescribeDistribution(e)}, DescribeIndices(e)), "\n") + "\n"
}

// ComputeResponseRange returns the bounds of the inputs' curves.
func ComputeResponseRange(inputs []molf.InputEffect) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, in := range inputs {
		if in.Curve != nil {
			low, high = min(low, slices.Min(in.Curve.Y)), max(high, slices.Max(in.Curve.Y))
		}
	}
	return low, high
}

// formatSparkline draws a curve on a scale from low to high: at evenly spaced values, or at each level.
func formatSparkline(c *molf.Curve, low, high float64) string {
	const width = 16
	values, blocks := c.Y, []rune("▁▂▃▄▅▆▇█")
	if c.X != nil {
		values = make([]float64, width)
		for k := range values {
			t := float64(k) / (width - 1)
			x := (1-t)*c.X[0] + t*c.X[len(c.X)-1]
			right, _ := slices.BinarySearch(c.X, x)
			right = min(max(right, 1), len(c.X)-1)
			t = (x - c.X[right-1]) / (c.X[right] - c.X[right-1])
			values[k] = (1-t)*c.Y[right-1] + t*c.Y[right]
		}
	}
	var line strings.Builder
	for _, v := range values {
		line.WriteRune(blocks[min(max(int((v-low)/cmp.Or(high-low, 1)*float64(len(blocks))), 0), len(blocks)-1)])
	}
	return line.String()
}

func describeExtremes(c *molf.Curve) string {
	describePoint := func(y float64) string {
		switch k := slices.Index(c.Y, y); {
		case c.Levels != nil:
			return FormatNumber(y) + " at " + textlist.Truncate(c.Levels[k], 24)
		case c.Kind == table.Time:
			return FormatNumber(y) + " at " + strings.TrimPrefix(strings.TrimSuffix(time.Unix(int64(c.X[k]), 0).UTC().Format("2006-01-02 15:04"), " 00:00"), "1970-01-01 ")
		default:
			return FormatNumber(y) + " at " + FormatNumber(c.X[k])
		}
	}
	if FormatNumber(slices.Min(c.Y)) == FormatNumber(slices.Max(c.Y)) {
		return "about " + FormatNumber(c.Y[0]) + " throughout"
	}
	return "from " + describePoint(slices.Min(c.Y)) + " to " + describePoint(slices.Max(c.Y))
}
