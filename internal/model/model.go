// Package model holds a fitted model: its file format, predictions, Jacobians and prediction intervals.
//
// Rows here are raw rows as package encode defines them. A model's results are
// the values of its targets, or the probabilities of its classes.
package model

import (
	"cmp"
	"slices"
	"sync"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/lag"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/spelling"
	"github.com/molf-nn/molf/table"
)

// Parts is the stored state of a model.
type Parts struct {
	Schema   *encode.Schema
	Encoding encode.Encoding
	// Group names the column that lags never cross.
	Group string
	// Calendar gives the times of a series' rows. If it is nil, each row is one step of the lags.
	Calendar *lag.Calendar
	// Readings record how the training table's columns were parsed.
	Readings []table.Reading
	// Errors holds each target's RMSE: on validation rows, or else on the training rows.
	Errors []float64
	// Temperature divides the logits of a classifier. Zero means 1.
	Temperature float64
	// Noise describes each target's errors, if the fit had validation rows.
	Noise []Noise
	// Trends extrapolate the inputs in which the model is linear.
	Trends []Trend
	// StateSpace, if not nil, makes the free runs of a model with lags.
	StateSpace *StateSpace
	network.Ensemble
}

// Model makes predictions. It is safe for concurrent use once it is calibrated.
type Model struct {
	Parts
	program           *Program
	trends            []compiledTrend
	getMemberPrograms func() []*Program // one for each network, compiled on first use
	rows              sync.Pool         // of *rowState
	blocks            sync.Pool         // of *block
}

// New returns a model that takes ownership of p.
func New(p Parts) *Model {
	if p.Errors == nil {
		p.Errors = make([]float64, len(p.Schema.Targets))
	}
	m := &Model{Parts: p}
	m.compileProgram()
	m.compileTrends()
	m.getMemberPrograms = sync.OnceValue(func() []*Program {
		programs := make([]*Program, len(m.Nets))
		for k := range programs {
			programs[k] = compileProgram(network.Ensemble{Nets: m.Nets[k : k+1]}, 1)
		}
		return programs
	})
	m.rows.New = func() any { return newRowState(m.program) }
	m.blocks.New = func() any { return newBlock(m.program) }
	return m
}

func (m *Model) compileProgram() { m.program = compileProgram(m.Ensemble, 1/cmp.Or(m.Temperature, 1)) }

// BuildFoldModel returns a copy of m with another ensemble, and a schema that may differ in its effects.
func (m *Model) BuildFoldModel(schema *encode.Schema, ensemble network.Ensemble) *Model {
	p := m.Parts
	p.Schema, p.Ensemble = schema, ensemble
	return New(p)
}

// FindReading returns how the named column was parsed, or the zero Reading.
func (m *Model) FindReading(column string) table.Reading {
	if index := slices.IndexFunc(m.Readings, func(r table.Reading) bool { return r.Name == column }); index >= 0 {
		return m.Readings[index]
	}
	return table.Reading{}
}

// BuildMatcher returns the spellings of an input's raw values.
func (m *Model) BuildMatcher(in encode.Input) *spelling.Matcher {
	switch reading := m.FindReading(in.GetColumnName()); in.Kind {
	case encode.Category:
		return spelling.NewTextMatcher(in.Levels, reading.NA, reading.NotMissing)
	case encode.Boolean:
		return spelling.NewBooleanMatcher(reading.NA)
	default:
		return spelling.NewNumberMatcher(reading.NA)
	}
}

// IsClassifier reports whether the results are probabilities.
func (m *Model) IsClassifier() bool { return m.Schema.GetClasses() != nil }

// GetProgram returns the compiled ensemble.
func (m *Model) GetProgram() *Program { return m.program }
