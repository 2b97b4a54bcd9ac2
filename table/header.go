package table

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/scan"
)

// sample is the first rows of a file: its preamble, its header and some data.
type sample struct {
	rows    []scan.Row
	dialect scan.Dialect
	options *Options
	isTyped bool
	known   map[string]Reading // by folded name

	dataRows       []scan.Row // rows at the end of the sample that are certainly data
	width          int        // the number of cells in a data row
	usedCount      int        // the number of cell indices that some data row fills
	isUsed         []bool     // by cell index: some data row fills it
	isValueColumn  []bool     // by cell index: it holds numbers, times or Booleans
	hasValueColumn bool
}

// classCounts counts cells by cell.Class.
type classCounts [cell.ClassWord + 1]int

func newSample(rows []scan.Row, d scan.Dialect, isTyped bool, options *Options) *sample {
	s := &sample{rows: rows, dialect: d, options: options, isTyped: isTyped, known: map[string]Reading{}}
	for _, known := range options.Known {
		if cell.Classify(known.Name) == cell.ClassWord {
			s.known[foldName(known.Name)] = known
		}
	}
	s.dataRows, _ = scan.SelectDataRows(rows)
	s.dataRows = s.dataRows[len(s.dataRows)/2:]
	s.width = len(s.dataRows[0].Cells)
	s.isUsed, s.isValueColumn = make([]bool, s.width), make([]bool, s.width)
	for i := range s.width {
		var counts classCounts
		for _, r := range s.dataRows {
			counts[cell.Classify(r.Cells[i])]++
			s.isUsed[i] = s.isUsed[i] || r.Cells[i] != ""
		}
		s.isValueColumn[i] = counts[cell.ClassValue] > 0 && counts[cell.ClassValue] >= counts[cell.ClassWord]+counts[cell.ClassMalformed]
		s.hasValueColumn = s.hasValueColumn || s.isValueColumn[i]
		if s.isUsed[i] {
			s.usedCount++
		}
	}
	return s
}

// countClasses counts the classes of the cells in value columns, and all nonempty cells.
func (s *sample) countClasses(cells []string) (counts classCounts, filledCount int) {
	for i, text := range cells {
		if text == "" {
			continue
		}
		filledCount++
		if i < s.width && s.isValueColumn[i] {
			counts[cell.Classify(text)]++
		}
	}
	return counts, filledCount
}

func (s *sample) countKnownNames(names []string) (count int) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if _, ok := s.known[foldName(name)]; ok {
			count++
		}
	}
	return count
}

// hasDataWidth reports whether a row is as wide as the data, apart from trailing empty cells.
func (s *sample) hasDataWidth(cells []string) bool {
	length := scan.GetTrimmedLength(cells)
	return len(cells) == s.width || (length <= s.width && length >= s.usedCount)
}

// isDataRow reports whether a row has the data's width, and no text in its value columns.
func (s *sample) isDataRow(r scan.Row) bool {
	if !s.isUsed[0] && cell.Classify(r.Cells[0]) == cell.ClassWord {
		return false // a key, in a column that the data leave empty
	}
	counts, filledCount := s.countClasses(r.Cells)
	return counts[cell.ClassValue] > 0 && counts[cell.ClassWord]+counts[cell.ClassMalformed] == 0 && 2*filledCount > s.usedCount && s.hasDataWidth(r.Cells)
}

// header is a row, or several, that name the columns.
type header struct {
	index      int // of its last row in the sample, or -1 if the file has no header
	names      []string
	isDerived  bool // the names are not simply the row's cells
	isDeclared bool // a directive introduces the names
	rank       headerRank
}

// headerRank orders header candidates lexicographically, by the criteria below.
type headerRank [5]int

const (
	rankFitsAndKnown = iota // 1 if it has the data's width and a name of Options.Known
	rankFits                // 1 if it has the data's width
	rankKnownCount
	rankQuality
	rankIsDeclared
)

// The values of rankQuality.
const (
	qualityMetadata   = iota // key: value or key=value
	qualityHasNumbers        // some names are values
	qualityIncomplete        // some names are empty or repeated
	qualityComplete
)

var noHeader = header{index: -1}

