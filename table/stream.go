package table

import (
	"math"
	"slices"
	"sync"
)

// Stream reads files batch by batch, in constant memory. It makes one pass, so the
// first rows and [Options.Known] determine each column's reading, and a later cell
// that contradicts it is reported in its batch's [Column.Err].
type Stream struct {
	files  fileSet
	plan   *plan
	blocks blockReader

	mutex   sync.Mutex
	skipped skipCounts
	notes   []string // about the cells of the batches, without duplicates
}

// Open starts to stream one or more files with the same columns.
func Open(options Options, paths ...string) (*Stream, error) {
	options.Cluster = nil
	files, err := openFiles(&options, paths, false)
	if err != nil {
		return nil, err
	}
	plan, err := newPlan(files, &options)
	if err != nil {
		files.close()
		return nil, err
	}
	return &Stream{files: files, plan: plan, blocks: files.newBlockReader()}, nil
}

// Head returns a table with the stream's columns and no rows. Its notes cover
// the batches parsed so far.
func (s *Stream) Head() *Table {
	none := newParseStats(len(s.plan.readers))
	t, _ := s.newTable(&none)
	t.keptTexts = make([][]string, len(s.plan.keptColumns))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	t.notes = slices.Concat(s.files.listNotes(), s.skipped.listNotes(), s.plan.notes, s.notes)
	return t
}

func (s *Stream) newTable(stats *parseStats) (*Table, []recoding) {
	columns, recodings, notes := s.plan.buildColumns(stats)
	s.mutex.Lock()
	s.skipped.merge(stats.Skipped)
	s.notes = slices.Compact(slices.Sorted(slices.Values(append(s.notes, notes...))))
	s.mutex.Unlock()
	t := newTable(s.files[0].name, columns, s.plan.index, math.MaxInt64)
	t.outputs = s.files[0].outputs
	return t, recodings
}

// Next returns the next batch, or io.EOF after the last.
func (s *Stream) Next() (*Batch, error) {
	b, err := s.blocks.readBlock()
	if err != nil {
		return nil, err
	}
	return &Batch{s, b}, nil
}

// Close closes the stream's files.
func (s *Stream) Close() error {
	s.blocks.close()
	return s.files.close()
}

// Batch is a run of a stream's rows that is yet to be parsed.
type Batch struct {
	stream *Stream
	block  *block
}

// Parse returns the batch as a table of one chunk, or of none if it has no rows.
// The table has Levels of its own. Call Parse once for each batch; different
// batches may be parsed concurrently.
func (b *Batch) Parse() (*Table, error) {
	s, block := b.stream, b.block
	b.block = nil
	defer blockPool.Put(block)
	return s.parseBlock(block)
}

func (s *Stream) parseBlock(block *block) (*Table, error) {
	p, err := s.plan.parseBlock(block)
	if err != nil {
		return nil, block.file.wrapError(err)
	}
	t, recodings := s.newTable(&p.stats)
	t.rowCount, t.totalRows, t.chunkRows, t.keptTexts = p.rowCount, p.rowCount, max(p.rowCount, 1), p.keptTexts
	for row, line := range p.lines {
		t.lines.addRow(p.file.name, row, line)
	}
	if p.rowCount == 0 {
		return t, nil
	}
	if err := t.chunks.AppendRecord(compactColumns(p.values, len(t.columns), p.stride, p.rowCount)); err != nil {
		return nil, err
	}
	return t, t.recodeLevels(recodings)
}
