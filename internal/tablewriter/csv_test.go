package tablewriter

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestNumberRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Float64().Draw(t, "v")
		if got, err := strconv.ParseFloat(string(appendNumber(nil, v)), 64); err != nil || math.Float64bits(got) != math.Float64bits(v) {
			t.Fatalf("%v was parsed as %v, %v", v, got, err)
		}
	})
}

func TestTextRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOf(rapid.SampledFrom([]rune("a1 ,;\t\"\n=+-@é"))).Draw(t, "cell")
		record, err := csv.NewReader(bytes.NewReader(append(appendText(nil, cell), ",end"...))).Read()
		if err != nil || len(record) != 2 || strings.TrimPrefix(record[0], "'") != cell {
			t.Fatalf("%q was parsed as %q, %v", cell, record, err)
		}
	})
}

func TestIsFormula(t *testing.T) {
	for expected, cells := range map[bool][]string{
		true:  {"=A1", "=1", " =A1", "\t=A1", "+A1", "-1+2", "@SUM(A1)", "-Inf", "-0x1p3", "-E1", "+1 555 0100"},
		false: {"", "-", "++", "-5", "+3.5", "-1,5", "-1,234.5", "-2e-3", "-5%", "a=b", "A+"},
	} {
		for _, cell := range cells {
			if isFormula(cell) != expected {
				t.Errorf("isFormula(%q) is not %v", cell, expected)
			}
		}
	}
}