// findHeader returns the best-ranked row above the data.
func (s *sample) findHeader() (header, error) {
	if line := s.options.HeaderLine; line > 0 {
		index := slices.IndexFunc(s.rows, func(r scan.Row) bool { return r.Line == line })
		if index < 0 {
			return noHeader, fmt.Errorf("--header-line must be a nonempty line from 1 to %d, got %d", s.rows[len(s.rows)-1].Line, line)
		}
		return s.splitHeader(index), nil
	}
	if s.options.Header == NoHeader {
		return noHeader, nil
	}
	best, dataIndex := noHeader, len(s.rows)
	for i, r := range s.rows {
		if s.isDataRow(r) {
			// Metadata such as "Rate,100" looks like data, so the search for known names continues.
			if dataIndex = min(dataIndex, i); len(s.known) == 0 || best.rank[rankFitsAndKnown] > 0 {
				break
			}
			continue
		}
		candidate, ok := s.rankHeader(i)
		if !ok || (candidate.rank[rankFitsAndKnown] == 0 && i > dataIndex) {
			continue
		}
		if best.index < 0 || s.replacesHeader(candidate, best) {
			best = candidate
		}
	}
	if list, ok := s.findNameList(s.rows[:dataIndex]); ok && list.index >= best.index && s.countKnownNames(list.names) >= best.rank[rankKnownCount] {
		best = list
	}
	switch {
	case best.index < 0:
		return s.findNumericHeader(), nil
	case best.isDerived && s.expectsNumberedColumns():
		return noHeader, nil
	case best.rank[rankFitsAndKnown] > 0 || best.rank[rankQuality] == qualityComplete && s.hasValueColumn || best.isDerived || s.options.Header == WithHeader:
		return best, nil
	case !s.hasValueColumn && s.recursInData(best.index):
		return noHeader, nil
	}
	if counts, _ := s.countClasses(best.names); counts[cell.ClassValue] >= max(1, counts[cell.ClassWord]) && !areNumericNames(best.names) {
		return noHeader, &Error{Line: s.rows[best.index].Line, Message: "this row mixes words and numbers, so it could be the header or data; pass --header yes or --header no"}
	}
	return best, nil
}

// expectsNumberedColumns reports whether the caller refers to the columns only by number.
func (s *sample) expectsNumberedColumns() bool {
	return len(s.options.Known) > 0 && !slices.ContainsFunc(s.options.Known, func(known Reading) bool {
		number, err := strconv.Atoi(known.Name)
		return err != nil || number < 1 || number > s.width
	})
}

// rankHeader returns row i as a header candidate, if it can be one.
func (s *sample) rankHeader(i int) (header, bool) {
	r, isAligned := s.rows[i], s.dialect.Separator == ' '
	if isRule(r.Raw) {
		return noHeader, false
	}
	h := s.splitHeader(i)
	counts, filledCount := s.countClasses(h.names)
	if h.names[0] == "" {
		filledCount++ // above row labels
	}
	knownCount, quality := s.countKnownNames(h.names), s.getHeaderQuality(h.names)
	hasUnits := i+1 < len(s.rows) && s.isUnitRow(s.rows[i+1].Cells)
	if hasUnits && quality == qualityHasNumbers {
		quality = qualityComplete
	}
	// Instruments name trailing columns that their rows omit.
	hasExtraNames := !isAligned && len(h.names) > s.width && (i > 0 || hasUnits) && !scan.HasCommentMarker(r.Raw) && quality == qualityComplete &&
		!slices.ContainsFunc(h.names[s.width:], cell.HasNumericPrefix)
	fits := s.hasDataWidth(h.names) || len(h.names) == s.width-1 || hasExtraNames
	switch {
	case scan.HasCommentMarker(r.Raw) && !s.hasDataWidth(h.names):
		return noHeader, false
	case knownCount > 0:
		if filledCount < min(2, s.usedCount) {
			return noHeader, false
		}
	case 2*filledCount <= s.usedCount, s.hasValueColumn && counts[cell.ClassWord] == 0:
		return noHeader, false
	// Whitespace splits every title into many cells, so only the exact count qualifies.
	case isAligned && (!fits || quality == qualityMetadata || len(h.names) != s.width && !hasRowLabels(s.dataRows)):
		return noHeader, false
	}
	h.rank = headerRank{rankKnownCount: knownCount, rankQuality: quality}
	if h.isDeclared {
		h.rank[rankIsDeclared] = 1
	}
	if fits {
		h.rank[rankFitsAndKnown], h.rank[rankFits] = min(knownCount, 1), 1
	}
	return h, true
}

var assignmentPattern = regexp.MustCompile(`^(\w+ )?\w* ?=`)

