package cell

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/molf-nn/molf/internal/spelling"
)

// checkDecimal compares both number parsers with strconv, bit for bit.
func checkDecimal(t interface{ Fatalf(string, ...any) }, text string) {
	// Padding lets the scanner read eight digits at a time.
	actual, end, ok := ScanDecimal([]byte(text+"\n       "), 0, '.')
	if !ok {
		return
	}
	expected, err := strconv.ParseFloat(text[:end], 64)
	if err != nil || math.Float64bits(actual) != math.Float64bits(expected) {
		t.Fatalf("%q: got %v, expected %v (%v)", text, actual, expected, err)
	}
	if n, ok := ParseNumeral(text[:end]); !ok || n.PointValue != expected {
		t.Fatalf("%q: ParseNumeral returned %v, expected %v", text, n.PointValue, expected)
	}
}

func TestDecimalsAreCorrectlyRounded(t *testing.T) {
	digits := rapid.StringMatching(`-?[0-9]{0,12}\.[0-9]{1,22}([eE][-+]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(digits, 20, 20).Draw(t, "texts") {
			if _, end, _ := ScanDecimal([]byte(text), 0, '.'); end != len(text) {
				t.Fatalf("expected ScanDecimal to consume %q", text)
			}
			checkDecimal(t, text)
		}
		// Halfway between two floats, and just to either side.
		odd := 1<<53 | rapid.Uint64Range(0, 1<<52).Draw(t, "odd") | 1
		for _, fraction := range []string{"", ".0", ".001", "0e-1"} {
			checkDecimal(t, strconv.FormatUint(odd, 10)+fraction)
		}
		checkDecimal(t, strconv.FormatUint(odd-1, 10)+".999")
	})
}

func FuzzCell(f *testing.F) {
	for _, seed := range []string{"-1.25e-3", "0.12345678901234567", "($1,234.5)", "2024-01-31T12:00:00+01:00", "Jan 3rd, 24 1:05 pm"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkDecimal(t, text)
		Classify(spelling.Normalize(text))
	})
}
