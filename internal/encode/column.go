package encode

import (
	"hash/fnv"
	"math"
	"strconv"
	"strings"

	"github.com/molf-nn/molf/internal/missing"
)

// Column describes a column of a table.
type Column struct {
	Name string
	Kind Kind
	// Levels are the categories that a Category's values index, or a Boolean's spellings of false and true.
	Levels []string
	// Hashed marks a Category with too many values to list, whose values are hashes of its text.
	Hashed bool
	// NA lists user-defined missing-value spellings.
	NA []string
	// Err, if set, reports a cell that could not be parsed.
	Err error
	// Source, if set, is the table column of which this input is the value Lag rows earlier.
	Source string
	Lag    int
}

// FormatValue returns the text of a value that is not missing.
func (c Column) FormatValue(v float64) string {
	if v >= 0 && v < float64(len(c.Levels)) {
		return c.Levels[int(v)]
	}
	return c.Kind.formatValue(v)
}

// parseSentinels returns the members of NA that are numbers.
func (c Column) parseSentinels() (numbers []float64) {
	for _, spelling := range c.NA {
		v, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(spelling), ",", ".", 1), 64)
		if c.Kind == Number && err == nil && math.Abs(v) <= math.MaxFloat64 {
			numbers = append(numbers, v)
		}
	}
	return numbers
}

// HashValues returns a hash of each value that is independent of the table's category indices.
func (c Column) HashValues(values []float64) []uint64 {
	hashes := make([]uint64, len(values))
	for i, v := range values {
		if i > 0 && v == values[i-1] {
			hashes[i] = hashes[i-1]
			continue
		}
		if c.Kind == Category && !c.Hashed && !math.IsNaN(v) {
			name := missing.TrimZeroFraction(c.FormatValue(v))
			if len(name) > 2 { // "Site A" and "site a" are one group; "a" and "A" may be two
				name = foldLevel(name)
			}
			v = hashLevel(name)
		}
		hashes[i] = hashCell(v, computeColumnSeed(0))
	}
	return hashes
}

// hashLevel returns a 53-bit hash of a category. Unlike its index, it is the same in every table.
func hashLevel(name string) float64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return float64(mixBits(h.Sum64()) >> 11)
}
