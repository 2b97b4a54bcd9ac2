package present

import (
	"fmt"
	"strings"

	"github.com/molf-nn/molf"
)

// BuildColumnNotes describes column preprocessing other than scaling, one line for each distinct note.
func BuildColumnNotes(columns []molf.Column) []string {
	const maxTargetNotes = 10
	var notes []string
	names, targetCount := map[string][]string{}, 0
	for _, c := range columns {
		if !c.Notable {
			continue
		}
		if c.Role == "unused" {
			c.Note = "excluded because " + c.Note
		}
		if c.Role == "target" {
			if targetCount++; targetCount > maxTargetNotes && names[c.Note] == nil {
				c.Note = "more targets with notes, which --json lists"
			}
		}
		if names[c.Note] == nil {
			notes = append(notes, c.Note)
		}
		names[c.Note] = append(names[c.Note], c.Name)
	}
	for i, note := range notes {
		notes[i] = FormatList(names[note], 8) + ": " + note
	}
	return notes
}

// StatusNotes describes what the rows with each flag have.
var StatusNotes = [...]struct {
	Flag molf.Status
	Text string
}{
	{molf.StatusOutside, "an input outside the training range"},
	{molf.StatusFilled, "a missing value that was imputed"},
	{molf.StatusNewCategory, "a category that was not in the training rows"},
}

// BuildSeriesNotes describes the irregular series of a forecast, given the number with each status.
func BuildSeriesNotes(seriesCounts map[molf.SeriesStatus]int) (notes []string) {
	for _, note := range []struct {
		status molf.SeriesStatus
		text   string
	}{
		{molf.SeriesFilled, "a recent target is missing, so its prediction was used"},
		{molf.SeriesShort, "the history is shorter than the longest lag, so the forecast is its mean"},
	} {
		if count := seriesCounts[note.status]; count > 0 {
			notes = append(notes, fmt.Sprintf("in %d series, %s", count, note.text))
		}
	}
	return notes
}

// FormatProgress describes the state of training. jobNoun is what p.Jobs counts, such as "fold".
func FormatProgress(p molf.Progress, jobNoun string) string {
	var parts []string
	if p.Jobs > 1 {
		parts = append(parts, fmt.Sprintf("%s %d of %d", jobNoun, p.Job, p.Jobs))
	}
	parts = append(parts, strings.TrimSpace("training "+p.Stage), "error "+FormatNumber(p.TrainMSE))
	if p.Groups > 0 {
		parts = append(parts, FormatCount(p.Groups, "group"))
	}
	return strings.Join(parts, ", ")
}
