package table

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table/internal/cell"
	"github.com/molf-nn/molf/table/internal/csvtext"
)

// parsedBlock holds the values of a block. Text cells hold the hash of their text.
type parsedBlock struct {
	file      *file
	rowCount  int
	stride    int       // between the starts of the columns
	values    []float64 // column by column
	lines     []int
	keptTexts [][]string
	stats     parseStats
}

var parsedBlockPool = sync.Pool{New: func() any { return new(parsedBlock) }}

func (p *parsedBlock) getColumn(c int) []float64 { return p.values[c*p.stride:][:p.rowCount] }

// parser holds the state of parsing one block.
type parser struct {
	*plan
	*rowReader
	output *parsedBlock
	levels []map[string]*level // for each Text column, by the cell as it is written
}

// parseBlock parses a block. The caller may return the result to parsedBlockPool.
func (p *plan) parseBlock(b *block) (*parsedBlock, error) {
	rows := newRowReader(b)
	// Every cell takes at least a byte, and only wrapped rows can share a line.
	maxCount := len(rows.Data)/b.file.minCells + 1
	if rows.RowWidth == 0 {
		maxCount = min(maxCount, bytes.Count(rows.Data, []byte{'\n'}))
	}
	maxCount |= 1 // An odd stride avoids cache-set conflicts between columns.
	out := parsedBlockPool.Get().(*parsedBlock)
	size := maxCount * len(p.readers)
	*out = parsedBlock{
		file: b.file, stride: maxCount, values: slices.Grow(out.values[:0], size)[:size], lines: out.lines[:0],
		keptTexts: make([][]string, len(p.keptColumns)), stats: newParseStats(len(p.readers)),
	}
	parser := parser{plan: p, rowReader: rows, output: out, levels: make([]map[string]*level, len(p.readers))}
	if err := parser.parseRows(); err != nil {
		return nil, err
	}
	parser.finishBlock()
	return out, nil
}

func (p *parser) parseRows() error {
	slots := p.buildNumericSlots()
	// Non-numeric rows cluster, and each failed fast-path attempt scans a row twice.
	const maxMisses = 8
	missCount := 0
	for out := p.output; p.HasMore(); {
		if slots != nil && (missCount < maxMisses || out.rowCount%maxMisses == 0) {
			if p.parseNumericRow(slots) {
				missCount = 0
				continue
			}
			missCount++
		}
		isData, err := p.scanData()
		if err != nil {
			return err
		}
		if isData {
			p.parseCells()
		}
	}
	return nil
}

// numericSlot is the destination of one cell on the fast path.
type numericSlot struct {
	offset  int
	mark    byte
	isLabel bool
}

// buildNumericSlots returns a slot for each cell of a row, or nil unless every cell
// belongs to a Number column and no text is kept.
func (p *parser) buildNumericSlots() []numericSlot {
	f := p.file
	if len(p.keptColumns) > 0 || len(f.cellIndices) != f.minCells || f.usualCells > f.minCells || p.AllowsSingleSpace || p.RowWidth > 0 || f.sections != nil {
		return nil
	}
	slots := make([]numericSlot, len(f.cellIndices))
	for c, index := range f.cellIndices {
		r := &p.readers[c]
		if r.Kind != Number || r.requiresSuffix {
			return nil
		}
		slots[index] = numericSlot{c * p.output.stride, r.mark, r.isLabel}
		if f.isTyped {
			slots[index].mark = '.'
		} else if r.mark == p.Separator {
			slots[index].mark = noMark
		}
	}
	return slots
}

// parseNumericRow is the fast path for a row of plain numbers and empty cells. For
// any other row it returns false and consumes nothing.
func (p *parser) parseNumericRow(slots []numericSlot) bool {
	data, pos, separator := p.Data, p.Offset, p.Separator
	values := p.output.values[p.output.rowCount:]
	anyValue := false
	for i, slot := range slots {
		for data[pos] == ' ' {
			pos++
		}
		value, end, ok := cell.ScanDecimal(data, pos, slot.mark)
		if !ok {
			if value, end = math.NaN(), pos; separator == ' ' {
				return false
			}
		}
		if slot.isLabel && isAlteredAsNumber(data[pos:end]) {
			return false
		}
		anyValue = anyValue || ok
		values[slot.offset] = value
		if pos = end; i < len(slots)-1 {
			if data[pos] != separator {
				return false
			}
			pos++
		}
	}
	if data[pos] == '\r' {
		pos++
	}
	if data[pos] != '\n' || !anyValue {
		return false
	}
	p.output.lines = append(p.output.lines, p.Line)
	p.output.rowCount++
	p.Offset = pos + 1
	p.Line++
	return true
}

