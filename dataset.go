package molf

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/molf-nn/molf/internal/dataset"
	"github.com/molf-nn/molf/table"
)

// Dataset is a table and the role of each column. Every column that is
// not named here is an input. Column names in errors and models are the table's.
type Dataset struct {
	Table *table.Table
	// Targets names the columns to predict. If it is empty they are those that the file marks, if any.
	// Here and in Ignore, a name that no column has may be a pattern: * matches any text, and ? one character.
	Targets []string
	// Ignore names columns to exclude.
	Ignore []string
	// Weight names a column of row weights: 2 equals a repeated row, 0 a deleted one.
	Weight string
	// Group names a column whose rows stay together in every split, and that
	// lags never cross. It is not an input.
	Group string
	// Ordered says that the rows are in time order, so that a model is only ever
	// scored on rows later than those it trained on. Lags imply it.
	Ordered bool
	// Lags turns columns into inputs made of their past values.
	Lags []Lag
	// AutoLags chooses lags for the targets and the numeric inputs that have none in Lags.
	AutoLags bool
	// Slopes says that each column named TARGET_slope_INPUT holds derivatives to fit, and is not an input. Some may be missing.
	Slopes bool
	// Increasing and Decreasing name the inputs that every target is monotone in, by construction.
	Increasing, Decreasing []string
}

// Lag selects the values of Column from From to To rows back, both included, as
// inputs. Lag 0 is the present value, which is not allowed for a target.
type Lag struct {
	Column string `json:"column"`
	From   int    `json:"from"`
	To     int    `json:"to"`
}

// FromRows makes a dataset from a copy of rows of inputs x and of targets y. NaN
// is a missing value. The columns are named x1, x2, … and y1, y2, ….
func FromRows(x, y [][]float64) (Dataset, error) {
	if len(x) != len(y) || len(x) == 0 {
		return Dataset{}, fmt.Errorf("x and y must have the same number of rows, at least 1, got %d and %d", len(x), len(y))
	}
	inputs, targets := generateNames("x", len(x[0])), generateNames("y", len(y[0]))
	rows, cells := make([][]float64, len(x)), make([]float64, 0, len(x)*(len(inputs)+len(targets)))
	for i := range rows {
		if len(x[i]) != len(inputs) || len(y[i]) != len(targets) {
			return Dataset{}, fmt.Errorf("row %d has %d inputs and %d targets, but the first has %d and %d",
				i+1, len(x[i]), len(y[i]), len(inputs), len(targets))
		}
		start := len(cells)
		cells = append(append(cells, x[i]...), y[i]...)
		rows[i] = cells[start:]
	}
	t, err := table.FromRows(slices.Concat(inputs, targets), rows)
	return Dataset{Table: t, Targets: targets}, err
}

func generateNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i+1)
	}
	return names
}

func (d Dataset) buildSpec() dataset.Spec {
	spec := dataset.Spec{Table: d.Table, Targets: d.Targets, Ignore: d.Ignore, Weight: d.Weight, Group: d.Group, Ordered: d.Ordered, AutoLags: d.AutoLags}
	spec.Slopes, spec.Increasing, spec.Decreasing = d.Slopes, d.Increasing, d.Decreasing
	for _, lag := range d.Lags {
		spec.Lags = append(spec.Lags, dataset.LagRange(lag))
	}
	return spec
}
