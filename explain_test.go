package molf_test

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/table"
)

func mustExplain(t testing.TB, m *molf.Model, options molf.ExplainOptions) *molf.Explanation {
	t.Helper()
	e, err := m.Explain(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(e); err != nil {
		t.Fatal(err)
	}
	return e
}

func assertNear(t testing.TB, description string, got, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= tolerance) {
		t.Errorf("%s is %v, expected %v ± %v", description, got, expected, tolerance)
	}
}

// collectAttributions checks that every row's attributions sum to its prediction, and returns those of the first target.
func collectAttributions(t *testing.T, m *molf.Model, e *molf.Explanation, rows *table.Table) (byInput [][]float64, baseline float64) {
	t.Helper()
	expected, err := m.PredictTable(rows, molf.PredictOptions{})
	if err != nil {
		t.Fatal(err)
	}
	byInput = make([][]float64, len(m.Inputs()))
	for batch, err := range e.Attribute(t.Context(), rows) {
		if err != nil {
			t.Fatal(err)
		}
		for k, target := range e.Targets {
			predictions := expected.Values[slices.Index(m.Outputs(), target.Name)][batch.FirstRow:]
			for row, value := range batch.Values[k] {
				sum := batch.Baselines[k]
				for _, column := range batch.Inputs[k] {
					sum += column[row]
				}
				if tolerance := 1e-9 * (math.Abs(value) + target.StdDev); !(math.Abs(sum-predictions[row])+math.Abs(value-predictions[row]) <= tolerance) {
					t.Fatalf("row %d of %s has the value %v and the sum %v, expected %v", batch.FirstRow+row, target.Name, value, sum, predictions[row])
				}
			}
		}
		if !slices.Equal(batch.Status, expected.Status[batch.FirstRow:][:len(batch.Status)]) {
			t.Errorf("the statuses from row %d differ from those of PredictTable", batch.FirstRow)
		}
		for i := range byInput {
			byInput[i], baseline = append(byInput[i], batch.Inputs[0][i]...), batch.Baselines[0]
		}
	}
	if len(byInput[0]) != rows.Rows() {
		t.Fatalf("got the attributions of %d rows, expected %d", len(byInput[0]), rows.Rows())
	}
	return byInput, baseline
}

func TestSobolIndicesMatchIshigami(t *testing.T) {
	d := generateFixture("a,b,c,y", 1000, 1, func(_ int, r *rand.Rand) []any {
		a, b, c := math.Pi*sampleUniform(r), math.Pi*sampleUniform(r), math.Pi*sampleUniform(r)
		return []any{a, b, c, math.Sin(a)*(1+0.1*math.Pow(c, 4)) + 7*math.Pow(math.Sin(b), 2)}
	}).readDataset(t)
	m, _ := mustFit(t, d, molf.Options{Plain: true, Method: "lm", Hidden: []int{30}, Iterations: 120})
	target := mustExplain(t, m, molf.ExplainOptions{}).Targets[0]
	for i, expected := range [][2]float64{{0.3139, 0.5576}, {0.4424, 0.4424}, {0, 0.2437}} {
		assertNear(t, "the first-order index of "+target.Inputs[i].Name, target.Inputs[i].First, expected[0], 0.01)
		assertNear(t, "the total index of "+target.Inputs[i].Name, target.Inputs[i].Total, expected[1], 0.01)
	}
	if len(target.Interactions) != 1 || target.Interactions[0].Inputs != [2]string{"a", "c"} {
		t.Fatalf("the interactions are %v, expected only a and c", target.Interactions)
	}
	assertNear(t, "the interaction", target.Interactions[0].Total, 0.2437, 0.01)
	for k, b := range target.Inputs[1].Curve.X {
		assertNear(t, fmt.Sprint("the response at b = ", b), target.Inputs[1].Curve.Y[k], 7*math.Pow(math.Sin(b), 2), 0.15)
	}
}