func (p *parser) parseCells() {
	out := p.output
	for c, index := range p.file.cellIndices {
		out.values[c*out.stride+out.rowCount] = p.parseCell(c, p.Cells[index], p.getOrigin(index))
	}
	for i, c := range p.keptColumns {
		out.keptTexts[i] = append(out.keptTexts[i], p.getKeptText(p.file.cellIndices[c]))
	}
	out.lines = append(out.lines, p.RowLine)
	out.rowCount++
}

// getKeptText returns the text of a cell for [Table.Kept].
func (p *parser) getKeptText(index int) string {
	text := string(p.Cells[index])
	if p.getOrigin(index) != originTypedValue {
		return text
	}
	if _, seconds, ok := csvtext.ParseDuration(text); ok {
		return string(csvtext.AppendClock(nil, time.Duration(math.Round(seconds*1e9))))
	} else if text == csvtext.Null || text == csvtext.UnsavedFormula {
		return ""
	}
	return text
}

// isAlteredAsNumber reports whether a label would not survive conversion to a number.
func isAlteredAsNumber(field []byte) bool { return cell.IsCode(field) || cell.HasPaddedFraction(field) }

func (p *parser) parseCell(c int, field []byte, origin cellOrigin) float64 {
	r, stats := &p.readers[c], &p.output.stats.Columns[c]
	if origin == originTypedValue && string(field) == csvtext.UnsavedFormula {
		p.recordError(c, field, errUnsavedFormula)
		return math.NaN()
	}
	switch r.Kind {
	case Text:
		return p.parseText(c, field, origin)
	case Number:
		if (r.isLabel || origin == originTypedText) && isAlteredAsNumber(field) {
			stats.NeedsInference = true
		}
		mark := r.mark
		if origin == originTypedValue {
			mark = '.'
		}
		if value, end, ok := cell.ScanDecimal(field, 0, mark); ok && end == len(field) && !r.requiresSuffix {
			return value
		}
	}
	text := spelling.Normalize(string(field))
	value, err := r.readCell(text, origin, stats)
	if err != "" {
		p.recordError(c, field, err)
	}
	if r.Kind == Boolean && !math.IsNaN(value) && stats.Spellings[int(value)] == "" && !cell.IsDigit(text[0]) {
		stats.Spellings[int(value)] = text
	}
	return value
}

// recordError records the first invalid cell of a column.
func (p *parser) recordError(c int, field []byte, err cellError) {
	if stats := &p.output.stats.Columns[c]; stats.Err == nil {
		stats.Err = &Error{File: p.file.name, Line: p.GetCellLine(field), Column: p.readers[c].Name, Message: err.format(spelling.Normalize(string(field)))}
	}
}

func (p *parser) parseText(c int, field []byte, origin cellOrigin) float64 {
	if p.hashed[c].Load() {
		return p.newLevel(c, field, origin).code
	}
	l := p.levels[c][string(field)]
	if l == nil {
		if p.levels[c] == nil {
			p.levels[c] = map[string]*level{}
		}
		l = new(p.newLevel(c, field, origin))
		p.levels[c][string(field)] = l
	}
	l.count++
	return l.code
}

func (p *parser) newLevel(c int, field []byte, origin cellOrigin) level {
	r, stats := &p.readers[c], &p.output.stats.Columns[c]
	l := level{text: spelling.Normalize(string(field)), code: math.NaN()}
	switch {
	case r.isDeclaredMissing(l.text):
	case !cell.IsMissing(l.text) || slices.Contains(r.NotMissing, l.text):
		l.code = hashText(l.text)
		if _, end, ok := cell.ScanDecimal(field, 0, '.'); ok && !p.isText[c] && (end == len(field) || strings.IndexByte(",-/.:", field[end]) >= 0) {
			stats.NeedsInference = true
		}
	case mayBeLabel(l.text, origin) && (r.hasOnlyCodes || origin == originTypedText):
		stats.NeedsInference = true
	}
	return l
}

// finishBlock replaces sentinel values with NaN, and completes the statistics.
func (p *parser) finishBlock() {
	stats := &p.output.stats
	stats.RowCount, stats.Skipped = p.output.rowCount, p.skipped
	for c := range p.readers {
		r, column, values := &p.readers[c], &stats.Columns[c], p.output.getColumn(c)
		if r.Kind == Number && len(r.sentinels) > 0 {
			for i, value := range values {
				if r.isSentinel(value) {
					values[i] = math.NaN()
				}
			}
		}
		for _, value := range values {
			if math.IsNaN(value) {
				column.MissingCount++
			}
		}
		if count := len(p.levels[c]); count > 0 {
			column.Levels = make(map[string]int, count)
		}
		for _, l := range p.levels[c] {
			if !math.IsNaN(l.code) {
				column.addLevel(l.text, l.count)
			}
		}
	}
}
