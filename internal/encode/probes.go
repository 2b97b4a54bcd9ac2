package encode

import (
	"math"

	"github.com/molf-nn/molf/internal/split"
)

const maxProbeCount = 12

// probeWeights holds the coefficients of the sampled rows in a probe.
var probeWeights = [...]float64{0.5, 0.3, 0.2}

// ProbeDenominator makes each of probeWeights an integer. So the probes of an integer input are multiples of its inverse.
const ProbeDenominator = 10

// ProbeStdDevRatio is the standard deviation of a numeric input over the probes divided
// by that over the training rows: the Euclidean norm of probeWeights.
const ProbeStdDevRatio = 0.62

// buildProbes returns synthetic rows from which no training row can be recovered.
//
// Numbers and times are convex combinations of sampled rows, which preserve the linear
// relations between columns that the networks may rely on. No row is used in two probes,
// so the combinations cannot be inverted. Categories and Booleans cannot be interpolated,
// so each is drawn from its own pseudorandom row.
func (s *Stats) buildProbes(inputs []Input, columnIndices []int) [][]float64 {
	rows := s.Sample.Rows
	probes := make([][]float64, min(max(len(rows)/len(probeWeights), 1), maxProbeCount))
	for p := range probes {
		probes[p] = make([]float64, len(inputs))
	}
	for i, in := range inputs {
		levelsByHash := s.Columns[columnIndices[i]].indexLevelsByHash(in.Levels)
		getValue := func(rowIndex uint64) float64 {
			v := rows[rowIndex%uint64(len(rows))].Values[columnIndices[i]]
			if in.Kind == Category {
				return levelsByHash[v]
			}
			if math.IsNaN(v) {
				return in.InlierRange.Low
			}
			return min(max(v, in.InlierRange.Low), in.InlierRange.High)
		}
		for p, probe := range probes {
			if in.Kind == Category || in.Kind == Boolean {
				probe[i] = getValue(split.MixHash(rows[p].Key, uint64(i)))
				continue
			}
			first := getValue(uint64(p))
			probe[i] = first
			for k := 1; k < len(probeWeights); k++ {
				probe[i] += probeWeights[k] * (getValue(uint64(p+k*len(probes))) - first)
			}
		}
	}
	return probes
}

// indexLevelsByHash maps the sample's category hashes to indices into levels.
func (c *columnStats) indexLevelsByHash(levels []string) map[float64]float64 {
	if c.Kind != Category {
		return nil
	}
	index, levelsByHash := NewLevelIndex(levels), make(map[float64]float64, len(c.LevelWeights))
	for name := range c.LevelWeights {
		levelsByHash[hashLevel(name)] = index.FindLevel(name)
	}
	return levelsByHash
}
