package table

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/molf-nn/molf/table/internal/cell"
)

// plan specifies how to read each column of a table.
type plan struct {
	options     *Options
	files       fileSet
	index       nameIndex
	known       []Reading // from Options.Known, for each column
	isText      []bool    // from Options.Text
	keptColumns []int
	counts      []typeCounts

	readers []cellReader
	errors  []*Error // for each column, a contradiction of its name or unit
	notes   []string
	hashed  []atomic.Bool // the Text columns that have too many levels to list
}

// newPlan infers the readings from the first rows of the first file.
func newPlan(files fileSet, options *Options) (*plan, error) {
	first, width := files[0], len(files[0].names)
	p := &plan{
		options: options, files: files, index: newNameIndex(first.names),
		known: make([]Reading, width), isText: make([]bool, width), hashed: make([]atomic.Bool, width),
	}
	for _, known := range options.Known {
		if c, ok := p.index.findName(known.Name); ok && (p.known[c].Kind == "" || known.Name == first.names[c] && p.known[c].Name != known.Name) {
			p.known[c] = known
		}
	}
	for _, name := range options.Keep {
		c, ok := p.index.findName(name)
		if !ok {
			return nil, newMissingColumnError(first.name, name, first.names)
		}
		p.keptColumns = append(p.keptColumns, c)
	}
	columns := make([]int, width)
	for c, name := range first.names {
		columns[c] = c
		spellings := slices.Compact(slices.Sorted(slices.Values(slices.Concat(options.NA, p.known[c].NA))))
		p.readers = append(p.readers, newCellReader(Reading{Name: name, NA: spellings}, cellRules{}))
	}
	for _, name := range options.Text {
		if c, ok := p.index.findName(name); ok {
			p.isText[c] = true
		}
	}
	for _, name := range options.Labels {
		if c, ok := p.index.findName(name); ok {
			p.readers[c].isLabel = true
		}
	}
	// An error in the sample is reported when its row is parsed.
	p.counts, _ = p.countTypes(&block{file: first, data: first.sample, line: first.dataLine, isLast: true}, columns)
	p.inferReadings()
	return p, nil
}

// countTypes counts the cell types of some columns in a block.
func (p *plan) countTypes(b *block, columns []int) (counts []typeCounts, err error) {
	counts = make([]typeCounts, len(columns))
	for rows := newRowReader(b); err == nil && rows.HasMore(); {
		var isData bool
		if isData, err = rows.scanData(); isData {
			for i, c := range columns {
				index := b.file.cellIndices[c]
				counts[i].addCell(rows.Cells[index], rows.getOrigin(index), &p.readers[c])
			}
		}
	}
	return counts, err
}

// tableEvidence is what all columns together imply about the notation of a table.
type tableEvidence struct {
	decimal         DecimalMark
	dateOrder       DateOrder
	usesNAAsMissing bool // NA occurs among numbers, times or Booleans
}

func (p *plan) inferKinds() (kinds []Kind, evidence tableEvidence) {
	hasTypedNumbers := slices.ContainsFunc(p.counts, func(t typeCounts) bool { return t.Numbers > t.TextCells })
	var marks []DecimalMark
	var orders []DateOrder
	for c := range p.counts {
		t, r := &p.counts[c], &p.readers[c]
		kind := cmp.Or(p.known[c].Kind, t.inferKind(r.Name))
		hasLabels := r.isLabel && t.Codes+t.PaddedFractions > 0 || t.hasNumericLabels(hasTypedNumbers)
		if p.isText[c] || p.known[c].Kind == "" && kind == Number && hasLabels {
			kind = Text
		}
		if mark := t.inferDecimalMark(); kind == Number && mark != "" {
			marks = append(marks, mark)
		}
		if possible := t.listPossibleOrders(); kind == Time && len(possible) == 1 {
			orders = append(orders, possible[0])
		}
		kinds, evidence.usesNAAsMissing = append(kinds, kind), evidence.usesNAAsMissing || kind != Text && t.HasBareNA
	}
	evidence.decimal, evidence.dateOrder = getUnanimousVote(marks), getUnanimousVote(orders)
	return kinds, evidence
}

func getUnanimousVote[T comparable](votes []T) (choice T) {
	if votes = slices.Compact(votes); len(votes) == 1 {
		return votes[0]
	}
	return choice
}

// inferReadings derives the readings from the counts, and reports whether any changed.
// What a column leaves ambiguous is resolved by the other columns, then by
// Options.Known, then by convention. If it stays ambiguous, the affected cells are errors.
func (p *plan) inferReadings() (hasChanged bool) {
	kinds, evidence := p.inferKinds()
	p.notes, p.errors = nil, make([]*Error, len(kinds))
	for c, kind := range kinds {
		old := p.readers[c]
		reading := Reading{Name: old.Name, Kind: kind, NA: old.NA}
		rules := cellRules{isKnown: p.known[c].Kind == kind, isLabel: old.isLabel && p.known[c].Kind == ""}
		switch kind {
		case Number:
			reading.Decimal = cmp.Or(p.options.Decimal, p.counts[c].inferDecimalMark(), evidence.decimal, p.getConventionalMark(c))
			p.noteThousands(c, reading.Decimal)
			p.inferScale(c, &reading, &rules)
		case Time:
			p.inferTimeReading(c, evidence.dateOrder, &reading, &rules)
		case Text:
			p.inferCategories(c, evidence, &reading, &rules)
		}
		hasChanged = hasChanged || rules != old.cellRules || !reflect.DeepEqual(reading, old.Reading)
		p.readers[c] = newCellReader(reading, rules)
	}
	p.checkNameCase()
	return hasChanged
}

