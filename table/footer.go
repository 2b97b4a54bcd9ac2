package table

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/csvtext"
	"github.com/molf-nn/molf/table/internal/scan"
)

// removeFooter removes the totals and remarks below a table.
func (r *rowReader) removeFooter() {
	start := r.FindLastRowEnd(r.Data[:max(0, len(r.Data)-footerBytes)])
	line := r.Line + bytes.Count(r.Data[:start], []byte{'\n'})
	s := scan.Scanner{Dialect: r.Dialect, Data: r.Data, Offset: start, Line: line}
	end, followsBlank, isInFooter := start, false, false
	var notes []string
	for s.HasMore() {
		if s.ScanRow() != nil {
			return
		}
		switch {
		case scan.GetTrimmedLength(s.Cells) == 0 && (r.file.maxCells > 1 || !bytes.Equal(s.GetRawRow(), []byte(`""`))):
			followsBlank = true
		case isRule(string(s.GetRawRow())):
		case r.isFooter(&s, followsBlank, isInFooter):
			notes, isInFooter = append(notes, formatSkippedLine(s.RowLine, string(s.GetRawRow()))), true
		default:
			end, notes, followsBlank, isInFooter = s.Offset, nil, false, false
		}
	}
	r.Data, r.skipped.Footers = r.Data[:end], notes
}

// isFooter reports whether the scanner's row is a footer, provided that no data
// follows it. isInFooter means that a footer row precedes it.
func (r *rowReader) isFooter(s *scan.Scanner, followsBlank, isInFooter bool) bool {
	f, isSeparated := r.file, followsBlank || isInFooter
	if (len(s.Cells) < f.minCells || r.Separator == ' ') && rowCountPattern.Match(s.GetRawRow()) {
		return true
	}
	index := slices.IndexFunc(s.Cells, func(field []byte) bool { return len(field) > 0 })
	if index < 0 || f.maxCells == 1 || cell.IsDigit(s.Cells[index][0]) || string(s.Cells[index]) == csvtext.UnsavedFormula {
		return false
	}
	label := string(s.Cells[index])
	isInValueColumn := index < len(f.isValueColumn) && f.isValueColumn[index]
	switch strings.ToLower(strings.TrimRight(label, ": ")) {
	case "total", "totals", "grand total", "sum", "summe", "gesamt":
		// Unless it is a category, which the rows above would share.
		return isInValueColumn || (bytes.Count(r.Data, s.Cells[index]) == 1 && (isSeparated || r.isSumOfRows(s)))
	case "average", "avg", "mean", "median", "min", "max", "minimum", "maximum", "count", "std", "stdev", "sd":
		return isInValueColumn || (isSeparated && bytes.Count(r.Data, s.Cells[index]) == 1)
	}
	if cell.Classify(spelling.Normalize(label)) != cell.ClassWord {
		return false
	}
	if isInFooter && (isInValueColumn || len(s.Cells) < f.minCells) && !slices.Contains(r.file.options.NA, label) {
		return true
	}
	hasValue := slices.ContainsFunc(s.Cells, func(field []byte) bool {
		return cell.HasNumericPrefix(string(field)) || cell.Classify(string(field)) == cell.ClassValue
	})
	hasEmptyCell := len(s.Cells) < f.minCells || slices.ContainsFunc(s.Cells[:f.minCells], func(field []byte) bool { return len(field) == 0 })
	if isInValueColumn && !hasValue && hasEmptyCell && !slices.Contains(r.file.options.NA, label) {
		return true
	}
	if r.Separator == ' ' {
		return (isInValueColumn && len(s.Cells) != f.maxCells) || (isSeparated && !slices.ContainsFunc(s.Cells, func(field []byte) bool { return cell.HasNumericPrefix(string(field)) }))
	}
	return scan.GetTrimmedLength(s.Cells) == index+1 && (isSeparated || (strings.ContainsAny(label, " :") && (isInValueColumn || len(s.Cells) < f.minCells)))
}

// rowCountPattern matches the last line that a database shell prints.
var rowCountPattern = regexp.MustCompile(`^\(?[0-9]+ rows?\b`)

// isSumOfRows distinguishes totals from a category named Total: some number is within
// 1% of its column's sum, or more than three times its column's maximum.
func (r *rowReader) isSumOfRows(s *scan.Scanner) bool {
	if r.Line > r.file.dataLine {
		return true // The earlier rows are in other blocks.
	}
	number := func(field []byte) float64 {
		n, _ := cell.ParseNumeral(spelling.Normalize(string(field)))
		return n.GetDefaultValue()
	}
	sums, largest := make([]float64, len(s.Cells)), make([]float64, len(s.Cells))
	for above := (scan.Scanner{Dialect: r.Dialect, Data: r.Data[:s.RowOffset]}); above.HasMore() && above.ScanRow() == nil; {
		for index, field := range above.Cells[:min(len(above.Cells), len(sums))] {
			if value := number(field); !math.IsNaN(value) {
				sums[index], largest[index] = sums[index]+value, max(largest[index], math.Abs(value))
			}
		}
	}
	numbers := 0
	for index, field := range s.Cells {
		value := number(field)
		if value == 0 || math.IsNaN(value) {
			continue
		}
		if math.Abs(sums[index]/value-1) < 0.01 || math.Abs(value) > 3*largest[index] {
			return true
		}
		numbers++
	}
	return numbers == 0
}
