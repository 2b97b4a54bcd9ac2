package encode

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var nan = math.NaN()

func generateValues(n int, value func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = value(i)
	}
	return values
}

func generateUniform(n int, seed uint64) []float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	return generateValues(n, func(int) float64 { return 2*random.Float64() - 1 })
}

func newNumberColumn(name string) Column { return Column{Name: name, Kind: Number} }

func buildSchemas(spec Spec, columns ...[]float64) (Schemas, error) {
	c := NewCollector(spec)
	c.AddChunk(columns, nil)
	return c.BuildStats().BuildSchemas()
}

// buildSchemasWithInput returns the schemas of a table whose first input is the given one.
func buildSchemasWithInput(t *testing.T, c Column, values []float64) Schemas {
	t.Helper()
	n := len(values)
	s, err := buildSchemas(Spec{Inputs: []Column{c, newNumberColumn("other")}, Targets: []Column{newNumberColumn("y")}}, values, generateUniform(n, 1), generateUniform(n, 2))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func computeFeatureMoments(f Feature, values []float64) (mean, stdDev float64) {
	z := make([]float64, len(values))
	f.ComputeValues(z, values)
	for _, v := range z {
		mean += v / float64(len(z))
	}
	for _, v := range z {
		stdDev += (v - mean) * (v - mean) / float64(len(z))
	}
	return mean, math.Sqrt(stdDev)
}

func TestStandardizationAtAnyScaleAndOffset(t *testing.T) {
	for _, c := range []struct{ offset, scale float64 }{{0, 1}, {0, 1e-12}, {0, 1e-18}, {0, 1e-200}, {0, 1e200}, {1e9, 0.01}, {-1.7e9, 1800}, {1e-20, 1e-25}} {
		values := generateUniform(200, 3)
		for i := range values {
			values[i] = c.offset + c.scale*values[i]
		}
		for _, s := range buildSchemasWithInput(t, newNumberColumn("x"), values) {
			if mean, stdDev := computeFeatureMoments(s.Features[0], values); s.Inputs[0].Unused || math.Abs(mean) > 1e-4 || math.Abs(stdDev-1) > 1e-4 {
				t.Errorf("%+v: mean %g, standard deviation %g", c, mean, stdDev)
			}
		}
	}
}

func TestRoundingErrorIsTreatedAsConstant(t *testing.T) {
	tenth, fifth := 0.1, 0.2
	for expected, values := range map[string][]float64{
		"0.3":  {0.3, tenth + fifth},
		"0":    {0, tenth + fifth - 0.3, -0x1p-53},
		"42.1": {42.1, math.Nextafter(42.1, 50)},
	} {
		s := buildSchemasWithInput(t, newNumberColumn("x"), generateValues(50, func(i int) float64 { return values[i%len(values)] }))[AsinhAugmented]
		if note := s.Notes[0]; !s.Inputs[0].Unused || len(s.Features) != 1 || note.Text != "it is always "+expected || note.Role != RoleUnused {
			t.Errorf("%v: %+v", values, note)
		}
	}
}

func TestOutlierDoesNotAffectScaling(t *testing.T) {
	for _, n := range []int{20, 400, 30000} {
		values := generateUniform(n, 3)
		values[5] = 999999
		s := buildSchemasWithInput(t, newNumberColumn("x"), values)[Clipped]
		f := s.Features[0]
		if _, stdDev := computeFeatureMoments(f, values[6:]); stdDev < 0.7 || f.ComputeValue(999999) > 6 || !strings.Contains(s.Notes[0].Text, "999999") {
			t.Errorf("%d rows: standard deviation %g, outlier at %g, note %q", n, stdDev, f.ComputeValue(999999), s.Notes[0].Text)
		}

		schemas, err := buildSchemas(Spec{Inputs: []Column{newNumberColumn("x")}, Targets: []Column{newNumberColumn("y")}, SetsTargetInlierRanges: true}, generateUniform(n, 1), values)
		if err != nil {
			t.Fatal(err)
		}
		if s := schemas[Linear]; s.Targets[0].Scale > 1 || s.Targets[0].InlierRange.ComputeDistance(values[5]) == 0 || s.Targets[0].InlierRange.ComputeDistance(values[0]) > 0 {
			t.Errorf("%d rows: target %+v", n, s.Targets[0])
		}
	}
}

func TestScalarRowAndColumnEncodingsAreEqual(t *testing.T) {
	values := generateValues(603, func(i int) float64 { return 100 + math.Exp(float64(i%40)/8) })
	values[5], values[300], values[601] = 999999, nan, -999999
	for _, s := range buildSchemasWithInput(t, newNumberColumn("x"), values) {
		x := make([]float64, len(s.Features))
		for k, f := range s.Features {
			outOfPlace, inPlace := make([]float64, len(values)), slices.Clone(values)
			f.ComputeValues(outOfPlace, values)
			f.ComputeValues(inPlace, inPlace)
			for i, v := range values {
				if s.EncodeRow(x, []float64{v, v}); outOfPlace[i] != f.ComputeValue(v) || inPlace[i] != outOfPlace[i] || x[k] != outOfPlace[i] {
					t.Fatalf("%+v of %v is %v, but also %v, %v and %v", f, v, f.ComputeValue(v), outOfPlace[i], inPlace[i], x[k])
				}
			}
		}
	}
}

func TestLongTailGetsAsinhFeatureAndNoOutliers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	values := generateValues(2000, func(int) float64 { return math.Exp(random.NormFloat64()) })
	s, err := buildSchemas(Spec{Inputs: []Column{newNumberColumn("x"), newNumberColumn("even")}, Targets: []Column{newNumberColumn("y")}}, values, generateUniform(2000, 1), values)
	if err != nil {
		t.Fatal(err)
	}
	if actual := formatTransformNames(s[AsinhAugmented]); actual != "identity asinh identity" || s[AsinhAugmented].Targets[0].InlierRange != nil {
		t.Errorf("features %s, target %+v", actual, s[AsinhAugmented].Targets[0])
	}
}

