package encode

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/molf-nn/molf/internal/transform"
)

// Stats is the result of a Collector, serializable by gob. The schemas built from it are
// independent of the row order and of how rows were distributed over collectors.
type Stats struct {
	RowCount               int // rows with a positive weight and a target
	InputCount             int // the inputs precede the targets in Columns
	Classify, Plain        bool
	SetsTargetInlierRanges bool
	MergesRareLevels       bool
	Columns                []columnStats
	Sample                 *Sample
}

type columnStats struct {
	Name             string
	Kind             Kind
	Source           string
	Lag              int
	Sentinels        []float64
	Moments          moments
	LevelWeights     map[string]float64
	ClassValues      map[float64]bool // the class labels of a target that is not text
	BooleanSpellings []string         // of false and true
	HasOverflowed    bool             // LevelWeights exceeded MaxLevels, or ClassValues exceeded MaxClasses
}

func (c *columnStats) addLevel(name string, weight float64) {
	if c.LevelWeights == nil {
		c.LevelWeights = map[string]float64{}
	}
	if !c.HasOverflowed {
		c.LevelWeights[name] += weight
		c.HasOverflowed = len(c.LevelWeights) > MaxLevels
	}
}

func (c *columnStats) addClassValues(values []float64) {
	if c.ClassValues == nil {
		c.ClassValues = map[float64]bool{}
	}
	for _, v := range values {
		if !c.HasOverflowed && !math.IsNaN(v) {
			c.ClassValues[v+0] = true
			c.HasOverflowed = len(c.ClassValues) > MaxClasses
		}
	}
}

// Merge adds the statistics of other rows of the same columns.
func (s *Stats) Merge(other *Stats) {
	s.RowCount += other.RowCount
	s.Sample.Merge(other.Sample)
	for j := range s.Columns {
		c, otherColumn := &s.Columns[j], &other.Columns[j]
		c.Moments.merge(otherColumn.Moments)
		c.HasOverflowed = c.HasOverflowed || otherColumn.HasOverflowed
		for name, weight := range otherColumn.LevelWeights {
			c.addLevel(name, weight)
		}
		for v := range otherColumn.ClassValues {
			c.addClassValues([]float64{v})
		}
	}
}

// BuildSchemas returns a schema for each Encoding, or under Plain only for Linear.
func (s *Stats) BuildSchemas() (Schemas, error) {
	specs := encodings[:]
	if s.Plain {
		specs = specs[:Linear+1]
	}
	schemas, err := s.BuildSchemasForSpecs(specs...)
	if err != nil {
		return nil, err
	}
	return append(schemas, make(Schemas, EncodingCount-len(specs))...), nil
}

// BuildSchemasForSpecs returns a schema for each of one or more specs. Under Plain, fitters get empty samples.
func (s *Stats) BuildSchemasForSpecs(specs ...EncodingSpec) ([]*Schema, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	schemas := make([]*Schema, len(specs))
	for e := range schemas {
		schemas[e] = &Schema{}
	}
	var columnIndices []int // of each input of the schemas
	var samples []transform.Sample
	for j := range s.InputCount {
		sample := s.getColumnSample(j)
		in, plans := s.planInput(&s.Columns[j], sample, specs)
		for e, schema := range schemas {
			schema.addInput(in, s.Columns[j].Moments, plans[e], s.Sample.EstimateDistinctCount())
		}
		if len(schemas[0].Inputs) > len(columnIndices) {
			columnIndices, samples = append(columnIndices, j), append(samples, sample)
		}
	}
	if len(schemas[0].Features) == 0 {
		return nil, buildNoInputError(schemas[0].Notes)
	}
	if err := s.addTargets(schemas, specs); err != nil {
		return nil, err
	}
	probes := s.buildProbes(schemas[0].Inputs, columnIndices)
	for e, schema := range schemas {
		if schema.Probes = probes; specs[e].HasRamps {
			schema.appendRamps(samples)
		}
	}
	return schemas, nil
}

// getColumnSample returns the sampled values of column j. It is empty if Plain does not need them.
func (s *Stats) getColumnSample(j int) transform.Sample {
	if kind := s.Columns[j].Kind; s.Plain && kind != Category && kind != Time {
		return transform.Sample{}
	}
	return sortColumn(s.Sample, j)
}

func (s *Stats) validate() error {
	targets := s.Columns[s.InputCount:]
	switch {
	case s.RowCount == 0:
		return fmt.Errorf("no row has both a value for target %q and a positive weight", targets[0].Name)
	case len(s.Sample.Rows) < 2:
		return errors.New("a fit needs at least 2 distinct rows, got 1")
	case s.Classify && len(targets) > 1:
		return fmt.Errorf("a classifier must have 1 target, got %d: fit a model for each", len(targets))
	}
	for j, c := range s.Columns {
		switch m := c.Moments; {
		case !(m.Max-m.Min <= math.MaxFloat64):
			return fmt.Errorf("the range of column %q, %g to %g, is too wide to scale in float64", c.Name, m.Min, m.Max)
		case j < s.InputCount:
		case m.Weight == 0:
			return fmt.Errorf("target %q is empty in every row", c.Name)
		case c.Kind == Category && !s.Classify:
			return fmt.Errorf("target %q holds text, so it can only be classified", c.Name)
		}
	}
	return nil
}

func buildNoInputError(notes []Note) error {
	reasons := []string{"there is no usable input"}
	for _, note := range notes[:min(len(notes), 5)] {
		reasons = append(reasons, fmt.Sprintf("%q is excluded because %s", note.Column, note.Text))
	}
	return errors.New(strings.Join(reasons, "; "))
}
