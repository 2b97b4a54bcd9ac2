package molf

import (
	"slices"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table"
)

// Column describes the role and encoding of one of the table's columns.
type Column struct {
	Name string     `json:"name"`
	Role string     `json:"role"` // "input", "target", "weight", "group" or "unused"
	Kind table.Kind `json:"kind"`
	Note string     `json:"note"` // the encoding, or the reason for exclusion
	// Notable marks more than routine scaling: a note to show by default.
	Notable bool `json:"notable,omitzero"`
	// Min and Max bound a number or a time (in Unix seconds) over the training rows.
	Min    float64  `json:"min"`
	Max    float64  `json:"max"`
	Levels []string `json:"levels,omitempty"` // the categories or classes
}

// Columns describes the candidate input columns, and then the targets.
func (m *Model) Columns() []Column { return describeColumns(m.inner.Schema) }

func describeColumns(s *encode.Schema) []Column {
	columnsByName := map[string]Column{}
	for _, input := range s.Inputs {
		columnsByName[input.Name] = Column{Min: input.TrainingRange.Low, Max: input.TrainingRange.High, Levels: input.Levels}
	}
	for _, t := range s.Targets {
		columnsByName[t.Name] = Column{Min: t.TrainingRange.Low, Max: t.TrainingRange.High, Levels: t.Classes}
	}
	columns := make([]Column, len(s.Notes))
	for i, note := range s.Notes {
		c := columnsByName[note.Column]
		c.Name, c.Role, c.Note, c.Notable = note.Column, note.Role, note.Text, note.Notable
		c.Kind, c.Levels = table.Kind(note.Kind), slices.Clone(c.Levels)
		columns[i] = c
	}
	return columns
}

// Inputs names the values of a row, in the order of the table's columns. A
// constant column keeps its index, and excluded text has none. A lagged value is named like "temp[-1]".
func (m *Model) Inputs() (names []string) {
	for _, input := range m.inner.Schema.Inputs {
		names = append(names, input.Name)
	}
	return names
}

// Targets names the columns that the model predicts.
func (m *Model) Targets() (names []string) {
	for _, t := range m.inner.Schema.Targets {
		names = append(names, t.Name)
	}
	return names
}

// Classes returns a classifier's labels, or nil if the targets are numbers.
func (m *Model) Classes() []string { return slices.Clone(m.inner.Schema.GetClasses()) }

// Outputs names the results of a row: the Targets or, for a classifier, the Classes.
func (m *Model) Outputs() []string {
	if m.inner.IsClassifier() {
		return m.Classes()
	}
	return m.Targets()
}

// Lagged reports whether any input is a lagged value.
func (m *Model) Lagged() bool {
	return slices.ContainsFunc(m.inner.Schema.Inputs, func(input encode.Input) bool { return input.Lag > 0 })
}

// Readings describes how the training table's text was parsed. Pass it as
// [table.Options.Known], so that other files are read the same way.
func (m *Model) Readings() []table.Reading {
	readings := slices.Clone(m.inner.Readings)
	centers, labels := map[string]float64{}, map[string][]string{}
	for _, in := range m.inner.Schema.Inputs {
		labels[in.GetColumnName()] = append(labels[in.GetColumnName()], spelling.ListMissingLookalikes(in.Levels)...)
		centers[in.GetColumnName()] = (in.InlierRange.Low + in.InlierRange.High) / 2
	}
	for _, target := range m.inner.Schema.Targets {
		centers[target.Name] = target.Centre
	}
	for i := range readings {
		r := &readings[i]
		r.NA, r.NotMissing, r.UTCOffsets = slices.Clone(r.NA), slices.Clone(r.NotMissing), slices.Clone(r.UTCOffsets)
		for _, label := range labels[r.Name] { // a table in memory may have the category NA
			if !slices.Contains(r.NotMissing, label) {
				r.NotMissing = append(r.NotMissing, label)
			}
		}
		// Version 1 does not record percent signs, but values above 200% are unlikely to have had them.
		r.NoPercent = r.Kind == table.Number && !r.Percent && centers[r.Name] > 2
	}
	return readings
}

// Network is the shape of one of the networks that a model averages.
type Network struct {
	Hidden     []int  `json:"hidden"` // the units in each hidden layer; none for a linear model
	Activation string `json:"activation"`
	Weights    int    `json:"weights"`
}

// Networks describes the model's networks.
func (m *Model) Networks() (shapes []Network) {
	for _, n := range m.inner.Nets {
		shapes = append(shapes, Network{slices.Clone(n.Hidden), string(n.Activation), len(n.Weights)})
	}
	return shapes
}