func formatTransformNames(s *Schema) string {
	var names []string
	for _, f := range s.Features {
		names = append(names, f.Transform.GetSpec().Name)
	}
	return strings.Join(names, " ")
}

func TestFeaturesAndNotesForEachColumnKind(t *testing.T) {
	const n = 120
	generateCycle := func(k int) []float64 { return generateValues(n, func(i int) float64 { return float64(i % k) }) }
	newTextColumn := func(levels ...string) Column { return Column{Name: "x", Kind: Category, Levels: levels} }
	var identifiers []string
	for i := range n {
		identifiers = append(identifiers, fmt.Sprint("id", i))
	}
	oneMissing := generateUniform(n, 3)
	oneMissing[3] = nan
	sixMissing := slices.Concat(slices.Repeat([]float64{nan}, 6), oneMissing[6:])
	for _, c := range []struct {
		column         Column
		values         []float64
		features, note string
	}{
		{newTextColumn("a", "b", "c", "unused"), generateCycle(3), "level level level", "3 categories"},
		{newTextColumn("a", "b"), generateCycle(2), "level", "2 categories"},
		{newTextColumn("RED", "Red", "blue", "red"), generateCycle(4), "level", "letter case"},
		{newTextColumn("AA", "Aa", "aa"), generateCycle(3), "level level level", "3 categories"},
		{newTextColumn("AABB", "AaBb", "aabb"), generateCycle(3), "level level level", "3 categories"},
		{newTextColumn("a"), generateCycle(1), "", `always "a"`},
		{newTextColumn(identifiers...), generateCycle(n), "", "identifier"},
		{Column{Name: "x", Kind: Category, Hashed: true}, generateUniform(n, 3), "", "identifier"},
		{Column{Name: "x", Kind: Boolean}, generateCycle(2), "identity", "true or false"},
		{newNumberColumn("x"), oneMissing, "identity", "missing values (0.833% of rows)"},
		{newNumberColumn("x"), sixMissing, "identity gap", "indicator"},
		{newNumberColumn("x"), slices.Repeat([]float64{nan}, n), "", "empty"},
		{Column{Name: "x", Kind: Time}, generateValues(n, func(i int) float64 { return 1.7e9 + 3600*float64(i) }), "identity sine sine", "time of day"},
		{Column{Name: "x", Kind: Time}, generateValues(n, func(i int) float64 { return 1.7e9 + float64(i) }), "identity", "as a trend"},
	} {
		s := buildSchemasWithInput(t, c.column, c.values)[AsinhAugmented]
		if actual := formatTransformNames(s); actual != strings.TrimSpace(c.features+" identity") || !strings.Contains(s.Notes[0].Text, c.note) {
			t.Errorf("expected %q and %q; got %q and %q", c.features, c.note, actual, s.Notes[0].Text)
		}
		if err := s.Validate(); err != nil {
			t.Error(err)
		}
	}
}