// For y = a + 2b + c with unit variances and corr(a, b) = ρ, V = 6 + 4ρ, E[y|a] = (1 + 2ρ)a and Var(y|b, c) = 1 − ρ².
func TestIndicesOfCorrelatedGaussianInputs(t *testing.T) {
	const rho = 0.8
	d := generateFixture("a,b,c,y", 8000, 2, func(_ int, r *rand.Rand) []any {
		a, c := r.NormFloat64(), r.NormFloat64()
		b := rho*a + math.Sqrt(1-rho*rho)*r.NormFloat64()
		return []any{a, b, c, a + 2*b + c}
	}).readDataset(t)
	m, _ := mustFit(t, d, linearOptions)
	e := mustExplain(t, m, molf.ExplainOptions{Table: d.Table})
	attributions, baseline := collectAttributions(t, m, e, d.Table)
	assertNear(t, "the baseline", baseline, stat.Mean(predictValues(t, m, d.Table)[0], nil), 1e-9)
	for i, c := range []struct{ first, total, slope float64 }{{(1 + 2*rho) * (1 + 2*rho), 1 - rho*rho, 1}, {(2 + rho) * (2 + rho), 4 * (1 - rho*rho), 2}, {1, 1, 1}} {
		in := e.Targets[0].Inputs[i]
		assertNear(t, "the first-order index of "+in.Name, in.First, c.first/(6+4*rho), 0.02)
		assertNear(t, "the total index of "+in.Name, in.Total, c.total/(6+4*rho), 0.01)
		assertNear(t, "the slope of the curve of "+in.Name, (in.Curve.Y[9]-in.Curve.Y[2])/(in.Curve.X[9]-in.Curve.X[2]), c.slope, 1e-6)
		if in.Dependent != (i < 2) {
			t.Errorf("Dependent of %s is %v", in.Name, in.Dependent)
		}
		values, _ := d.Table.Values(i)
		mean := stat.Mean(values, nil)
		for row, v := range values[:50] {
			assertNear(t, "the attribution to "+in.Name, attributions[i][row], c.slope*(v-mean), 1e-6)
		}
	}
}

// The model has a term that is 0 on the table, and large away from it.
func TestExplanationIgnoresCombinationsOutsideTable(t *testing.T) {
	for name, getPartner := range map[string]func(a float64) float64{
		"linear": func(a float64) float64 { return a }, "quadratic": func(a float64) float64 { return 2*a*a - 1 },
	} {
		generate := func(isRelated bool) molf.Dataset {
			return generateFixture("a,b,c,y", 1000, 3, func(_ int, r *rand.Rand) []any {
				a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
				if isRelated {
					b = getPartner(a)
				}
				return []any{a, b, c, c + (b-getPartner(a))*(b-getPartner(a))}
			}).readDataset(t)
		}
		m, _ := mustFit(t, generate(false), molf.Options{Plain: true, Method: "lm", Hidden: []int{10}, Iterations: 60})
		if total := mustExplain(t, m, molf.ExplainOptions{}).Targets[0].Inputs[1].Total; total < 0.4 {
			t.Fatalf("%s: without a table the total index of b is %v, expected over 0.4", name, total)
		}
		rows := generate(true).Table
		e := mustExplain(t, m, molf.ExplainOptions{Table: rows})
		for _, in := range e.Targets[0].Inputs[:2] {
			assertNear(t, name+": the total index of "+in.Name, in.Total, 0, 0.005)
			assertNear(t, name+": the span of the curve of "+in.Name, slices.Max(in.Curve.Y)-slices.Min(in.Curve.Y), 0, 0.1)
		}
		if attributions, _ := collectAttributions(t, m, e, rows); name == "linear" {
			assertNear(t, "the std dev of the attributions to a", stat.StdDev(attributions[0], nil), 0, 0.03)
		}
	}
}

// With centred independent inputs, the Shapley values of a·b + c are ab/2, ab/2 and c.
func TestAttributionsMatchShapleyValues(t *testing.T) {
	d := generateFixture("a,b,c,y", 600, 4, func(_ int, r *rand.Rand) []any {
		a, b, c := sampleUniform(r), sampleUniform(r), sampleUniform(r)
		return []any{a, b, c, a*b + c}
	}).readDataset(t)
	m, _ := mustFit(t, d, molf.Options{Plain: true, Method: "lm", Hidden: []int{6}, Iterations: 60})
	attributions, _ := collectAttributions(t, m, mustExplain(t, m, molf.ExplainOptions{Table: d.Table}), d.Table)
	a, _ := d.Table.Values(0)
	b, _ := d.Table.Values(1)
	for row := range a {
		assertNear(t, "the attribution to a", attributions[0][row], a[row]*b[row]/2, 0.04)
		assertNear(t, "the attribution to b", attributions[1][row], a[row]*b[row]/2, 0.04)
	}
}

