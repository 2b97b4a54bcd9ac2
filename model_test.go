package molf

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/missing"
	"github.com/molf-nn/molf/internal/model"
	"github.com/molf-nn/molf/internal/model/modeltest"
	"github.com/molf-nn/molf/table"
)

func buildMixedModel(classify bool) (*Model, [][]float64) {
	inner := modeltest.NewMixedTable(classify).BuildModel(encode.AsinhAugmented, modeltest.Ensemble...)
	return newModel(inner), modeltest.GenerateRows(inner.Schema, 200, true)
}

func readText(t *testing.T, text string, known []table.Reading) *table.Table {
	t.Helper()
	rows, err := table.Read(context.Background(), table.Options{Stdin: strings.NewReader(text), Known: known}, "-")
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// fitLinearModel fits y = 3x + 1000, plus 10 where the colour is red, beside a constant and an irrelevant column X.
func fitLinearModel(t *testing.T) *Model {
	t.Helper()
	rows := readText(t, `x,colour,X,same,y
1,red,5,7,1013
2,blue,3,7,1006
3,green,4,7,1009
4,red,9,7,1022
5,blue,2,7,1015
6,green,2,7,1018
7,red,1,7,1031
`, nil)
	m, _, err := Fit(context.Background(), Dataset{Table: rows, Targets: []string{"y"}}, Options{Plain: true, Hidden: []int{}})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestModelMatchesColumnsByName(t *testing.T) {
	m := fitLinearModel(t)
	p, err := m.PredictTable(readText(t, "note,X,Colour,x\na,2,RED,2\nb,2,blue,100\nc,2,pink,2\nd,,green,0\n", m.Readings()), PredictOptions{Slopes: true})
	if err != nil {
		t.Fatal(err)
	}
	for i, expected := range map[int]float64{0: 1016, 1: 1300, 3: 1000} {
		if math.Abs(p.Values[0][i]-expected) > 1e-6 || math.Abs(p.Slopes[0][0][i]-3) > 1e-8 {
			t.Errorf("row %d: %v with slope %v, expected %v with slope 3", i, p.Values[0][i], p.Slopes[0][0][i], expected)
		}
	}
	if expected := []Status{0, StatusOutside, StatusNewCategory, StatusOutside | StatusFilled}; !slices.Equal(p.Status, expected) {
		t.Errorf("status %v, expected %v", p.Status, expected)
	}

	for text, expected := range map[string]string{
		"x,X\n1,2\n":                       `no column "colour"`,
		"x,colour\n1,red\n":                `no column "X"`,
		"x,X,colour\n1,2,red\n1.2.3,2,red": "line 3",
		"x,X,colour\nlow,2,red\n":          "line 2",
	} {
		for _, known := range [][]table.Reading{nil, m.Readings()} {
			if _, err := m.PredictTable(readText(t, text, known), PredictOptions{}); err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("%q: expected %q, got %v", text, expected, err)
			}
		}
	}
}

func TestCategoryParsesMissingValuesLikeTables(t *testing.T) {
	m := fitLinearModel(t)
	for _, text := range append([]string{"", "Na", "none", "pink"}, missing.Spellings...) {
		p, err1 := m.PredictTable(readText(t, "x,colour,X\n2,"+text+",2\n", m.Readings()), PredictOptions{})
		v, err2 := m.Category("colour", text)
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		if math.IsNaN(v) != (p.Status[0] == StatusFilled) {
			t.Errorf("%q is encoded as %v, but in a table it is %v", text, v, p.Status[0])
		}
	}
}

func TestModelRejectsInvalidCalls(t *testing.T) {
	m := fitLinearModel(t)
	red, err := m.Category("colour", "red")
	row, out := []float64{2, red, 2, 7}, []float64{0}
	if err := errors.Join(err, m.Predict(out, row)); err != nil || math.Abs(out[0]-1016) > 1e-6 {
		t.Fatal(out, err)
	}
	_, notText := m.Category("x", "red")
	for expected, err := range map[string]error{
		"has 4 inputs":        m.Predict(out, row[:3]),
		"length 1, got 0":     m.Predict(nil, row),
		`"x" is infinite`:     m.Predict(out, []float64{math.Inf(1), red, 2, 7}),
		"not a category code": m.Predict(out, []float64{2, 0.5, 2, 7}),
		"row 2:":              m.PredictRows([][]float64{out, out}, [][]float64{row, nil}),
		"length 4, got 1":     m.Slopes(out, row),
		"between 0 and 1":     m.Interval(out, out, row, 90),
		"held out no rows":    m.Interval(out, out, row, 0.9),
		"no text input named": notText,
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("expected %q, got %v", expected, err)
		}
	}
}