func TestRepeatedCategoriesAreNotIdentifiers(t *testing.T) {
	for _, c := range []struct{ rows, levels, others int }{
		{90, 3, 0},        // three distinct rows
		{4000, 500, 2000}, // so wide that the sample is small
	} {
		spec := Spec{Inputs: []Column{{Name: "x", Kind: Category}}, Targets: []Column{newNumberColumn("y")}}
		for level := range c.levels {
			spec.Inputs[0].Levels = append(spec.Inputs[0].Levels, fmt.Sprint("level", level))
		}
		x := generateValues(c.rows, func(i int) float64 { return float64(i % c.levels) })
		spec.Inputs = append(spec.Inputs, slices.Repeat([]Column{newNumberColumn("other")}, c.others)...)
		s, err := buildSchemas(spec, slices.Concat([][]float64{x}, slices.Repeat([][]float64{generateUniform(c.rows, 1)}, c.others), [][]float64{x})...)
		if err != nil || s[Linear].Notes[0].Role != RoleInput {
			t.Errorf("%+v: the categories are excluded: %v", c, err)
		}
	}
}

func TestClassLabelsAreSortedAndBound(t *testing.T) {
	for _, c := range []struct {
		target   Column
		values   []float64
		expected []string
	}{
		{newNumberColumn("y"), []float64{10, 2, 2, nan, -1.5}, []string{"-1.5", "2", "10"}},
		{Column{Name: "y", Kind: Boolean, Levels: []string{"No", "Yes"}}, []float64{1, 0, 1, 1, 0}, []string{"No", "Yes"}},
		{Column{Name: "y", Kind: Category, Levels: []string{"Cat", "cat", "dog", "eel"}}, []float64{2, 1, 1, 0, 2}, []string{"cat", "dog"}},
	} {
		s, err := buildSchemas(Spec{Inputs: []Column{newNumberColumn("x")}, Targets: []Column{c.target}, Classify: true}, generateUniform(5, 1), c.values)
		if err != nil || !slices.Equal(s[Linear].GetClasses(), c.expected) {
			t.Fatalf("expected %v: %v, %v", c.expected, s[Linear], err)
		}
		b, _ := s[Linear].BindTargets([]Column{c.target})
		if raw, _ := b.ConvertChunk([][]float64{c.values}, 5); raw[0][0] != float64(len(c.expected)-1) {
			t.Errorf("%v: raw classes %v", c.expected, raw)
		}
	}
}

func TestBuildSchemasRejectsUnusableTables(t *testing.T) {
	one := Spec{Inputs: []Column{newNumberColumn("x")}, Targets: []Column{newNumberColumn("y")}}
	classify, two := one, one
	classify.Classify, two.Targets = true, []Column{newNumberColumn("y"), newNumberColumn("z")}
	for _, c := range []struct {
		spec     Spec
		columns  [][]float64
		expected string
	}{
		{one, [][]float64{{}, {}}, "no row"},
		{one, [][]float64{{1, 2}, {1, nan}}, "at least 2 distinct rows"},
		{one, [][]float64{{1, 1}, {1, 2}}, `"x" is excluded because it is always 1`},
		{one, [][]float64{{-1e308, 1e308}, {1, 2}}, "too wide"},
		{two, [][]float64{{1, 2}, {1, 2}, {nan, nan}}, `"z" is empty`},
		{classify, [][]float64{{1, 2}, {3, 3}}, "at least two classes"},
		{classify, [][]float64{generateUniform(200, 1), generateUniform(200, 2)}, "too many for classes"},
		{classify, [][]float64{generateUniform(2000, 1), generateUniform(2000, 2)}, "more than 1000"},
	} {
		if _, err := buildSchemas(c.spec, c.columns...); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("expected %q, got %v", c.expected, err)
		}
	}
}

