package encode

import (
	"math"
	"slices"

	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/transform"
)

// An effect feature holds the estimated effect of each of a column's many categories on one output.
// It is a transform.Lookup with no shift or scaling, whose values come from an EffectEstimator.

const (
	// maxEffectFeatures is the maximum number of effect features of a column.
	maxEffectFeatures = 64
	// An effect sample holds at most about maxEffectCells cells, and at least minEffectRows rows.
	maxEffectCells = 1 << 22
	minEffectRows  = 10000
	// A numeric input is cut into at most maxBinCount bins, of at least minBinRows rows.
	maxBinCount = 64
	minBinRows  = 20
)

// IsEffect reports whether the feature is an effect feature.
func (f *Feature) IsEffect() bool {
	_, isLookup := f.Transform.(transform.Lookup)
	return isLookup
}

// HasEffects reports whether the schema has an effect feature.
func (s *Schema) HasEffects() bool {
	return slices.ContainsFunc(s.Features, func(f Feature) bool { return f.IsEffect() })
}

// countEffectFeatures returns the number of effect features of a column. Two classes need only one.
func (s *Stats) countEffectFeatures() int {
	count := len(s.Columns) - s.InputCount
	if s.Classify {
		target, _, _ := planClasses(&s.Columns[s.InputCount], s.RowCount) // addTargets reports the error
		if count = len(target.Classes); count <= 2 {
			return 1
		}
	}
	return min(count, maxEffectFeatures)
}

// NewEffectSample returns an empty sample for NewEffectEstimator. A row is the partition, the raw inputs and the raw targets.
func NewEffectSample(s *Schema) *Sample {
	return NewSample(max(maxEffectCells/(8+len(s.Inputs)+s.CountOutputs()), minEffectRows))
}

// Effects holds the values of each effect feature of a schema, in order.
type Effects []transform.Lookup

// ApplyTo returns a copy of s with these effects.
func (e Effects) ApplyTo(s *Schema) *Schema {
	schema, remaining := *s, e
	schema.Features = slices.Clone(s.Features)
	for k := range schema.Features {
		if f := &schema.Features[k]; f.IsEffect() {
			f.Transform, remaining = remaining[0], remaining[1:]
		}
	}
	return &schema
}

// EffectEstimator fits an additive model to sampled rows, in which every input is a factor:
// its categories, or quantile bins. The other inputs thus add no noise to a column's effects.
type EffectEstimator struct {
	factors    []factor // those with effect features come first
	partitions []uint8
	weights    []float64
	responses  [][]float64 // for each effect feature of a column; NaN if missing
	// indicatorLevels lists, for each factor with effect features, the categories that have a one-hot feature.
	indicatorLevels [][]int
}

// NewEffectEstimator prepares a compacted sample from NewEffectSample. s must have effects, and no target transform.
func NewEffectEstimator(s *Schema, sample *Sample) *EffectEstimator {
	e := &EffectEstimator{}
	var totalWeight float64
	for _, row := range sample.Rows {
		totalWeight += row.Weight
	}
	for _, row := range sample.Rows {
		e.partitions, e.weights = append(e.partitions, uint8(row.Values[0])), append(e.weights, row.Weight/totalWeight*float64(len(sample.Rows)))
	}
	var otherFactors []factor
	featureCount := 0
	for start, end := 0, 0; start < len(s.Features); start = end { // an input's features are adjacent
		input, effectCount := s.Features[start].Input, 0
		var indicatorLevels []int
		for ; end < len(s.Features) && s.Features[end].Input == input; end++ {
			if f := &s.Features[end]; f.IsEffect() {
				effectCount++
			} else if f.LevelCount > 0 {
				indicatorLevels = append(indicatorLevels, int(f.Shift))
			}
		}
		if f := newFactor(&s.Inputs[input], sample, 1+input); effectCount > 0 {
			featureCount, e.factors, e.indicatorLevels = effectCount, append(e.factors, f), append(e.indicatorLevels, indicatorLevels)
		} else {
			otherFactors = append(otherFactors, f)
		}
	}
	e.factors, e.responses = append(e.factors, otherFactors...), computeResponses(s, sample, featureCount)
	return e
}

// newFactor assigns each sampled row a level from one column. The last level is for missing values.
func newFactor(in *Input, sample *Sample, column int) factor {
	var edges []float64
	if in.Kind != Category {
		sorted := sortColumn(sample, column).Values
		binCount := min(len(sorted)/minBinRows, maxBinCount)
		for k := 1; k < binCount; k++ {
			edges = append(edges, sorted[k*len(sorted)/binCount])
		}
	}
	f := factor{levels: make([]int32, len(sample.Rows)), levelCount: max(len(in.Levels), len(edges)+1) + 1}
	for i, row := range sample.Rows {
		switch v := row.Values[column]; {
		case in.ComputeStatus(v)&(Imputed|UnknownCategory) != 0:
			f.levels[i] = int32(f.levelCount - 1)
		case in.Kind == Category:
			f.levels[i] = int32(v)
		default:
			bin, _ := slices.BinarySearch(edges, v)
			f.levels[i] = int32(bin)
		}
	}
	return f
}

// computeResponses returns count encoded outputs of the sampled rows. If there are
// over maxEffectFeatures outputs, each response is their sum with pseudorandom signs.
func computeResponses(s *Schema, sample *Sample, count int) [][]float64 {
	responses, output := make([][]float64, count), make([]float64, len(sample.Rows))
	for k := range responses {
		responses[k] = make([]float64, len(output))
	}
	for o := range s.CountOutputs() {
		j := min(o, len(s.Targets)-1) // all classes come from one target
		for i, row := range sample.Rows {
			output[i] = row.Values[1+len(s.Inputs)+j]
		}
		s.Targets[j].EncodeValues(output, output, o)
		gain := 1.0
		if s.GetClasses() != nil {
			gain = 4 // the slope of the logit at a probability of 1/2
		} else if s.CountOutputs() > maxEffectFeatures {
			gain = 1 / math.Sqrt(float64(s.CountOutputs()))
		}
		for k, response := range responses {
			if s.CountOutputs() > maxEffectFeatures {
				sign := float64(split.MixHash(uint64(o), uint64(k))>>63)*2 - 1
				for i, v := range output {
					if !math.IsNaN(v) {
						response[i] += sign * gain * v
					}
				}
			} else if k == o {
				for i, v := range output {
					response[i] = gain * v
				}
			}
		}
	}
	return responses
}

// EstimateEffects returns the effects from the rows in the given partitions. It is safe for concurrent use.
//
// A category with a one-hot feature gets 0. Otherwise a network could subtract its
// effect without one partition from its overall effect, and so read that partition's targets.
func (e *EffectEstimator) EstimateEffects(partitions split.PartitionMask) Effects {
	effects, weights := make(Effects, len(e.indicatorLevels)*len(e.responses)), make([]float64, len(e.weights))
	for k, response := range e.responses {
		residuals := slices.Clone(response)
		for i, v := range response {
			if weights[i] = e.weights[i]; math.IsNaN(v) || partitions>>e.partitions[i]&1 == 0 {
				weights[i], residuals[i] = 0, 0
			}
		}
		values := fitRandomEffects(e.factors, residuals, weights)
		for c, indicatorLevels := range e.indicatorLevels {
			lookup := transform.Lookup{Values: values[c][:len(values[c])-1]}
			for level, v := range lookup.Values {
				lookup.Values[level] = roundTo20Bits(v)
			}
			for _, level := range indicatorLevels {
				lookup.Values[level] = 0
			}
			effects[c*len(e.responses)+k] = lookup
		}
	}
	return effects
}
