package table

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/width"

	"github.com/molf-nn/molf/internal/missing"
)

// parseStats holds the results of parsing other than the values. Its fields are
// exported so that ranks can exchange them.
type parseStats struct {
	RowCount int
	Skipped  skipCounts
	Columns  []columnStats
}

type columnStats struct {
	MissingCount int
	Err          *Error
	Spellings    [2]string // of false and true

	Levels     map[string]int // how often each text occurs
	LevelBytes int
	Hashed     bool

	HasRawDurations bool // durations were read as counts of their stored unit
	NeedsInference  bool // some cell contradicts the type counts that the reading was inferred from
}

// level is one text of a column in a block.
type level struct {
	text  string
	count int
	code  float64
}

// hashText represents a text until all levels of its column are known, so that
// threads and ranks need no shared dictionary.
func hashText(text string) float64 { return float64(xxhash.Sum64String(text) >> 11) }

func newParseStats(columns int) parseStats { return parseStats{Columns: make([]columnStats, columns)} }

// merge adds the statistics of later rows.
func (f *parseStats) merge(later *parseStats) {
	f.RowCount += later.RowCount
	f.Skipped.merge(later.Skipped)
	for c := range f.Columns {
		local, other := &f.Columns[c], &later.Columns[c]
		local.MissingCount += other.MissingCount
		local.Err = cmp.Or(local.Err, other.Err)
		local.NeedsInference = local.NeedsInference || other.NeedsInference
		local.HasRawDurations = local.HasRawDurations || other.HasRawDurations
		for i, spelling := range other.Spellings {
			local.Spellings[i] = cmp.Or(local.Spellings[i], spelling)
		}
		if local.Hashed = local.Hashed || other.Hashed; local.Hashed {
			local.Levels = nil
			continue
		}
		for text, count := range other.Levels {
			local.addLevel(text, count)
		}
		const maxLevelBytes = 16 << 20
		if len(local.Levels) > MaxLevels || local.LevelBytes > maxLevelBytes {
			local.Levels, local.Hashed = nil, true
		}
	}
}

func (f *columnStats) addLevel(text string, count int) {
	if f.Levels == nil {
		f.Levels = map[string]int{}
	}
	before := len(f.Levels)
	if f.Levels[text] += count; len(f.Levels) > before {
		f.LevelBytes += len(text)
	}
}

// recoding maps the text codes of a column to indices into its levels.
type recoding map[float64]float64

func (r recoding) applyTo(values []float64) {
	for i, code := range values {
		if !math.IsNaN(code) {
			values[i] = r[code]
		}
	}
}

// buildColumns returns the column descriptions and the recodings of the Text columns.
func (p *plan) buildColumns(stats *parseStats) (columns []Column, recodings []recoding, notes []string) {
	columns, recodings = make([]Column, len(p.readers)), make([]recoding, len(p.readers))
	for c := range columns {
		f := &stats.Columns[c]
		column := Column{Reading: p.readers[c].Reading, Gaps: f.MissingCount, Hashed: f.Hashed}
		if err := cmp.Or(p.errors[c], f.Err); err != nil {
			column.Err = err
		}
		if f.HasRawDurations {
			notes = append(notes, fmt.Sprintf("column %s: read durations as counts of their stored unit, because numbers are expected", quoteText(column.Name)))
		}
		switch {
		case column.Kind == Boolean:
			column.Levels = []string{cmp.Or(f.Spellings[0], "false"), cmp.Or(f.Spellings[1], "true")}
		case len(f.Levels) > 0:
			column.Levels, recodings[c] = mergeLevels(f.Levels)
			if len(column.Levels) < len(f.Levels) {
				notes = append(notes, fmt.Sprintf("column %s: merged values that differ only in a trailing period, a zero fraction or character width", quoteText(column.Name)))
			}
		}
		columns[c] = column
	}
	return columns, recodings, notes
}

// mergeLevels sorts a column's texts. Those that differ only in a trailing period, a
// zero fraction or character width take their most frequent spelling. The model decides whether
// letter case matters.
func mergeLevels(counts map[string]int) ([]string, recoding) {
	fold := func(text string) string {
		return missing.TrimZeroFraction(width.Fold.String(strings.TrimRight(text, ".。")))
	}
	texts := slices.Sorted(maps.Keys(counts))
	mostFrequent := make(map[string]string, len(texts))
	for _, text := range texts {
		if folded := fold(text); counts[text] > counts[mostFrequent[folded]] {
			mostFrequent[folded] = text
		}
	}
	levels := slices.Sorted(maps.Values(mostFrequent))
	codes := make(recoding, len(texts))
	for _, text := range texts {
		index, _ := slices.BinarySearch(levels, mostFrequent[fold(text)])
		codes[hashText(text)] = float64(index)
	}
	return levels, codes
}
