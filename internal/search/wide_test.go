package search

import (
	"context"
	"math"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/train/traintest"
)

func TestFewRelevantInputsAmongManyAreFound(t *testing.T) {
	for name, computeTarget := range map[string]func(x []float64, noise float64) float64{
		"a line and an even function": func(x []float64, _ float64) float64 { return x[700] + math.Cos(2*x[9]) },
		"a product":                   func(x []float64, _ float64) float64 { return x[3] * x[1000] },
	} {
		result := fitData(t, traintest.NewData(1100, 500, 1, computeTarget), train.Config{Effort: 0.1})
		if rmse := traintest.NewData(1100, 100, 2, computeTarget).ComputeRMSE(result.Ensemble); rmse > 0.25 {
			t.Errorf("%s: the RMSE on new rows is %.3g, expected at most 0.25 for a standard deviation of about 1", name, rmse)
		}
	}
}

func TestScreeningDoesNotFindASignalInNoise(t *testing.T) {
	data := traintest.NewData(1100, 100, 3, func(_ []float64, noise float64) float64 { return noise })
	if result := fitData(t, data, train.Config{Effort: 0.1}); !isConstant(result) {
		t.Errorf("got %d networks, the first of %v, expected a constant", len(result.Nets), result.Nets[0].Shape)
	}
}

// The Gram matrix of 4,000 inputs alone would take 128 MB.
func TestShortWideTableIsInterpolatedInLittleMemory(t *testing.T) {
	data := traintest.NewData(4000, 20, 4, func(_ []float64, noise float64) float64 { return noise })
	result, err := Fit(t.Context(), newProblem(data), train.Config{Plain: true, Hidden: []int{}, Memory: 32 << 20})
	if err != nil || data.ComputeRMSE(result.Ensemble) > 1e-6 {
		t.Fatalf("got the error %v, or no exact fit", err)
	}
}

func TestOversizedEnsembleIsRefused(t *testing.T) {
	data := traintest.NewData(1, 200, 5, func(x []float64, _ float64) float64 { return x[0] })
	_, err := Fit(t.Context(), newProblem(data), train.Config{Hidden: []int{60000}, Memory: 1 << 30})
	if err == nil || !strings.Contains(err.Error(), "10 networks of shape 1-60000-1 need") {
		t.Errorf("got %v, expected a refusal", err)
	}
}

func TestNoisyTargetDoesNotDegradeAnExactOne(t *testing.T) {
	newData := func(rowCount int, seed uint64) traintest.Data {
		data := traintest.NewData(2, rowCount, seed, func(_ []float64, noise float64) float64 { return noise })
		data.Net = network.New(network.Shape{Inputs: 2, Outputs: 2})
		for row, x := range data.X {
			data.T[row] = []float64{traintest.ComputeSaddle(x, 0), 0.5*x[0] + data.T[row][0]}
		}
		return data
	}
	result, test := fitData(t, newData(300, 6), train.Config{}), newData(200, 7)
	var squaredError float64
	for _, x := range test.X {
		residual := 0.5 * x[0]
		for k, net := range result.Nets {
			residual -= result.GetWeight(k, 1) * evaluatortest.PredictRow(net, x)[1]
		}
		squaredError += residual * residual / float64(len(test.X))
	}
	if exact, noisy := test.ComputeRMSE(result.Ensemble), math.Sqrt(squaredError); exact > 0.003 || noisy > 0.25 || result.ValidateWeights() != nil {
		t.Errorf("the RMSEs against the truth are %.3g and %.3g, expected at most 0.003 and 0.25", exact, noisy)
	}
}

func TestInterruptionNeverAveragesInUntrainedNetworks(t *testing.T) {
	data, total := traintest.NewData(2, 2000, 8, traintest.ComputeSaddle), 0
	config := train.Config{Hidden: []int{8}, Method: "lm", Iterations: 20, Memory: 1 << 30, Progress: func(train.Progress) { total++ }}
	complete, err := Fit(t.Context(), newProblem(data), config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	remaining := total / 2
	config.Progress = func(train.Progress) {
		if remaining--; remaining == 0 {
			cancel()
		}
	}
	interrupted, err := Fit(ctx, newProblem(data), config)
	if err != nil {
		t.Fatal(err)
	}
	if actual, expected := data.ComputeRMSE(interrupted.Ensemble), data.ComputeRMSE(complete.Ensemble); actual > 2*expected || interrupted.Stop != train.StopInterrupted {
		t.Errorf("the RMSE after %q is %.3g, and that of the complete fit %.3g", interrupted.Stop, actual, expected)
	}
}
