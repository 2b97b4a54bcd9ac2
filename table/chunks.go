package table

import "slices"

// Chunk is a run of rows. The zero value is ready for [Table.ReadChunk], which
// reuses its memory.
type Chunk struct {
	First   int         // the index of its first row, among this process's
	Rows    int         // how many it has
	Columns [][]float64 // Columns[c][r]; the caller must not change them
	buffer  []float64
}

// Chunks returns the number of chunks.
func (t *Table) Chunks() int { return t.chunks.Len() }

// ChunkRows returns the number of rows in every chunk but the last. It depends
// only on the number of columns, except that a [Batch] is always one chunk.
func (t *Table) ChunkRows() int { return t.chunkRows }

// ReadChunk points chunk at chunk i of the table. It copies nothing unless that
// chunk is on disk, and fails only then.
func (t *Table) ReadChunk(i int, chunk *Chunk) error {
	values, err := t.chunks.ReadRecord(i, chunk.buffer)
	if err != nil {
		return err
	}
	if !t.chunks.IsInMemory(i) {
		chunk.buffer = values
	}
	chunk.First = i * t.chunkRows
	chunk.Rows = min(t.chunkRows, t.rowCount-chunk.First)
	chunk.Columns = chunk.Columns[:0]
	for c := range t.columns {
		chunk.Columns = append(chunk.Columns, values[c*chunk.Rows:][:chunk.Rows:chunk.Rows])
	}
	return nil
}

// chunker appends parsed blocks to a table's chunks.
type chunker struct {
	table    *Table
	record   []float64 // the chunk being filled, with room for chunkRows in each column
	rowCount int
}

func (c *chunker) addBlock(p *parsedBlock) error {
	t := c.table
	for i, line := range p.lines {
		t.lines.addRow(p.file.name, t.rowCount+i, line)
	}
	for i, texts := range p.keptTexts {
		t.keptTexts[i] = append(t.keptTexts[i], texts...)
	}
	t.rowCount += p.rowCount
	for done := 0; done < p.rowCount; {
		if c.record == nil {
			c.record = make([]float64, t.chunkRows*len(t.columns))
		}
		count := min(p.rowCount-done, t.chunkRows-c.rowCount)
		for column := range t.columns {
			copy(c.record[column*t.chunkRows+c.rowCount:], p.getColumn(column)[done:done+count])
		}
		done += count
		if c.rowCount += count; c.rowCount == t.chunkRows {
			if err := c.flushChunk(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *chunker) flushChunk() error {
	t, record := c.table, c.record
	if c.rowCount == 0 {
		return nil
	}
	record = compactColumns(record, len(t.columns), t.chunkRows, c.rowCount)
	if c.rowCount = 0; t.chunks.FitsInMemory(len(record)) {
		if c.record = nil; 2*len(record) < cap(record) {
			record = slices.Clone(record) // frees the unused rows
		}
	}
	return t.chunks.AppendRecord(record)
}

// compactColumns moves columns that start stride apart so that they are contiguous.
func compactColumns(values []float64, columns, stride, rows int) []float64 {
	for c := 1; c < columns && rows < stride; c++ {
		copy(values[c*rows:], values[c*stride:][:rows])
	}
	return values[:columns*rows]
}

// recodeLevels replaces text hashes with level indices.
func (t *Table) recodeLevels(recodings []recoding) error {
	if !slices.ContainsFunc(recodings, func(r recoding) bool { return r != nil }) {
		return nil
	}
	var chunk Chunk
	for i := range t.Chunks() {
		if err := t.ReadChunk(i, &chunk); err != nil {
			return err
		}
		for c, r := range recodings {
			if r != nil {
				r.applyTo(chunk.Columns[c])
			}
		}
		if !t.chunks.IsInMemory(i) {
			if err := t.chunks.ReplaceRecord(i, chunk.buffer); err != nil {
				return err
			}
		}
	}
	return nil
}