func (s *sample) getHeaderQuality(names []string) int {
	quality, assignmentCount := qualityComplete, 0
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		if strings.Contains(name, "=") && assignmentPattern.MatchString(name) {
			assignmentCount++
		}
		switch {
		case name == "" && (i == 0 || i >= s.width || !s.isUsed[i]):
		case name != "" && i < s.width && s.isValueColumn[i] && cell.Classify(name) == cell.ClassValue:
			quality = min(quality, qualityHasNumbers)
		case name == "" || seen[name]:
			quality = min(quality, qualityIncomplete)
		}
		seen[name] = true
	}
	if names[0] != "" && strings.HasSuffix(names[0], ":") || slices.Contains(names, ":") || 2*assignmentCount >= len(names) {
		return qualityMetadata
	}
	return quality
}

// replacesHeader reports whether a later candidate is better than an earlier one.
// Between equal ranks the row nearer to the data wins, unless it describes the
// columns that the row directly above it names.
func (s *sample) replacesHeader(later, earlier header) bool {
	if !s.hasValueColumn && later.rank[rankFitsAndKnown] == 0 && earlier.rank[rankQuality] != qualityMetadata {
		return false // Any row of a table of text looks like a header.
	}
	if order := slices.Compare(later.rank[:], earlier.rank[:]); order != 0 || !s.hasValueColumn {
		return order > 0
	}
	above, row := s.rows[earlier.index], s.rows[later.index]
	isAdjacent := !row.FollowsBlank && !slices.ContainsFunc(s.rows[earlier.index+1:later.index], func(r scan.Row) bool {
		return r.FollowsBlank || !isRule(r.Raw) && (!s.hasDataWidth(r.Cells) || !s.describesColumns(r.Cells, earlier.names))
	})
	isMarked := scan.HasCommentMarker(above.Raw)
	switch quality := later.rank[rankQuality]; {
	case !isAdjacent:
		return isMarked || !scan.HasCommentMarker(row.Raw) || row.FollowsBlank
	case quality == qualityHasNumbers, s.width == 1, !isMarked && scan.HasCommentMarker(row.Raw):
		return isMarked
	case quality < qualityComplete:
		return true
	case s.getUnitFraction(later.names) > 0.5:
		return false
	}
	// Comments, titles split at whitespace and key-value pairs match the data's width by chance.
	isPair := s.usedCount <= 2 && later.names[0] != "" && later.index == earlier.index+1
	return isMarked || isPair || s.dialect.Separator == ' ' && later.index == earlier.index+1 || len(later.names) == s.width && len(earlier.names) != s.width
}

// recursInData reports whether most cells of row i recur in their columns.
func (s *sample) recursInData(i int) bool {
	count := 0
	for index, text := range s.rows[i].Cells {
		if slices.ContainsFunc(s.rows[i+1:], func(r scan.Row) bool {
			return index < len(r.Cells) && r.Cells[index] == text && (s.width == 1 || r.Raw != s.rows[i].Raw)
		}) {
			count++
		}
	}
	return 2*count > s.usedCount
}

// areNumericNames reports whether the numbers among names are unsigned integers or
// a monotonic sequence, as years and the wavelengths of a spectrum are.
func areNumericNames(names []string) bool {
	var numbers []float64
	areIntegers := true
	for _, name := range names {
		if n, ok := cell.ParseNumeral(name); ok && n.Unit == "" {
			numbers, areIntegers = append(numbers, n.GetDefaultValue()), areIntegers && !strings.ContainsAny(name, ".,-")
		}
	}
	isIncreasing := slices.IsSorted(numbers)
	slices.Reverse(numbers)
	return areIntegers || (len(numbers) > 3 && (isIncreasing || slices.IsSorted(numbers)))
}

// findNumericHeader accepts a header without words if the options require one, if
// it has text cells above number cells, or if it is 0, 1, 2, … above fractions, as pandas writes.
func (s *sample) findNumericHeader() header {
	first, _ := s.findFirstDataRow(noHeader)
	if first == len(s.rows) {
		return noHeader
	}
	h := header{index: first, names: s.rows[first].Cells}
	if s.options.Header == WithHeader || s.isTyped && s.rows[first].IsQuoted && !s.dataRows[0].IsQuoted {
		return h
	}
	names := h.names
	if names[0] == "" {
		names = names[1:]
	}
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return noHeader
		}
	}
	if len(names) < 3 || first+1 == len(s.rows) || !strings.Contains(s.rows[first+1].Raw, ".") {
		return noHeader
	}
	return h
}
