package molf_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/molf-nn/molf"
)

// leakageOptions select a fast fit that detects leakage.
var leakageOptions = molf.Options{Hidden: []int{}}

func hasNote(notes []string, substring string) bool {
	return slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, substring) })
}

func formatDay(day int) string {
	return time.Date(2020, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func TestRowIndexIsExcludedAndIntegerInputIsKept(t *testing.T) {
	const rowCount = 200
	for seed := range uint64(5) {
		random, sorted := rand.New(rand.NewPCG(seed, 1)), make([]float64, rowCount)
		for i := range sorted {
			sorted[i] = random.NormFloat64()
		}
		slices.Sort(sorted)
		for _, test := range []struct {
			description, column string
			isExcluded          bool
			getRow              func(i int, noise float64) (value, y any)
		}{
			{"row number", "n", true, func(i int, _ float64) (any, any) { return i + 1, sorted[i] }},
			{"descending target", "n", true, func(i int, _ float64) (any, any) { return i, -sorted[i] }},
			{"sorted classes", "n", true, func(i int, _ float64) (any, any) { return i, []string{"oak", "ash", "elm"}[i/70] }},
			{"shuffled identifiers", "SampleID", true, func(i int, e float64) (any, any) { return 1000 + 3*(i*7%rowCount), e }},
			{"repeated identifiers", "site_id", false, func(i int, e float64) (any, any) { return i % 40, e }},
			{"fractional index", "index", false, func(i int, e float64) (any, any) { return 1 + float64(i)/999, e }},
			{"noisy dose response", "dose", false, func(i int, e float64) (any, any) { return i, math.Sqrt(float64(i)) + e }},
			{"exact dose response", "dose", false, func(i int, _ float64) (any, any) { return i, math.Sqrt(float64(i)) }},
			{"monotone noisy response", "acid", false, func(i int, e float64) (any, any) { return i, float64(i) + e/10 }},
			{"counter from 1800", "n", false, func(i int, _ float64) (any, any) { return 1800 + i, sorted[i] }},
			{"cumulative total", "day", false, func(i int, _ float64) (any, any) { return i, sorted[i] }},
		} {
			rows := generateFixture(test.column+",x,y", rowCount, seed, func(i int, r *rand.Rand) []any {
				value, y := test.getRow(i, r.NormFloat64())
				return []any{value, sorted[i] + r.NormFloat64(), y}
			})
			model, _ := mustFit(t, rows.readDataset(t), leakageOptions)
			if isExcluded := !slices.Contains(model.Inputs(), test.column); isExcluded != test.isExcluded {
				t.Errorf("seed %d, %s: excluded is %v, expected %v", seed, test.description, isExcluded, test.isExcluded)
			}
		}
	}
}

// No input predicts the later steps of a walk, so a forecast seldom beats their mean.
func TestRandomWalkHasNoHeldOutSkill(t *testing.T) {
	var scores []float64
	for seed := range uint64(7) {
		position := 0.0
		_, summary := mustFit(t, generateFixture("date,y", 400, seed, func(i int, r *rand.Rand) []any {
			position += r.NormFloat64()
			return []any{formatDay(i), position}
		}).readDataset(t), molf.Options{Effort: 0.05})
		scores = append(scores, summary.Targets[0].HeldOut.R2)
	}
	if slices.Sort(scores); scores[len(scores)/2] > 0 {
		t.Errorf("the held-out R² are %.2f, expected a negative median", scores)
	}
}

func TestRandomWalkIsValidatedOnLatestRows(t *testing.T) {
	for seed := range uint64(3) {
		for name, formatTime := range map[string]func(int) string{"date": formatDay, "seconds": func(i int) string { return fmt.Sprint(60 * i) }} {
			values := []float64{0}
			rows := generateFixture(name+",y", 600, seed, func(i int, r *rand.Rand) []any {
				values = append(values, values[i]+r.NormFloat64())
				return []any{formatTime(i), values[i+1]}
			})
			newestFirst := slices.Clone(rows)
			slices.Reverse(newestFirst[1:])
			fixtures := []csvFixture{rows, newestFirst}
			if name == "date" {
				fixtures = append(fixtures, rows.shuffleRows())
			}
			for _, fixture := range fixtures {
				_, summary := mustFit(t, fixture.readDataset(t), smallOptions)
				sample := summary.Targets[0].Sample
				latest := values[len(values)-len(sample):]
				if len(sample) > 300 || slices.ContainsFunc(sample, func(p molf.Point) bool { return !slices.Contains(latest, p.Actual) }) {
					t.Errorf("seed %d, %s: the %d validation rows are not the latest", seed, name, len(sample))
				}
				sizes := listFoldSizes(mustCrossValidate(t, fixture.readDataset(t), 2, leakageOptions))
				if expected := [][2]int{{200, 200}, {400, 200}}; !slices.Equal(sizes, expected) {
					t.Errorf("seed %d, %s: the fold sizes are %v, expected %v", seed, name, sizes, expected)
				}
			}
		}
	}
}

func TestFunctionOfTimeIsValidatedOnShuffledRows(t *testing.T) {
	for name, function := range map[string]func(day float64) float64{
		"trend":  func(day float64) float64 { return day / 100 },
		"yearly": func(day float64) float64 { return math.Sin(day / 58) },
		"short":  func(day float64) float64 { return math.Sin(day / 4) },
		"step":   func(day float64) float64 { return math.Copysign(1, day-300) },
	} {
		for _, noise := range []float64{0, 0.003, 0.01, 0.03, 0.1, 0.3} {
			rows := generateFixture("date,y", 500, 1, func(i int, r *rand.Rand) []any {
				return []any{formatDay(i), function(float64(i)) + noise*r.NormFloat64()}
			})
			result := mustCrossValidate(t, rows.readDataset(t), 2, leakageOptions)
			if testedCount := result.Targets[0].HeldOut.Rows; testedCount != 500 || hasNote(result.Notes, "--ordered") != (name != "trend") {
				t.Errorf("%s, noise %v: %d rows are tested, expected all; the notes are %q", name, noise, testedCount, result.Notes)
			}
		}
	}
}

// generateSpecimens returns 6 readings of each of 60 specimens, whose target is noise.
func generateSpecimens(seed uint64, jitter float64, isClass bool) csvFixture {
	return generateFixture("a,b,y", 360, seed, func(i int, reading *rand.Rand) []any {
		specimen := rand.New(rand.NewPCG(seed+9, uint64(i%60)*0x9e3779b97f4a7c15))
		a, b := specimen.Float64()+jitter*reading.NormFloat64(), 500*(specimen.Float64()+jitter*reading.NormFloat64())
		if isClass {
			return []any{a, b, specimen.IntN(2) == 0}
		}
		return []any{a, b, specimen.NormFloat64() + 0.05*reading.NormFloat64()}
	})
}

func TestNearDuplicatesDoNotLeak(t *testing.T) {
	options := molf.Options{Hidden: []int{20}, Iterations: 30}
	for seed, rows := range []csvFixture{generateSpecimens(0, 0, false), generateSpecimens(1, 1e-7, true), generateSpecimens(2, 2e-3, false)} {
		model, summary := mustFit(t, rows.readDataset(t), options)
		if r2 := summary.Targets[0].HeldOut.R2; r2 > 0.3 || !hasNote(summary.Notes, "near-duplicates") {
			t.Errorf("fixture %d: the held-out R² of noise is %v; the notes are %q", seed, r2, summary.Notes)
		}
		if result := mustCrossValidate(t, rows.readDataset(t), 3, options); result.Targets[0].HeldOut.R2 > 0.2 || !hasNote(result.Notes, "near-duplicates") {
			t.Errorf("fixture %d: the cross-validated R² of noise is %v; the notes are %q", seed, result.Targets[0].HeldOut.R2, result.Notes)
		}
		if shuffled, _ := mustFit(t, rows.shuffleRows().readDataset(t), options); serializeModel(t, shuffled) != serializeModel(t, model) {
			t.Errorf("fixture %d: shuffled rows give a different model", seed)
		}
	}
}

func TestDenseRowsAndGridsAreNotNearDuplicates(t *testing.T) {
	for name, getInputs := range map[string]func(i int, r *rand.Rand) (a, b float64){
		"one dimension":    func(_ int, r *rand.Rand) (a, b float64) { return sampleUniform(r), 0 },
		"two dimensions":   func(_ int, r *rand.Rand) (a, b float64) { return sampleUniform(r), sampleUniform(r) },
		"skewed":           func(_ int, r *rand.Rand) (a, b float64) { return math.Exp(5 * r.NormFloat64()), 0 },
		"fine grid":        func(i int, _ *rand.Rand) (a, b float64) { return float64(i) / 500, 0 },
		"replicated doses": func(i int, _ *rand.Rand) (a, b float64) { return float64(i%40) / 10, 0 },
		"replicated grid":  func(i int, _ *rand.Rand) (a, b float64) { return float64(i % 7), float64(i / 7 % 7) },
		"few design points": func(i int, r *rand.Rand) (a, b float64) {
			return float64(i%3) + 1e-4*r.NormFloat64(), float64(i/3%3) + 1e-4*r.NormFloat64()
		},
	} {
		for seed := range uint64(3) {
			rows := generateFixture("a,b,y", 1000, seed, func(i int, r *rand.Rand) []any {
				a, b := getInputs(i, r)
				return []any{a, b, computeWave(a, b, a) + 0.01*r.NormFloat64()}
			})
			if _, summary := mustFit(t, rows.readDataset(t), leakageOptions); hasNote(summary.Notes, "near-duplicates") {
				t.Errorf("%s, seed %d: the notes are %q", name, seed, summary.Notes)
			}
		}
	}
}

func TestSeparatedClassesAreNotNearDuplicates(t *testing.T) {
	rows := generateFixture("a,b,y", 500, 1, func(i int, r *rand.Rand) []any {
		return []any{float64(i%5) + 0.01*r.NormFloat64(), float64(i/5%5) + 0.01*r.NormFloat64(), fmt.Sprint("class ", i%25)}
	})
	if _, summary := mustFit(t, rows.readDataset(t), smallOptions); summary.Targets[0].HeldOut.Classes.ErrorRate > 0.1 {
		t.Errorf("the held-out error rate is %v; the notes are %q", summary.Targets[0].HeldOut.Classes.ErrorRate, summary.Notes)
	}
}

func TestRanksDetectTheSameLeakage(t *testing.T) {
	var position float64
	walk := generateFixture("id,date,y", 900, 1, func(i int, r *rand.Rand) []any {
		position += r.NormFloat64()
		return []any{i, formatDay(i), position}
	})
	options := molf.Options{Method: "lm", Hidden: []int{3}, Iterations: 3}
	for _, rows := range []csvFixture{walk, generateSpecimens(1, 1e-3, false)} {
		model, expected := mustFit(t, rows.readDataset(t), options)
		models, summary, errs := fitSharded(t, rows, buildDatasetWithTargetY, options)
		if errs[0] != nil {
			t.Fatal(errs[0])
		}
		if len(expected.Notes) != 1 || !slices.Equal(summary.Notes, expected.Notes) || !slices.Equal(models[0].Inputs(), model.Inputs()) {
			t.Errorf("the ranks have inputs %q and notes %q, expected %q and %q", models[0].Inputs(), summary.Notes, model.Inputs(), expected.Notes)
		}
	}
}

func TestOverlappingNearDuplicatesAreGrouped(t *testing.T) {
	for _, c := range []struct {
		inputCount, readingCount int
		jitter                   float64
	}{{2, 8, 0.01}, {5, 8, 0.02}, {5, 3, 0.02}, {2, 1, 0}} {
		for seed := range uint64(5) {
			header := strings.Join(strings.Split("abcde"[:c.inputCount]+"y", ""), ",")
			rows := generateFixture(header, 480, seed, func(i int, r *rand.Rand) (cells []any) {
				specimen := rand.New(rand.NewPCG(seed+100, uint64(i/c.readingCount)*0x9e3779b97f4a7c15))
				for range c.inputCount {
					cells = append(cells, specimen.Float64()+c.jitter*r.NormFloat64())
				}
				if c.readingCount == 1 { // a fast oscillation is also similar only between neighbors
					return append(cells, math.Sin(25*cells[0].(float64)))
				}
				return append(cells, specimen.NormFloat64()+0.01*r.NormFloat64())
			})
			if _, summary := mustFit(t, rows.readDataset(t), leakageOptions); hasNote(summary.Notes, "near-duplicates") != (c.readingCount > 1) {
				t.Errorf("%+v, seed %d: the notes are %q, expected near-duplicates only with several readings", c, seed, summary.Notes)
			}
		}
	}
}

func TestShortRandomWalkIsDistinguishedFromNoisySeason(t *testing.T) {
	for seed := range uint64(40) {
		for _, isWalk := range []bool{true, false} {
			value := 0.0
			rows := generateFixture("date,y", 200, seed, func(i int, r *rand.Rand) []any {
				if value += r.NormFloat64(); !isWalk {
					value = math.Sin(float64(i)/10) + 0.1*r.NormFloat64()
				}
				return []any{formatDay(i), value}
			})
			if _, summary := mustFit(t, rows.readDataset(t), leakageOptions); hasNote(summary.Notes, "random walk") != isWalk {
				t.Errorf("seed %d: the notes are %q, expected a random walk = %v", seed, summary.Notes, isWalk)
			}
		}
	}
}