// generateMixedFixture has a category, a Boolean, a time with a weekly cycle, missing values and a constant.
func generateMixedFixture(rowCount int) csvFixture {
	return generateFixture("site,on,day,x,k,y", rowCount, 5, func(_ int, r *rand.Rand) []any {
		site, on, day, x := r.IntN(3), r.IntN(2), r.IntN(700), sampleUniform(r)
		cells := []any{[]string{"east", "north", "west"}[site], on == 1, time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), x, 7}
		if r.IntN(10) == 0 {
			cells[3], x = "", 0
		}
		return append(cells, []float64{0, 3, 1}[site]+2*float64(on)+x+math.Sin(2*math.Pi*float64(day)/7))
	})
}

func TestExplanationOfMixedInputs(t *testing.T) {
	d := generateMixedFixture(2000).readDataset(t)
	m, summary := mustFit(t, d, molf.Options{Hidden: []int{}})
	for _, rows := range []*table.Table{nil, d.Table} {
		e := mustExplain(t, m, molf.ExplainOptions{Table: rows})
		inputs := e.Targets[0].Inputs
		variances := []float64{14.0 / 9, 1, 0.5, 0.32, 0}
		for i, variance := range variances {
			assertNear(t, "the first-order index of "+inputs[i].Name, inputs[i].First, variance/3.37, 0.035)
			assertNear(t, "the total index of "+inputs[i].Name, inputs[i].Total, variance/3.37, 0.035)
		}
		site := inputs[0].Curve
		if !slices.Equal(site.Levels, []string{"east", "north", "west"}) || inputs[2].Curve.Kind != table.Time || inputs[4].Curve != nil {
			t.Errorf("the curves are %+v, %+v and %+v", site, inputs[2].Curve, inputs[4].Curve)
		}
		assertNear(t, "the effect of north", site.Y[1]-site.Y[0], 3, 0.01)
		assertNear(t, "the effect of on", inputs[1].Curve.Y[1]-inputs[1].Curve.Y[0], 2, 0.01)
		collectAttributions(t, m, e, d.Table)
	}
	if site := summary.Diagnostics.Inputs[0]; site.Name != "site" || len(site.Values) != len(summary.Diagnostics.Residuals[0]) {
		t.Errorf("the first diagnostic is for %s with %d values, expected site with one for each residual", site.Name, len(site.Values))
	} else {
		assertNear(t, "the effect of north in the summary", site.Curves[0].Y[1]-site.Curves[0].Y[0], 3, 0.01)
	}
}

func TestExplanationFindsStrongInputsAmongHundreds(t *testing.T) {
	const inputCount = 200
	random, rows := rand.New(rand.NewPCG(1, 1)), make([][]float64, 500)
	for r := range rows {
		for range inputCount {
			rows[r] = append(rows[r], sampleUniform(random))
		}
		rows[r] = append(rows[r], 2*rows[r][150]+rows[r][7])
	}
	data, err := table.FromRows(nil, rows)
	if err != nil {
		t.Fatal(err)
	}
	m, _ := mustFit(t, molf.Dataset{Table: data, Targets: []string{"201"}}, linearOptions)
	getVariance := func(column int) float64 {
		values, _ := data.Values(column)
		return stat.Variance(values, nil)
	}
	for distribution, expected := range map[*table.Table]map[int]float64{
		nil: {150: 0.8, 7: 0.2}, data: {150: 4 * getVariance(150) / getVariance(inputCount), 7: getVariance(7) / getVariance(inputCount)},
	} {
		for i, in := range mustExplain(t, m, molf.ExplainOptions{Table: distribution}).Targets[0].Inputs {
			assertNear(t, "the total index of "+in.Name, in.Total, expected[i], 0.02)
		}
	}
}

