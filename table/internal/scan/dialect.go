package scan

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
)

// Row is a nonempty row from the start of a file, with normalized cells.
type Row struct {
	Line, NextLine int
	Raw            string // the row's text, without surrounding whitespace
	Indent         int    // the number of bytes before Raw in its line
	Cells          []string
	IsQuoted       bool // every nonempty cell is quoted
	FollowsBlank   bool
}

// SampleRows returns the first rows of head, up to the first syntax error.
func SampleRows(head []byte, line int, d Dialect) ([]Row, error) {
	const maxRows = 1000
	var rows []Row
	s := Scanner{Dialect: d, Data: d.RemoveVectorDelimiters(head), Line: line}
	followsBlank := false
	for s.HasMore() && len(rows) < maxRows {
		if err := s.ScanRow(); err != nil {
			return rows, err
		}
		if GetTrimmedLength(s.Cells) == 0 {
			followsBlank = true
			continue
		}
		text := string(head[s.RowOffset:s.Offset])
		r := Row{
			Line: s.RowLine, NextLine: s.Line, Raw: strings.TrimSpace(text), Indent: len(text) - len(strings.TrimLeft(text, " \t")),
			Cells: make([]string, len(s.Cells)), IsQuoted: true, FollowsBlank: followsBlank,
		}
		for i, field := range s.Cells {
			r.Cells[i] = spelling.Normalize(string(field))
			r.IsQuoted = r.IsQuoted && (s.IsQuoted[i] || len(field) == 0)
		}
		rows, followsBlank = append(rows, r), false
	}
	return rows, nil
}

// HasCommentMarker reports whether text starts with #, %, ! or //.
func HasCommentMarker[Text []byte | string](text Text) bool {
	return len(text) > 0 && (text[0] == '#' || text[0] == '%' || text[0] == '!' || len(text) > 1 && text[0] == '/' && text[1] == '/')
}

// SelectDataRows returns the rows at the end of the sample that have the width at
// which most values occur, and their fraction of the rows examined.
func SelectDataRows(rows []Row) (dataRows []Row, fraction float64) {
	const tailRowCount, maxCells = 24, 64
	// If numeric rows exist, marked lines are comments rather than text cells.
	if slices.ContainsFunc(rows, func(r Row) bool { return cell.HasNumericPrefix(r.Raw) }) {
		rows = slices.DeleteFunc(slices.Clone(rows), func(r Row) bool { return HasCommentMarker(r.Raw) })
	}
	rows = rows[max(0, len(rows)-tailRowCount):]
	votes := map[int]int{}
	best := 0
	for _, r := range rows {
		width := len(r.Cells)
		// Metadata has values too, but after a key.
		weight := 2
		if first := r.Cells[0]; first == "" || cell.HasNumericPrefix(first) {
			weight = 6
		}
		votes[width]++
		for _, field := range r.Cells[:min(width, maxCells)] {
			if cell.Classify(field) == cell.ClassValue {
				votes[width] += weight
			}
		}
		if votes[width] >= votes[best] {
			best = width
		}
	}
	for _, r := range rows {
		if len(r.Cells) == best {
			dataRows = append(dataRows, r)
		}
	}
	return dataRows, float64(len(dataRows)) / float64(max(len(rows), 1))
}

// DetectDialect returns the dialect that gives head the most consistent width and the most values.
func DetectDialect(head []byte) (Dialect, error) {
	if hasVectors(head) {
		return Dialect{Separator: ' ', HasVectors: true}, nil
	}
	single := Dialect{Separator: '\n'}
	best, bestScore := single, 0.0
	var bestRows, bestDataRows []Row
	for _, d := range []Dialect{{Separator: '\t'}, {Separator: ';'}, {Separator: ','}, {Separator: '|'}, {Separator: ' '}, {Separator: ' ', AllowsSingleSpace: true}} {
		if bytes.IndexByte(head, d.Separator) < 0 {
			continue
		}
		rows, err := SampleRows(head, 1, d)
		dataRows, fraction := SelectDataRows(rows)
		if len(dataRows) == 0 || len(dataRows[0].Cells) < 2 {
			if err != nil && bestScore == 0 && best == single {
				best = d // Report this dialect's error if no other dialect fits.
			}
			continue
		}
		score := fraction * (0.25 + max(-0.2, GetValueFraction(dataRows)))
		if hasHeaderCandidate(rows, len(dataRows[0].Cells)) {
			score *= 1.2
		}
		if err != nil { // Only the lines above a syntax error support the dialect.
			score *= float64(rows[len(rows)-1].NextLine-1) / float64(bytes.Count(head, []byte{'\n'}))
		}
		if d.Separator == ' ' {
			score *= 0.65 // Spaces also occur inside cells.
		}
		if score > bestScore {
			best, bestScore, bestRows, bestDataRows = d, score, rows, dataRows
		}
	}
	if len(bestRows) < 2 || len(bestRows[0].Cells) > 1 || bestRows[1].FollowsBlank {
		return best, nil
	}
	// One name above cells such as "1,5", "3 May 2024" or "New York" is a single column.
	rows, _ := SampleRows(head, 1, single)
	switch {
	case len(rows) < 2:
	case best.Separator == ' ' && GetValueFraction(bestDataRows) <= 0:
		return single, nil
	case GetValueFraction(rows[1:]) <= 0.9:
	case best.Separator == ' ' && !slices.ContainsFunc(bestRows[1:], func(r Row) bool { return len(r.Cells) < 2 || !isPlainNumber(r.Cells[1]) }):
		return best, errors.New(strconv.Quote(rows[1].Raw) + ` could be several numbers, or one with a space between thousands; pass --separator space for several, or --separator ";" for one`)
	default:
		return single, nil
	}
	return best, nil
}

