package molf

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/usage"
	"github.com/molf-nn/molf/table"
)

// Prediction holds the results of one record, by the names of [Model.Outputs].
type Prediction struct {
	Values map[string]float64 // each target's value, or each class's probability
	Label  string             // a classifier's class
	Low    map[string]float64 // if an interval was requested
	High   map[string]float64
	Slopes map[string]map[string]float64 // by output and input, if requested
	Status Status
}

// PredictRecord predicts one record: a map with string keys, a struct, or a pointer to either.
// See [table.FromRecord] for the types of values and the names of fields.
//
// Names are matched, text is parsed, and units are checked as for a file's row. The record must have
// each of [Model.Inputs], a lagged one under a name such as "temp[-1]"; use nil for a missing value.
// Any other name is an error, unless it is that of a target or an unused column.
func (m *Model) PredictRecord(record any, options PredictOptions) (*Prediction, error) {
	p, err := m.NewPredictor(options)
	if err != nil {
		return nil, err
	}
	t, err := table.FromRecord(record, m.getRecordReadings())
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if err := m.checkRecordNames(t); err != nil {
		return nil, err
	}
	p.reader = &rawReader{model: m, hasLagColumns: true}
	results, err := p.Predict(t)
	if err != nil {
		return nil, err
	}
	outputs := m.Outputs()
	prediction := &Prediction{
		Values: mapFirstRow(outputs, results.Values), Low: mapFirstRow(outputs, results.Low), High: mapFirstRow(outputs, results.High),
		Status: results.Status[0],
	}
	if results.Labels != nil {
		prediction.Label = results.Labels[0]
	}
	if results.Slopes != nil {
		prediction.Slopes = map[string]map[string]float64{}
		for o, slopes := range results.Slopes {
			prediction.Slopes[outputs[o]] = mapFirstRow(m.Inputs(), slopes)
		}
	}
	return prediction, nil
}

func mapFirstRow(names []string, columns [][]float64) map[string]float64 {
	if columns == nil {
		return nil
	}
	values := make(map[string]float64, len(names))
	for j, column := range columns {
		values[names[j]] = column[0]
	}
	return values
}

// buildRecordReadings returns the reading of each input, under the input's own name.
func (m *Model) buildRecordReadings() (readings []table.Reading) {
	readingsByName := map[string]table.Reading{}
	for _, reading := range m.Readings() {
		readingsByName[reading.Name] = reading
	}
	for _, in := range m.inner.Schema.Inputs {
		reading := readingsByName[in.GetColumnName()]
		reading.Name, reading.Kind = in.Name, cmp.Or(reading.Kind, table.Kind(in.Kind))
		readings = append(readings, reading)
	}
	return readings
}

// checkRecordNames rejects a name that the model does not know, and then an absent input.
func (m *Model) checkRecordNames(t *table.Table) error {
	schema, isKnown := m.inner.Schema, make([]bool, len(t.Columns()))
	markKnown := func(name string) bool {
		j, err := t.Index(name)
		isKnown[j] = isKnown[j] || err == nil
		return err == nil
	}
	var absent []string
	for _, in := range schema.Inputs {
		if !markKnown(in.Name) && !in.Unused {
			absent = append(absent, in.Name)
		}
	}
	if slices.Contains(isKnown, false) {
		for _, note := range append(slices.Clip(schema.Notes), encode.Note{Column: m.inner.Group}) {
			markKnown(note.Column)
		}
	}
	if j := slices.Index(isKnown, false); j >= 0 {
		return usage.Errorf("the record has %q, which is not one of the model's inputs: %s", t.Columns()[j].Name, formatNames(m.Inputs()))
	}
	if absent != nil {
		return usage.Errorf("the record lacks the input %s; use nil for a missing value", formatNames(absent))
	}
	return nil
}
