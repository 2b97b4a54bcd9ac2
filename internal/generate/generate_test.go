package generate

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"testing"

	"github.com/molf-nn/molf/internal/tablewriter"
)

func TestMatrixTimesTargetsIsIdentity(t *testing.T) {
	for _, r := range NewMatrixInverse().GenerateRows(1000, 1) {
		deviation := math.Abs(r[0]*r[4]+r[1]*r[6]-1) + math.Abs(r[0]*r[5]+r[1]*r[7]) +
			math.Abs(r[2]*r[4]+r[3]*r[6]) + math.Abs(r[2]*r[5]+r[3]*r[7]-1)
		if det := r[0]*r[3] - r[1]*r[2]; deviation > 1e-14 || det < 0.3 || det > 2 {
			t.Fatalf("row %v: det %g, %g from the identity", r, det, deviation)
		}
	}
}

func TestLorenzWindowAndStdDev(t *testing.T) {
	rows := NewLorenz().GenerateRows(100_000, 1)
	var squares float64
	for i, row := range rows[1:] {
		if !slices.Equal(row[:5], rows[i][1:]) {
			t.Fatalf("row %d does not continue the one before", i+1)
		}
		squares += row[5] * row[5]
	}
	if stdDev := math.Sqrt(squares / float64(len(rows))); math.Abs(stdDev-11.7) > 0.15 {
		t.Errorf("standard deviation %g, expected 11.7", stdDev)
	}
}

func TestFluxIsAFunctionOfThePoint(t *testing.T) {
	for _, r := range NewFlux().GenerateRows(1000, 1) {
		offset := (complex(r[0]-0.6, r[2]) - cmplx.Rect(0.03, 6*r[1])) * cmplx.Rect(1, -3*r[1])
		expected := math.Pow(real(offset)/0.14, 2) + math.Pow(imag(offset)/0.07, 2)
		if math.Abs(r[3]-expected) > 1e-12 {
			t.Fatalf("row %v: expected flux %g", r, expected)
		}
	}
}

func TestCSVRoundTripAndSeed(t *testing.T) {
	for _, p := range ListProblems() {
		var text bytes.Buffer
		if err := tablewriter.CSV.WriteTable(&text, p.NewSource(9000, 7)); err != nil {
			t.Fatal(err)
		}
		records, err := csv.NewReader(&text).ReadAll()
		if err != nil || len(records) != 9001 || !slices.Equal(records[0], p.GetColumnNames()) {
			t.Fatalf("%s: %d records, %v", p.Name, len(records), err)
		}
		for i, row := range p.GenerateRows(9000, 7) {
			for j, expected := range row {
				if got, _ := strconv.ParseFloat(records[i+1][j], 64); got != expected {
					t.Fatalf("%s: row %d reads %g, expected %g", p.Name, i, got, expected)
				}
			}
		}
		if slices.Equal(p.GenerateRows(1, 7)[0], p.GenerateRows(1, 8)[0]) {
			t.Errorf("%s ignores the seed", p.Name)
		}
	}
}

func BenchmarkWriteCSV(b *testing.B) {
	for _, p := range ListProblems() {
		b.Run(p.Name, func(b *testing.B) {
			if err := tablewriter.CSV.WriteTable(io.Discard, p.NewSource(b.N, 1)); err != nil {
				b.Fatal(err)
			}
		})
	}
}