// vectorPattern matches the start of (1 2 3), (1, 2) or (1.5,2.5), but not the negative amount (1,200.5).
var vectorPattern = regexp.MustCompile(`\( *[-+]?(?:[\d.][^ ,()]*,? +[-+]?[\d.]|\d+\.\d[^ ,()]*,[-+]?\d+\.)`)

// hasVectors reports whether the data rows hold only numbers, some of them in parenthesized vectors.
func hasVectors(head []byte) bool {
	if bytes.IndexByte(head, '(') < 0 {
		return false
	}
	rows, _ := SampleRows(head, 1, Dialect{Separator: ' ', HasVectors: true})
	dataRows, _ := SelectDataRows(rows)
	dataRows = dataRows[len(dataRows)/2:]
	return GetValueFraction(dataRows) == 1 && !slices.ContainsFunc(dataRows, func(r Row) bool { return !vectorPattern.MatchString(r.Raw) })
}

// GetValueFraction returns the fraction of cells that are values, less the fraction
// that appear to be several unsplit cells.
func GetValueFraction(rows []Row) float64 {
	const maxCells = 64
	net, cells := 0, 0
	for _, r := range rows {
		for _, field := range r.Cells[:min(len(r.Cells), maxCells)] {
			switch cell.Classify(field) {
			case cell.ClassMissing:
				continue
			case cell.ClassValue:
				net++
			default:
				parts := strings.Fields(field)
				if strings.Contains(field, ";") || (len(parts) > 1 && isPlainNumber(parts[0]) && isPlainNumber(parts[1])) {
					net--
				}
			}
			cells++
		}
	}
	return float64(net) / float64(max(cells, 1))
}

func isPlainNumber(field string) bool {
	_, end, ok := cell.ScanDecimal([]byte(field), 0, '.')
	return ok && end == len(field)
}

// hasHeaderCandidate reports whether the first row of the given width has no numeric cell.
func hasHeaderCandidate(rows []Row, width int) bool {
	i := slices.IndexFunc(rows, func(r Row) bool { return len(r.Cells) == width })
	return !slices.ContainsFunc(rows[i].Cells, cell.HasNumericPrefix)
}

// ParseSeparatorLine parses Excel's separator declaration, a first line such as "sep=;".
func ParseSeparatorLine(head []byte) (separator byte, ok bool) {
	line, _, _ := bytes.Cut(head, []byte{'\n'})
	rest, ok := bytes.CutPrefix(bytes.Trim(line, "\"\r"), []byte("sep="))
	if !ok || len(rest) != 1 {
		return 0, false
	}
	return rest[0], true
}

// ParseFANNSizes parses the first line of a FANN training file: the numbers of
// rows, inputs and outputs. Inputs and outputs follow on alternate lines.
func ParseFANNSizes(head []byte) (rows, inputs, outputs int, ok bool) {
	var lines [][]string
	for line := range bytes.Lines(head) {
		if lines = append(lines, strings.Fields(string(line))); len(lines[0]) != 3 || len(lines) == 3 {
			break
		}
	}
	if len(lines) < 3 {
		return 0, 0, 0, false
	}
	rows, _ = strconv.Atoi(lines[0][0])
	inputs, outputs = len(lines[1]), len(lines[2])
	ok = rows > 0 && inputs > 0 && outputs > 0 && lines[0][1] == strconv.Itoa(inputs) && lines[0][2] == strconv.Itoa(outputs)
	if inputs == 3 && outputs == 3 { // It could be a plain table whose first row ends in 3 3.
		ok = ok && (strings.Contains(lines[1][1]+lines[2][2], ".") || bytes.Count(bytes.TrimSpace(head), []byte{'\n'}) == 2*rows)
	}
	return rows, inputs, outputs, ok
}

// DetectWrappedWidth returns the cell count of one period if the widths of rows are
// periodic, as when each table row is wrapped over several lines, or else 0.
func DetectWrappedWidth(rows []Row) int {
	const maxPeriod = 40
	for period := 1; period <= min(maxPeriod, len(rows)/3); period++ {
		width, repeats := 0, true
		for i, r := range rows {
			repeats = repeats && len(r.Cells) == len(rows[i%period].Cells)
			if i < period {
				width += len(r.Cells)
			}
		}
		if repeats && period > 1 {
			return width
		}
		if repeats {
			break
		}
	}
	return 0
}
