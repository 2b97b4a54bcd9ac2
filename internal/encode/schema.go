// Package encode converts a table's columns to network inputs and targets, and
// network outputs back to the table's units.
//
// A raw row has one float64 for each of a schema's Inputs: a number, 0 or 1 for
// a Boolean, Unix seconds for a time, the index of a category in its Levels (or
// UnknownLevel), or NaN for a missing value.
package encode

import (
	"cmp"
	"slices"

	"github.com/molf-nn/molf/internal/spelling"
)

// Kind is the data type of a column.
type Kind string

// The column kinds.
const (
	Number   Kind = "number"
	Boolean  Kind = "boolean"
	Time     Kind = "time"
	Category Kind = "text"
)

// UnknownLevel is the raw value of a category that is not in the training data.
const UnknownLevel = spelling.Unknown

// Schema defines the mapping from raw rows to features and from outputs to results.
// It is immutable once built, and safe for concurrent use.
type Schema struct {
	Inputs   []Input
	Features []Feature
	Targets  []Target
	Notes    []Note
	// Probes are synthetic raw rows, distributed like the training rows, without missing values.
	Probes [][]float64
}

// Input describes one element of a raw row.
type Input struct {
	Name   string
	Kind   Kind
	Levels []string // sorted
	// Source, if set, is the table column of which the input is the value Lag rows earlier.
	Source string
	Lag    int
	// Sentinels lists the numbers that denote a missing value, such as −200.
	Sentinels []float64
	// Unused marks a constant numeric column. No feature reads it, but it keeps
	// its index so that a raw row matches a row of the table.
	Unused bool
	// TrainingRange is the range of the training values; InlierRange excludes outliers.
	TrainingRange Range
	InlierRange   Range
	// StdDev is the standard deviation of the inliers, or 0 for a category or a constant.
	StdDev float64
	// MonotoneSign is 1 if the targets are constrained to increase in the input, and −1 if to decrease.
	MonotoneSign int
}

// GetColumnName returns the name of the table column that the input is read from.
func (in *Input) GetColumnName() string { return cmp.Or(in.Source, in.Name) }

// ComputeExtrapolationDistance returns the distance from a raw value to InlierRange, in units of StdDev.
func (in *Input) ComputeExtrapolationDistance(v float64) float64 {
	if distance := in.InlierRange.ComputeDistance(v); distance > 0 && in.StdDev > 0 && !isMissing(v, in.Sentinels) {
		return distance / in.StdDev
	}
	return 0
}

// Note describes the preprocessing of a column to the user.
type Note struct {
	Column string
	Kind   Kind
	Role   string // RoleInput, RoleTarget or RoleUnused
	Text   string
	// Notable marks preprocessing beyond standardization, which summaries show by default.
	Notable bool
}

// The roles in a Note.
const (
	RoleInput  = "input"
	RoleTarget = "target"
	RoleUnused = "unused"
)

const emptyPhrase = "it is empty"

// WasEmpty reports whether an input had no value in any training row.
func (s *Schema) WasEmpty(name string) bool {
	return slices.ContainsFunc(s.Notes, func(n Note) bool { return n.Column == name && n.Text == emptyPhrase })
}

// GetClasses returns the class labels, or nil for numeric targets.
func (s *Schema) GetClasses() []string { return s.Targets[0].Classes }

// CountOutputs returns the number of network outputs: one for each target, or for each class.
func (s *Schema) CountOutputs() int { return max(len(s.Targets), len(s.GetClasses())) }

// GetLags returns the lag of each input.
func (s *Schema) GetLags() []int {
	lags := make([]int, len(s.Inputs))
	for i := range lags {
		lags[i] = s.Inputs[i].Lag
	}
	return lags
}

// EncodeRow sets features to the features of a raw row.
func (s *Schema) EncodeRow(features, raw []float64) {
	features = features[:len(s.Features)]
	for k := range s.Features {
		f := &s.Features[k]
		v := raw[f.Input]
		z := (v - f.Shift) * f.Rate
		if low, high := f.LinearRange.getBounds(); !f.isStandardization() || !(z >= low && z <= high) {
			z = f.ComputeValue(v)
		}
		features[k] = z
	}
}
