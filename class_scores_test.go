package molf_test

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/molf-nn/molf"
)

// generateGradeFixture has weights, and few enough values of x to make ties.
func generateGradeFixture(seed uint64) csvFixture {
	return generateFixture("x,w,y", 400, seed, func(_ int, r *rand.Rand) []any {
		x := float64(r.IntN(40)) / 10
		return []any{x, 0.5 + float64(r.IntN(3)), []string{"low", "low", "mid", "top"}[min(max(int(x+r.NormFloat64()), 0), 3)]}
	})
}

func TestClassScoresMatchBruteForce(t *testing.T) {
	training, d := generateGradeFixture(1).readDataset(t), generateGradeFixture(2).readDataset(t)
	training.Weight, d.Weight = "w", "w"
	m, _ := mustFit(t, training, linearOptions)
	weights, _ := d.Table.Values(1)
	classes, _ := d.Table.Values(2)
	for _, thresholds := range []map[string]float64{nil, {"top": 0.2}, {"low": 0.9}} {
		p, err := m.PredictTable(d.Table, molf.PredictOptions{Thresholds: thresholds})
		if err != nil {
			t.Fatal(err)
		}
		evaluation, err := molf.Evaluate(t.Context(), m, d, molf.Options{Thresholds: thresholds})
		if err != nil {
			t.Fatal(err)
		}
		got, meanAUC := evaluation.Targets[0].Classes, 0.0
		for c, label := range m.Classes() {
			var actual, predicted, correct, total, orderedPairs float64
			for i, weight := range weights {
				isActual, isPredicted := classes[i] == float64(c), p.Labels[i] == label
				if threshold, ok := thresholds[label]; ok && isPredicted != (p.Values[c][i] >= threshold) {
					t.Fatalf("with %v, a probability of %v gives the label %s", thresholds, p.Values[c][i], p.Labels[i])
				}
				if total += weight; isPredicted {
					predicted += weight
				}
				if !isActual {
					continue
				}
				if actual += weight; isPredicted {
					correct += weight
				}
				for j, other := range weights {
					if classes[j] != float64(c) {
						orderedPairs += weight * other * float64(1+cmp.Compare(p.Values[c][i], p.Values[c][j])) / 2
					}
				}
			}
			class := got.PerClass[c]
			assertClose(t, "the recall of "+label, *class.Recall, correct/actual, 1e-12)
			if predicted > 0 || class.Precision != nil {
				assertClose(t, "the precision of "+label, *class.Precision, correct/predicted, 1e-12)
			}
			assertClose(t, "the AUC of "+label, *class.AUC, orderedPairs/actual/(total-actual), 1e-12)
			if meanAUC += *class.AUC / 3; label == "low" {
				assertClose(t, "the majority error rate", got.MajorityErrorRate, 1-actual/total, 1e-12)
			}
			if threshold, ok := thresholds[label]; ok {
				point := class.Curve[slices.IndexFunc(class.Curve, func(p molf.OperatingPoint) bool { return p.Threshold < threshold })-1]
				assertClose(t, "the curve's recall at the threshold", point.Recall, *class.Recall, 1e-12)
			}
		}
		assertClose(t, "the mean AUC", *got.AUC, meanAUC, 1e-12)
	}
}

func TestClassScoresOfFitAndCrossValidation(t *testing.T) {
	fixture := generateGradeFixture(1)
	m, summary := mustFit(t, fixture.readDataset(t), smallOptions)
	validation, err := molf.CrossValidate(t.Context(), fixture.readDataset(t), 3, smallOptions)
	if err != nil {
		t.Fatal(err)
	}
	for _, heldOut := range []*molf.Score{summary.Targets[0].HeldOut, validation.Targets[0].HeldOut} {
		assertNear(t, "the held-out AUC", *heldOut.Classes.AUC, *summary.Targets[0].Train.Classes.AUC, 0.04)
	}
	evaluation, err := molf.Evaluate(t.Context(), m, csvFixture{"x,w,y", "0,1,low", "0.1,1,low"}.readDataset(t), molf.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if s := evaluation.Targets[0].Classes; s.AUC != nil || s.PerClass[2].Precision != nil || s.PerClass[2].Recall != nil || s.MajorityErrorRate != 0 {
		t.Errorf("the scores of rows of one class are %+v, expected no AUC, and no precision or recall of the others", s)
	}
}

func TestInvalidThresholdsAreUsageErrors(t *testing.T) {
	d := generateGradeFixture(1).readDataset(t)
	classifier, _ := mustFit(t, d, linearOptions)
	for expected, thresholds := range map[string]map[string]float64{
		`"low", "mid", "top", got "high"`: {"high": 0.5}, "at most 1, got 20": {"top": 20}, "got NaN": {"top": math.NaN()}, "two thresholds": {"top": 0.1, "TOP": 0.2},
	} {
		_, err := classifier.NewPredictor(molf.PredictOptions{Thresholds: thresholds})
		if assertErrorContains(t, err, expected); !errors.Is(err, molf.ErrUsage) {
			t.Errorf("the error %v is not a usage error", err)
		}
	}
	options := molf.Options{Thresholds: map[string]float64{"top": 0.5}}
	_, _, err := molf.Fit(t.Context(), d, options)
	assertErrorContains(t, err, "only to Evaluate")
	d = generateWaveFixture(30, 0).readDataset(t)
	regressor, _ := mustFit(t, d, linearOptions)
	_, err = molf.Evaluate(t.Context(), regressor, d, options)
	assertErrorContains(t, err, "only to a classifier")
}