// The schemas are the same when weights replace repeated rows, rows are shuffled, and collectors index the levels differently.
func TestSchemasDependOnlyOnTheWeightedSetOfRows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		n, plain := rapid.IntRange(20, 150).Draw(t, "rows"), rapid.Bool().Draw(t, "plain")
		spec := func(levels ...string) Spec {
			return Spec{Inputs: []Column{newNumberColumn("x"), {Name: "c", Kind: Category, Levels: levels}}, Targets: []Column{newNumberColumn("y")}, Plain: plain}
		}
		columns := [][]float64{
			generateValues(n, func(int) float64 { return 1e6 + math.Exp(2*random.NormFloat64()) }),
			generateValues(n, func(int) float64 { return []float64{0, 1, 2, nan}[random.IntN(4)] }),
			generateUniform(n, random.Uint64()),
		}
		weights := generateValues(n, func(i int) float64 { return float64((i + 1) % 4) })
		weighted := NewCollector(spec("a", "b", "c"))
		weighted.AddChunk(columns, weights)
		expected, err := weighted.BuildStats().BuildSchemas()
		if err != nil {
			t.Fatal(err)
		}

		first, second := NewCollector(spec("a", "b", "c")), NewCollector(spec("c", "b", "a"))
		for _, i := range random.Perm(n) {
			for range int(weights[i]) {
				if x, c, y := columns[0][i], columns[1][i], columns[2][i]; random.IntN(2) == 0 {
					first.AddChunk([][]float64{{x}, {c}, {y}}, nil)
				} else {
					second.AddChunk([][]float64{{x}, {2 - c}, {y}}, nil)
				}
			}
		}
		var buffer bytes.Buffer
		var received Stats
		if err := errors.Join(gob.NewEncoder(&buffer).Encode(second.BuildStats()), gob.NewDecoder(&buffer).Decode(&received)); err != nil {
			t.Fatal(err)
		}
		received.Merge(first.BuildStats())
		if actual, err := received.BuildSchemas(); err != nil || !reflect.DeepEqual(actual, expected) {
			t.Fatalf("got %+v, %v\nexpected %+v", actual[Linear], err, expected[Linear])
		}
	})
}

func TestProbesKeepLinearRelationsAndDiscloseNoRow(t *testing.T) {
	a := generateUniform(100, 1)
	b := generateValues(100, func(i int) float64 { return 3*a[i] + 1 })
	s, err := buildSchemas(Spec{Inputs: []Column{newNumberColumn("a"), newNumberColumn("b")}, Targets: []Column{newNumberColumn("y")}, Plain: true}, a, b, a)
	if err != nil || len(s[Linear].Probes) != maxProbeCount {
		t.Fatal(s, err)
	}
	for _, p := range s[Linear].Probes {
		if math.Abs(p[1]-3*p[0]-1) > 1e-14 || slices.Contains(a, p[0]) {
			t.Errorf("probe %v", p)
		}
	}
}

func TestKeysOfDifferentRowsDiffer(t *testing.T) {
	computeKey := func(row ...float64) uint64 {
		var key [1]uint64
		ComputeRowKeys(key[:], slices.Collect(slices.Chunk(row, 1)))
		return key[0]
	}
	seen, row := map[uint64]bool{}, make([]float64, 17)
	var lowerHalfCount int
	for pattern := range 1 << len(row) {
		for j := range row {
			row[j] = float64(pattern >> j & 1)
		}
		key := computeKey(row...)
		seen[key] = true
		lowerHalfCount += int(1 - key>>63)
	}
	if len(seen) != 1<<len(row) || math.Abs(float64(lowerHalfCount)/float64(len(seen))-0.5) > 0.01 {
		t.Errorf("%d keys, %d in the lower half", len(seen), lowerHalfCount)
	}
	if computeKey(0, nan) != computeKey(math.Copysign(0, -1), -nan) {
		t.Error("the keys of +0 and -0, or of two NaNs, differ")
	}
}