func TestSaveAndLoadRoundTrip(t *testing.T) {
	for _, classify := range []bool{false, true} {
		m, _ := buildMixedModel(classify)
		path := filepath.Join(t.TempDir(), "model.json")
		if err := m.Save(path); err != nil {
			t.Fatal(err)
		}
		m.inner.Errors[0] = math.NaN()
		if m.Save(path) == nil {
			t.Error("a model with NaN was saved")
		}
		loaded, err := Load(path) // the failed save must have left the first
		if err != nil {
			t.Fatal(err)
		}
		if m.inner.Errors = loaded.inner.Errors; !reflect.DeepEqual(loaded.inner.Parts, m.inner.Parts) {
			t.Error("the loaded model differs")
		}
	}
	if _, err := Load(filepath.Join(t.TempDir(), "none")); !errors.Is(err, os.ErrNotExist) {
		t.Error(err)
	}
}

func TestModelPredictsWithoutAllocating(t *testing.T) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes sync.Pool drop items at random")
	}
	for _, classify := range []bool{false, true} {
		m, rows := buildMixedModel(classify)
		out := make([]float64, len(m.Outputs()))
		slopes := make([]float64, len(out)*len(rows[0]))
		if n := testing.AllocsPerRun(100, func() {
			if m.Predict(out, rows[0]) != nil || m.Slopes(slopes, rows[1]) != nil {
				t.Fail()
			}
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func TestModelIsSafeForConcurrentUse(t *testing.T) {
	computeResults := func(m *Model) [][]float64 {
		rows, outputs := modeltest.GenerateRows(m.inner.Schema, 100, true), len(m.Outputs())
		columns := func(n int) [][]float64 { return model.NewColumns(len(rows), n) }
		batch, single, low, high, slopes := columns(outputs), columns(outputs), columns(outputs), columns(outputs), columns(outputs*len(rows[0]))
		err := m.PredictRows(batch, rows)
		for i, row := range rows {
			err = errors.Join(err, m.Predict(single[i], row), m.Slopes(slopes[i], row))
			if m.Classes() == nil && i < 10 {
				err = errors.Join(err, m.Interval(low[i], high[i], row, 0.9))
			}
		}
		if err != nil {
			t.Error(err)
		}
		return slices.Concat(batch, single, low, high, slopes)
	}
	for _, name := range []string{"v1-numbers.json", "v1-classes.json"} {
		alone, err1 := Load(filepath.Join("internal", "model", "testdata", name))
		shared, err2 := Load(filepath.Join("internal", "model", "testdata", name))
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		expected := computeResults(alone)
		var wait sync.WaitGroup
		for range 32 {
			wait.Go(func() {
				if !reflect.DeepEqual(computeResults(shared), expected) {
					t.Error("the results differ")
				}
			})
		}
		wait.Wait()
	}
}

func TestModelWithLagsContinuesEachGroupAcrossTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var x, y []float64
	var site []string
	for i := range 60 {
		x, y, site = append(x, random.Float64()), append(y, 0), append(site, []string{"north", "south"}[i%2])
		if i >= 2 {
			y[i] = 2 * x[i-2]
		}
	}
	rows, err := table.FromColumns(table.Numbers("x", x), table.Texts("site", site), table.Numbers("y", y))
	if err != nil {
		t.Fatal(err)
	}
	d := Dataset{Table: rows, Targets: []string{"y"}, Group: "site", Lags: []Lag{{Column: "x", From: 1, To: 1}}}
	m, _, err := Fit(context.Background(), d, Options{Plain: true, Hidden: []int{}})
	if err != nil {
		t.Fatal(err)
	}
	p, _ := m.NewPredictor(PredictOptions{})
	first, err1 := p.Predict(readText(t, "site,x\nnorth,0.1\nsouth,0.2\n", m.Readings()))
	second, err2 := p.Predict(readText(t, "site,x\nsouth,0.3\nsouth,0.4\n", m.Readings()))
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	if got := second.Values[0]; first.Status[1] != StatusFilled || math.Abs(got[0]-0.4) > 1e-8 || math.Abs(got[1]-0.6) > 1e-8 {
		t.Errorf("status %v, then %v", first.Status, got)
	}
}
