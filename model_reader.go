package molf

import (
	"errors"
	"iter"
	"slices"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/table"
)

// rawReader converts tables to a model's raw inputs. If the model has lags, each table continues the one before.
type rawReader struct {
	model         *Model
	shifter       *lag.Shifter // nil if there are no lags to apply
	hasLagColumns bool         // the tables have a column for each lagged value
}

func (m *Model) newRawReader() *rawReader {
	r := &rawReader{model: m}
	if m.Lagged() {
		r.shifter = lag.NewShifter(m.inner.Schema.GetLags(), m.inner.Calendar)
	}
	return r
}

// rawChunk holds consecutive rows, with a column for each input. The columns are valid until the next chunk is read.
type rawChunk struct {
	firstRow int
	columns  [][]float64
	statuses []Status // only those that the lags cause
}

// readChunks yields the rows of t, and stops after an error.
func (r *rawReader) readChunks(t *table.Table) iter.Seq2[rawChunk, error] {
	return func(yield func(rawChunk, error) bool) {
		binding, indices, err := r.bindInputs(t)
		if err != nil {
			yield(rawChunk{}, err)
			return
		}
		var chunk table.Chunk
		for i := range t.Chunks() {
			var raw rawChunk
			if err = t.ReadChunk(i, &chunk); err == nil {
				raw, err = r.convertChunk(t, &chunk, binding, indices)
			}
			if !yield(raw, err) || err != nil {
				return
			}
		}
	}
}

func (r *rawReader) convertChunk(t *table.Table, chunk *table.Chunk, binding *encode.Binding, indices []int) (rawChunk, error) {
	cells := make([][]float64, len(indices))
	for k, j := range indices {
		cells[k] = chunk.Columns[j]
	}
	columns, err := binding.ConvertChunk(cells, chunk.Rows)
	if cell, ok := errors.AsType[*encode.CellError](err); ok {
		return rawChunk{}, t.Errorf(chunk.First+cell.Row, indices[cell.Column], "%s", cell.Reason)
	}
	raw := rawChunk{chunk.First, columns, make([]Status, chunk.Rows)}
	return raw, r.applyLags(columns, raw.statuses, t, chunk)
}

// applyLags replaces raw columns by their lagged values, within each group, and flags the rows that follow a missing time.
func (r *rawReader) applyLags(raw [][]float64, statuses []Status, t *table.Table, chunk *table.Chunk) error {
	if r.shifter == nil {
		return nil
	}
	for i, lag := range r.model.inner.Schema.GetLags() {
		if lag > 0 {
			raw[i] = slices.Clone(raw[i])
		}
	}
	var groups []uint64
	if name := r.model.inner.Group; name != "" {
		j, err := findColumn(r.model.inner.Schema, t, name)
		if err != nil {
			return err
		}
		groups = dataset.ConvertColumn(t.Columns()[j]).HashValues(chunk.Columns[j])
	}
	var times []float64
	timeIndex := dataset.Spec{Table: t}.FindTimeIndex(r.model.inner.Calendar)
	if timeIndex != nil {
		times = chunk.Columns[timeIndex.Index]
	}
	filledRows, rowError := r.shifter.ShiftColumns(raw, groups, times)
	if rowError != nil {
		return t.Errorf(chunk.First+rowError.Row, timeIndex.Index, "%v", rowError.Err)
	}
	for _, row := range filledRows {
		statuses[row] |= StatusFilled
	}
	return nil
}

// bindInputs finds the columns of t that the inputs are read from, and returns their indices.
func (r *rawReader) bindInputs(t *table.Table) (binding *encode.Binding, indices []int, err error) {
	schema := r.model.inner.Schema
	var columns []encode.Column
	for _, in := range schema.Inputs {
		name := in.GetColumnName()
		if r.hasLagColumns {
			name = in.Name
		}
		j, err := findColumn(schema, t, name)
		if err != nil && in.Unused {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		column := dataset.ConvertColumn(t.Columns()[j])
		column.Name = in.Name
		columns, indices = append(columns, column), append(indices, j)
	}
	binding, err = schema.BindInputs(columns)
	return binding, indices, err
}

// findColumn returns the index of a column that a model reads, and any parse error in it.
// Matching ignores case, unless the name belonged to a different column in training.
func findColumn(s *encode.Schema, t *table.Table, name string) (int, error) {
	j, err := t.Index(name)
	if err != nil {
		return 0, err
	}
	found := t.Columns()[j]
	if found.Name != name && slices.ContainsFunc(s.Notes, func(n encode.Note) bool { return n.Column == found.Name }) {
		return 0, t.Errorf(-1, -1, "there is no column %q; %q was another column in training", name, found.Name)
	}
	return j, found.Err
}