func TestBindInputsMatchesColumnsByName(t *testing.T) {
	codes := Column{Name: "code", Kind: Category, Levels: []string{"1", "2", "x"}}
	schemas, err := buildSchemas(Spec{Inputs: []Column{newNumberColumn("t"), newNumberColumn("T"), codes, newNumberColumn("zero")}, Targets: []Column{newNumberColumn("y")}},
		generateUniform(6, 1), generateUniform(6, 2), []float64{0, 1, 2, 0, 1, 2}, make([]float64, 6), generateUniform(6, 3))
	if err != nil {
		t.Fatal(err)
	}
	s := schemas[Linear]
	bindChunk := func(columns []Column, chunk ...[]float64) string {
		b, err := s.BindInputs(columns)
		if err != nil {
			return err.Error()
		}
		raw, err := b.ConvertChunk(chunk, 2)
		return fmt.Sprint(raw, err)
	}
	recoded := Column{Name: "code", Kind: Category, Levels: []string{" X", "new"}}
	for actual, expected := range map[string]string{
		bindChunk([]Column{recoded, newNumberColumn("T"), newNumberColumn("extra"), newNumberColumn("t")}, []float64{0, 1}, []float64{3, 4}, nil, []float64{5, 6}): "[[5 6] [3 4] [2 -1] [NaN NaN]]",
		bindChunk([]Column{newNumberColumn("t"), newNumberColumn("T"), newNumberColumn("code")}, []float64{1, 2}, []float64{3, 4}, []float64{2, nan}):              "[1 NaN]",
		bindChunk([]Column{newNumberColumn("t"), codes}): `"T" is missing`,
		bindChunk([]Column{newNumberColumn("t"), {Name: "T", Kind: Time}, codes}, []float64{1, 2}, []float64{nan, 4}, []float64{0, 0}): "expects a number here",
	} {
		if !strings.Contains(actual, expected) {
			t.Errorf("got %s, expected %s", actual, expected)
		}
	}
}

func BenchmarkCollect(b *testing.B) {
	for _, rows := range []int{1000, 100000} {
		for _, plain := range []bool{true, false} {
			spec := Spec{Targets: []Column{newNumberColumn("y")}, Plain: plain}
			columns := [][]float64{generateUniform(rows, 0)}
			for j := range 9 {
				spec.Inputs, columns = append(spec.Inputs, newNumberColumn(fmt.Sprint(j))), append(columns, generateUniform(rows, uint64(j+1)))
			}
			b.Run(fmt.Sprintf("rows=%d/plain=%v", rows, plain), func(b *testing.B) {
				for b.Loop() {
					if _, err := buildSchemas(spec, columns...); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}

func TestMostlyZeroColumnKeepsItsOtherValues(t *testing.T) {
	for code, expectedHigh := range map[float64]float64{1: 2000, 0: 5} { // with 0, most other values are a code for a missing value
		values := generateValues(2000, func(i int) float64 {
			switch {
			case i < 3:
				return float64(5 + 5*i)
			case i%25 == 0:
				return code*float64(1000+i/2) + (1-code)*999999
			}
			return 0
		})
		if high := buildSchemasWithInput(t, newNumberColumn("x"), values)[Clipped].Inputs[0].InlierRange.High; math.Abs(high/expectedHigh-1) > 0.01 {
			t.Errorf("the inlier range ends at %g, expected %g", high, expectedHigh)
		}
	}
}

func TestRampsSumToTheirInput(t *testing.T) {
	values := generateValues(1000, func(i int) float64 { return float64(i%2) * math.Exp(float64(i)/300) })
	schemas := buildSchemasWithInput(t, newNumberColumn("x"), values)
	s := schemas[Piecewise]
	if indices, isContained := schemas.FindFeatures(AsinhAugmented, Piecewise); !isContained || indices[len(indices)-1]+1 != s.CountFeaturesBeforeRamps() {
		t.Fatalf("the asinh-augmented features have the indices %v, expected those before the ramps", indices)
	}
	mean := s.Features[0].Shift
	for _, v := range append(values[:990], nan) {
		sum := mean
		for _, f := range s.Features {
			if f.IsRamp() && f.Input == 0 {
				sum += f.ComputeValue(v) / f.Rate
			}
		}
		if expected := map[bool]float64{false: v, true: mean}[math.IsNaN(v)]; math.Abs(sum-expected) > 1e-9 {
			t.Fatalf("the ramps of %g sum to %g, expected %g", v, sum, expected)
		}
	}
}
