package molf_test

import (
	"math/bits"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

func TestTruthTablesAreReproducedAndNoisyDesignsAreNot(t *testing.T) {
	computeParity := func(i int, _ *rand.Rand) any { return bits.OnesCount(uint(i)) % 2 }
	numbers, booleans := []any{0, 1}, []any{false, true}
	for _, c := range []struct {
		name       string
		inputCount int
		levels     []any
		target     func(i int, r *rand.Rand) any
		isExact    bool
	}{
		{"parity of 4", 4, numbers, computeParity, true},
		{"parity of 5 words", 5, []any{"open", "shut"}, computeParity, true},
		{"parity of 7", 7, numbers, computeParity, true},
		{"multiplexer", 6, booleans, func(i int, _ *rand.Rand) any { return i>>2>>(i&3)&1 == 1 }, true},
		{"arbitrary function", 6, numbers, func(_ int, r *rand.Rand) any { return r.IntN(2) }, true},
		{"sum modulo 3", 3, []any{"p", "q", "r"}, func(i int, _ *rand.Rand) any { return []string{"u", "v", "w"}[(i+i/3+i/9)%3] }, true},
		{"measured two-level design", 4, numbers, func(i int, r *rand.Rand) any { return float64(i%2) + r.NormFloat64() }, false},
		{"rated two-level design", 5, numbers, func(i int, r *rand.Rand) any { return i%2 + r.IntN(4) }, false},
		{"pass or fail on three levels", 3, []any{1, 2, 3}, func(i int, r *rand.Rand) any { return r.IntN(4) <= i%3 }, false},
		{"pass or fail in 128 runs", 7, numbers, func(i int, r *rand.Rand) any { return r.IntN(3) <= i%2 }, false},
	} {
		rowCount := 1
		for range c.inputCount {
			rowCount *= len(c.levels)
		}
		header := strings.Join(strings.Split("abcdefg"[:c.inputCount]+"y", ""), ",")
		d := generateFixture(header, rowCount, 1, func(i int, r *rand.Rand) (cells []any) {
			for rest := i; len(cells) < c.inputCount; rest /= len(c.levels) {
				cells = append(cells, c.levels[rest%len(c.levels)])
			}
			return append(cells, c.target(i, r))
		}).readDataset(t)
		options := smallOptions
		if c.isExact {
			options = molf.Options{}
		}
		if _, s := mustFit(t, d, options); (s.Targets[0].HeldOut == nil) != c.isExact || c.isExact && s.Targets[0].Train.RMSE > 1e-3 {
			t.Errorf("%s: the training RMSE is %.3g and the held-out score %v, expected exact = %v", c.name, s.Targets[0].Train.RMSE, s.Targets[0].HeldOut, c.isExact)
		}
	}
}
