package molf_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

// csvFixture is a table as the lines of a CSV file, its header first.
type csvFixture []string

// generateFixture generates rows from their index and a generator for each row.
func generateFixture(header string, rows int, seed uint64, row func(i int, r *rand.Rand) []any) csvFixture {
	s := csvFixture{header}
	for i := range rows {
		s = append(s, formatCSVLine(row(i, rand.New(rand.NewPCG(seed, uint64(i)*0x9e3779b97f4a7c15)))...))
	}
	return s
}

func formatCSVLine(cells ...any) string {
	texts := make([]string, len(cells))
	for j, cell := range cells {
		texts[j] = fmt.Sprint(cell)
	}
	return strings.Join(texts, ",")
}

func (s csvFixture) writeFile(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "rows.csv")
	if err := os.WriteFile(path, []byte(strings.Join(s, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (s csvFixture) readTable(t testing.TB) *table.Table {
	t.Helper()
	rows, err := table.ReadFile(s.writeFile(t))
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// readDataset returns a dataset with the target y.
func (s csvFixture) readDataset(t testing.TB) molf.Dataset {
	t.Helper()
	return molf.Dataset{Table: s.readTable(t), Targets: []string{"y"}}
}

func (s csvFixture) shuffleRows() csvFixture {
	s = slices.Clone(s)
	rand.New(rand.NewPCG(7, 7)).Shuffle(len(s)-1, func(i, j int) { s[i+1], s[j+1] = s[j+1], s[i+1] })
	return s
}

func sampleUniform(r *rand.Rand) float64 { return 2*r.Float64() - 1 }

// computeWave is the smooth function that most tests fit. Its standard deviation is about 0.9.
func computeWave(a, b, c float64) float64 { return math.Sin(2*a) + b*c + 0.7*b }

func generateWaveFixture(rows int, noise float64) csvFixture {
	return generateFixture("a,b,c,y", rows, 1, func(_ int, r *rand.Rand) []any {
		a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		return []any{a, b, c, computeWave(a, b, c) + noise*r.NormFloat64()}
	})
}

// smallOptions select a fast fit with a validation set, and plainOptions one without.
var (
	smallOptions = molf.Options{Hidden: []int{5}, Iterations: 15}
	plainOptions = molf.Options{Plain: true, Hidden: []int{5}, Iterations: 10}
)

func mustFit(t testing.TB, d molf.Dataset, o molf.Options) (*molf.Model, *molf.Summary) {
	t.Helper()
	m, summary, err := molf.Fit(t.Context(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	return m, summary
}

func serializeModel(t testing.TB, m *molf.Model) string {
	t.Helper()
	var file bytes.Buffer
	if err := m.Write(&file); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func predictValues(t testing.TB, m *molf.Model, rows *table.Table) [][]float64 {
	t.Helper()
	p, err := m.PredictTable(rows, molf.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return p.Values
}

func assertClose(t testing.TB, description string, got, expected, relativeTolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= relativeTolerance*math.Abs(expected)) {
		t.Errorf("%s is %v, expected %v", description, got, expected)
	}
}

func assertErrorContains(t testing.TB, err error, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if err == nil || !strings.Contains(err.Error(), substring) {
			t.Errorf("the error %q does not contain %q", fmt.Sprint(err), substring)
		}
	}
}