// The inputs are: two that are equal, three that sum to 1, two on a circle, a category that decides a number, and two that are independent.
func TestDependenceIsDetected(t *testing.T) {
	for _, rowCount := range []int{40, 3000} {
		d := generateFixture("a,b,p,q,r,u,v,kind,size,free,colour,y", rowCount, 7, func(_ int, r *rand.Rand) []any {
			a, p, q, angle, kind, free := r.NormFloat64(), r.Float64()/2, r.Float64()/2, 7*r.Float64(), r.IntN(2), r.ExpFloat64()
			return []any{a, a, p, q, 1 - p - q, math.Sin(angle), math.Cos(angle), "kind " + strconv.Itoa(kind), float64(kind) + r.Float64()/10,
				free, "colour " + strconv.Itoa(r.IntN(3)), a + p - q + math.Sin(angle) + float64(kind) + free}
		}).readDataset(t)
		m, _ := mustFit(t, d, linearOptions)
		for _, in := range mustExplain(t, m, molf.ExplainOptions{Table: d.Table}).Targets[0].Inputs {
			if isOnCircle := in.Name == "u" || in.Name == "v"; (!isOnCircle || rowCount > 100) && in.Dependent == (in.Name == "free" || in.Name == "colour") {
				t.Errorf("%d rows: Dependent of %s is %v", rowCount, in.Name, in.Dependent)
			}
			if slices.Contains([]string{"a", "b", "p", "q", "r", "kind"}, in.Name) {
				assertNear(t, fmt.Sprint(rowCount, " rows: the total index of ", in.Name), in.Total, 0, 0.03)
			}
		}
	}
}

func TestExplanationOfReleasedModelsIsIndependentOfThreads(t *testing.T) {
	for _, name := range []string{"classes", "lags", "linear", "logistic", "regress", "relu"} {
		m, err := molf.Load(filepath.Join("testdata", "v1", name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		path := map[bool]string{false: "plant.csv", true: "oven.csv"}[m.Lagged()]
		rows, err := table.Read(t.Context(), table.Options{Known: m.Readings()}, filepath.Join("testdata", "v1", path))
		if err != nil {
			t.Fatal(err)
		}
		serial, concurrent := mustExplain(t, m, molf.ExplainOptions{Table: rows, Threads: 1}), mustExplain(t, m, molf.ExplainOptions{Table: rows, Threads: 3})
		expected, _ := collectAttributions(t, m, serial, rows)
		if got, _ := collectAttributions(t, m, concurrent, rows); !reflect.DeepEqual(serial.Targets, concurrent.Targets) || !reflect.DeepEqual(got, expected) {
			t.Errorf("%s: the results differ between 1 and 3 threads", name)
		}
		if e := mustExplain(t, m, molf.ExplainOptions{}); len(e.Targets) != len(m.Outputs()) || (e.Notes != nil) != m.Lagged() {
			t.Errorf("%s: got %d targets and the notes %q", name, len(e.Targets), e.Notes)
		}
	}
}

func TestExplanationOfExtremeScales(t *testing.T) {
	for _, scale := range []float64{1e-200, 1e200, 0} {
		d := generateFixture("a,b,y", 200, 6, func(_ int, r *rand.Rand) []any {
			a, b := sampleUniform(r), sampleUniform(r)
			return []any{a * 1e150, b * 1e-150, 5*scale + scale*(2*a+b)}
		}).readDataset(t)
		m, _ := mustFit(t, d, molf.Options{Hidden: []int{}})
		assertNear(t, fmt.Sprint("the total index at the scale ", scale), mustExplain(t, m, molf.ExplainOptions{}).Pooled.Inputs[0].Total, min(0.8, scale*1e300), 0.02)
		collectAttributions(t, m, mustExplain(t, m, molf.ExplainOptions{Table: d.Table}), d.Table)
	}
}

func TestExplainRejectsInvalidCalls(t *testing.T) {
	fixture := generateWaveFixture(50, 0)
	m, _ := mustFit(t, fixture.readDataset(t), linearOptions)
	for expected, options := range map[string]molf.ExplainOptions{
		`no target or class "z"`:    {Outputs: []string{"z"}},
		"at least 2 rows, got 1":    {Table: fixture[:2].readTable(t)},
		`no column "b"`:             {Table: append(csvFixture{strings.Replace(fixture[0], "b", "d", 1)}, fixture[1:]...).readTable(t)},
		"Threads must be from 0 to": {Threads: -1},
	} {
		_, err := m.Explain(t.Context(), options)
		assertErrorContains(t, err, expected)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Explain(ctx, molf.ExplainOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v, expected the context's", err)
	}
	for rowCount := 2; rowCount < 20; rowCount += 3 {
		rows := fixture[:1+rowCount].readTable(t)
		collectAttributions(t, m, mustExplain(t, m, molf.ExplainOptions{Table: rows}), rows)
	}
}