func (p *plan) addNote(c int, note string) {
	p.notes = append(p.notes, fmt.Sprintf("column %s: %s", quoteText(p.readers[c].Name), note))
}

// checkNameCase rejects a column whose name matches a known symbol only in another letter case.
func (p *plan) checkNameCase() {
	var expected, actual []string
	var columns []int
	for c, known := range p.known {
		if known.Kind != "" {
			expected, actual, columns = append(expected, known.Name), append(actual, p.readers[c].Name), append(columns, c)
		}
	}
	for _, i := range findSymbolConflicts(expected, actual) {
		p.errors[columns[i]] = &Error{File: p.files[0].name, Message: formatSymbolConflict(expected[i], actual[i])}
	}
}

// inferScale sets the unit, percent sign and SI prefixes of Number column c.
func (p *plan) inferScale(c int, reading *Reading, rules *cellRules) {
	t, known := &p.counts[c], p.known[c]
	reading.Unit, reading.Percent, reading.SIPrefixes = known.Unit, known.Percent, known.SIPrefixes
	if !rules.isKnown {
		reading.Percent, reading.SIPrefixes = t.Percentages > 0, t.usesSIPrefixes()
	} else if known.Unit == "" && t.Units["k"] > 0 && t.hasOnlySIPrefixes() {
		reading.SIPrefixes = true
	}
	cellUnit := t.inferUnit()
	if reading.Unit == "" && !reading.SIPrefixes {
		reading.Unit = cellUnit
	}
	// Units in the cells override the first file's row of units: "$3" may stand below "USD".
	overridden := ""
	if cellUnit != "" || t.Percentages > 0 {
		overridden = p.files[0].getUnit(c)
	}
	p.applyUnitRows(c, reading, overridden)
	_, isPrefix := cell.SIPrefixExponents[reading.Unit]
	isAmbiguousPrefix := isPrefix && reading.Unit != "m" && (t.AttachedUnits > 0 || rules.isKnown && reading.Unit == "k")
	rules.requiresSuffix = isAmbiguousPrefix || rules.isKnown && known.Percent
	rules.rejectsPercent = !rules.requiresSuffix && t.Percentages > 0 && t.AboveOne > 0 || known.NoPercent || reading.Unit == "%"
}

// applyUnitRows takes the unit of column c from the files' rows of units, which must
// agree with each other and with Options.Known.
func (p *plan) applyUnitRows(c int, reading *Reading, overridden string) {
	source := p.files[0].name
	if p.known[c].Kind != "" {
		source = "training"
	}
	for _, f := range p.files {
		unit := f.getUnit(c)
		expected := reading.Unit
		if reading.Percent && unit == "%" {
			expected = "1 for 100%"
		}
		switch {
		case unit == "" || unit == overridden:
		case expected == "":
			reading.Unit, source = unit, f.name
		case !strings.EqualFold(unit, expected) || cell.DifferInSIPrefix(unit, expected) || len(unit) == 1 && unit != expected:
			message := fmt.Sprintf("its unit is %s, but %s in %s; convert the values and correct the unit", quoteText(unit), quoteText(expected), source)
			p.errors[c] = &Error{File: f.name, Column: reading.Name, Message: message}
			return
		}
	}
}

// inferCategories selects the spellings of a missing value that are categories of Text column c.
func (p *plan) inferCategories(c int, evidence tableEvidence, reading *Reading, rules *cellRules) {
	t := &p.counts[c]
	if rules.isKnown {
		reading.NotMissing = p.known[c].NotMissing
		return
	}
	// R quotes strings, but not its missing values.
	rules.hasOnlyCodes = t.hasOnlyCodes() && !evidence.usesNAAsMissing && (t.QuotedCells < t.Cells || !t.HasBareNA)
	if len(t.MissingAsLabel) > 0 && (t.TextCells > 0 || rules.hasOnlyCodes) {
		reading.NotMissing = slices.Sorted(maps.Keys(t.MissingAsLabel))
		p.addNote(c, "read "+formatNames(reading.NotMissing)+" as a category, not a missing value; --na overrides that")
	}
}

// getConventionalMark resolves 1.234 and 1,234 in a table where no number requires a mark.
func (p *plan) getConventionalMark(c int) DecimalMark {
	t, known := &p.counts[c], p.known[c].Decimal
	switch separator := p.files[0].dialect.Separator; {
	case separator == ',':
		return Point
	case t.AmbiguousPoint+t.AmbiguousComma == 0:
		return ""
	case separator == ';' && t.AmbiguousPoint == 0:
		if known == Point {
			return ""
		}
		return Comma
	case separator != ';' && t.AmbiguousComma == 0:
		return cmp.Or(known, Point)
	}
	return known
}

func (p *plan) noteThousands(c int, decimal DecimalMark) {
	t, example := &p.counts[c], ""
	if decimal == Point && t.AmbiguousComma > 0 {
		example = "1,234"
	} else if decimal == Comma && t.AmbiguousPoint > 0 {
		example = "1.234"
	}
	if example != "" && p.options.Decimal == "" && t.inferDecimalMark() == "" {
		p.addNote(c, "read numbers like "+example+" as thousands; --decimal overrides that")
	}
}
