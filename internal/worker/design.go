package worker

import (
	"cmp"
	"slices"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// designDescription describes the buffer "inputs" of solve and suggest.
type designDescription struct {
	Fields     []table.Field `json:"fields"`
	IsFeasible bool          `json:"is_feasible"`
}

func runSolve(c *call) (*response, error) {
	var o molf.SolveOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	ctx, err := c.readTables(0)
	if err != nil {
		return nil, err
	}
	solutions, err := c.model.Solve(ctx, o)
	if err != nil {
		return nil, err
	}
	fields, inputs, err := encodeTable(solutions.Inputs, c.model.Readings())
	var batch predictedBatch
	batch.setPredictions(solutions.Predictions, c.model.Classes())
	return &response{
		Result: designDescription{fields, solutions.Feasible}, Notes: solutions.Notes,
		Buffers: append(joinBuffers([]*predictedBatch{&batch}), inputs),
	}, err
}

// runSuggest takes the earlier runs, if there are any.
func runSuggest(c *call) (*response, error) {
	var o molf.SuggestOptions
	if err := c.decodeOptions(&o); err != nil {
		return nil, err
	}
	ctx, err := c.readTables(0)
	if err != nil {
		return nil, err
	}
	var readings []table.Reading
	if o.Table = nil; len(c.tables) > 0 {
		o.Table = c.tables[0]
		for _, column := range o.Table.Columns() {
			readings = append(readings, column.Reading)
		}
	}
	suggestions, err := molf.Suggest(ctx, o)
	if err != nil {
		return nil, err
	}
	fields, inputs, err := encodeTable(suggestions.Inputs, readings)
	return &response{Result: designDescription{fields, true}, Notes: suggestions.Notes, Buffers: []buffer{inputs}}, err
}

// encodeTable returns the fields of t, and its values as the buffer "inputs". Times are on the local clock of their readings.
func encodeTable(t *table.Table, readings []table.Reading) (fields []table.Field, _ buffer, _ error) {
	var columns [][]float64
	for j, column := range t.Columns() {
		values, err := t.Values(j)
		if err != nil {
			return nil, buffer{}, err
		}
		field := table.Field{Name: column.Name, Kind: column.Kind, Levels: column.Levels}
		if k := slices.IndexFunc(readings, func(r table.Reading) bool { return r.Name == column.Name && r.UTCOffsets != nil }); k >= 0 {
			offset := readings[k].UTCOffsets[0]
			field.TimeZone = cmp.Or(readings[k].TimeZone, time.Time{}.In(time.FixedZone("", offset)).Format("-07:00"))
			for row := range values {
				values[row] += float64(offset)
			}
		}
		fields, columns = append(fields, field), append(columns, values)
	}
	return fields, newBuffer("inputs", interleaveColumns(columns)), nil
}
