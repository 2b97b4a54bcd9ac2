package molf_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/molf-nn/molf"
)

const embeddingChoice = "learned embeddings of the inputs"

// generateTariffFixture has a target of many steps in one input, times the effect of one of 30 categories.
func generateTariffFixture(rowCount int, seed uint64, noise float64) csvFixture {
	return generateFixture("band,unrelated,region,y", rowCount, seed, func(_ int, r *rand.Rand) []any {
		band, region := r.IntN(30), r.IntN(30)
		y := float64(band*band%7)*(1+float64(region%3)/2) + noise*r.NormFloat64()
		return []any{band, sampleUniform(r), fmt.Sprint("r", region), y}
	})
}

func computeTariffRMSE(t *testing.T, m *molf.Model) float64 {
	t.Helper()
	rows, sum := generateTariffFixture(500, 2, 0), 0.0
	for i, predicted := range predictValues(t, m, rows.readTable(t))[0] {
		expected, _ := strconv.ParseFloat(strings.Split(rows[1+i], ",")[3], 64)
		sum += (predicted - expected) * (predicted - expected)
	}
	return math.Sqrt(sum / 500)
}

func TestEmbeddingsLearnStepsAndResumeOnOtherThreads(t *testing.T) {
	t.Parallel()
	d, totalSteps := generateTariffFixture(3200, 1, 0.5).readDataset(t), 0
	expected, summary := mustFit(t, d, molf.Options{Effort: 0.1, Threads: 1, Progress: func(molf.Progress) { totalSteps++ }})
	if rmse := computeTariffRMSE(t, expected); rmse > 0.15 || !slices.Contains(summary.Choices, embeddingChoice) {
		t.Errorf("the choices %q give an RMSE of %g, expected embeddings and at most 0.15 under noise of 0.5", summary.Choices, rmse)
	}
	o, stepCount := molf.Options{Effort: 0.1, Threads: 2, Checkpoint: filepath.Join(t.TempDir(), "state"), Resume: true}, 0
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Progress = func(molf.Progress) {
		if stepCount++; stepCount == totalSteps-20 {
			cancel()
		}
	}
	if interrupted, _, _ := molf.Fit(ctx, d, o); interrupted == nil || computeTariffRMSE(t, interrupted) > 0.2 {
		t.Error("the interrupted fit gave no accurate model")
	}
	if actual, _ := mustFit(t, d, o); serializeModel(t, actual) != serializeModel(t, expected) || stepCount != totalSteps {
		t.Errorf("the resumed model differs, or it took %d steps in all, expected %d", stepCount, totalSteps)
	}
}

func TestSmallTableBlendsFamiliesAcrossEncodings(t *testing.T) {
	t.Parallel()
	rows := generateFixture("a,b,c,band,y", 1300, 1, func(_ int, r *rand.Rand) []any {
		a, b, c, band := sampleUniform(r), sampleUniform(r), sampleUniform(r), r.IntN(20)
		return []any{a, b, c, band, computeWave(a, b, c) + 0.025*float64(band*band%7) + 0.2*r.NormFloat64()}
	})
	m, summary := mustFit(t, rows.readDataset(t), molf.Options{Effort: 0.3})
	activations := map[string]bool{}
	for _, n := range m.Networks() {
		activations[n.Activation] = true
	}
	var sum float64
	for i, predicted := range predictValues(t, m, rows.readTable(t))[0] {
		var a, b, c, y float64
		var band int
		if _, err := fmt.Sscanf(rows[1+i], "%g,%g,%g,%d,%g", &a, &b, &c, &band, &y); err != nil {
			t.Fatal(err)
		}
		residual := predicted - computeWave(a, b, c) - 0.025*float64(band*band%7)
		sum += residual * residual
	}
	if rmse := math.Sqrt(sum / 1300); rmse > 0.07 || !activations["tanh"] || !slices.Contains(summary.Choices, embeddingChoice) {
		t.Errorf("the choices %q give an RMSE of %g, expected tanh networks, embeddings and at most 0.07 under noise of 0.2", summary.Choices, rmse)
	}
}

func TestMaxWeightsDistilsAndReportsItsCost(t *testing.T) {
	t.Parallel()
	const maxWeights = 1000
	hasStudent := false
	m, summary := mustFit(t, generateTariffFixture(3200, 1, 0.5).readDataset(t), molf.Options{Effort: 0.1, MaxWeights: maxWeights, Progress: func(p molf.Progress) {
		hasStudent = hasStudent || strings.HasPrefix(p.Stage, "a student of")
	}})
	weightCount := 0
	for _, n := range m.Networks() {
		weightCount += n.Weights
	}
	if rmse := computeTariffRMSE(t, m); rmse > 0.3 || weightCount > maxWeights || !hasStudent {
		t.Errorf("%d weights give an RMSE of %g, expected at most 0.3, after training a student (%v)", weightCount, rmse, hasStudent)
	}
	if last := summary.Choices[len(summary.Choices)-1]; !strings.HasPrefix(last, "max-weights changed the validation error by ") {
		t.Errorf("the last choice is %q, expected the cost of the limit", last)
	}
}

func TestProbabilityOfRareClassIsCalibrated(t *testing.T) {
	t.Parallel()
	computeProbability := func(band int) float64 { return 0.004 + 0.2*float64(min(band*band%7, 1)^1) }
	rows := generateFixture("band,unrelated,y", 6000, 1, func(i int, r *rand.Rand) []any {
		return []any{i % 30, sampleUniform(r), map[bool]string{false: "common", true: "rare"}[r.Float64() < computeProbability(i%30)]}
	})
	m, _ := mustFit(t, rows.readDataset(t), molf.Options{Effort: 0.2})
	actual, expected := map[bool]float64{}, map[bool]float64{} // sums over the bands of high and of low probability
	for i, p := range predictValues(t, m, rows.readTable(t))[slices.Index(m.Classes(), "rare")] {
		truth := computeProbability(i % 30)
		actual[truth > 0.05] += p
		expected[truth > 0.05] += truth
	}
	for isHigh := range expected { // a count has a standard deviation of its square root
		if math.Abs(actual[isHigh]-expected[isHigh]) > 3*math.Sqrt(expected[isHigh]) {
			t.Errorf("the probabilities sum to %.1f, expected %.1f", actual[isHigh], expected[isHigh])
		}
	}
}

func TestShardedFitTrainsEmbeddingsAndStudents(t *testing.T) {
	t.Parallel()
	models, summary, errs := fitSharded(t, generateTariffFixture(3200, 1, 0.5), buildDatasetWithTargetY, molf.Options{Effort: 0.03, MaxWeights: 1000})
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	if rmse := computeTariffRMSE(t, models[1]); rmse > 0.5 || serializeModel(t, models[0]) != serializeModel(t, models[rankCount-1]) {
		t.Errorf("the ranks disagree, or the choices %q give an RMSE of %g, expected at most 0.5", summary.Choices, rmse)
	}
}

func TestWarmStartKeepsTheStepsOfEmbeddings(t *testing.T) {
	t.Parallel()
	initial, _ := mustFit(t, generateTariffFixture(3200, 1, 0.5).readDataset(t), molf.Options{Effort: 0.05})
	continued, _ := mustFit(t, generateTariffFixture(300, 3, 0.5).readDataset(t), molf.Options{Effort: 0.05, Init: initial})
	if before, after := computeTariffRMSE(t, initial), computeTariffRMSE(t, continued); after > before+0.15 {
		t.Errorf("the RMSE rose from %g to %g, under noise of 0.5", before, after)
	}
}
