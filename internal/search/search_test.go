package search

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"testing"

	"github.com/molf-nn/molf/internal/encode"
	"github.com/molf-nn/molf/internal/evaluator/evaluatortest"
	"github.com/molf-nn/molf/internal/network"
	"github.com/molf-nn/molf/internal/split"
	"github.com/molf-nn/molf/internal/train"
	"github.com/molf-nn/molf/internal/train/traintest"
)

func newProblem(data traintest.Data) train.Problem {
	return train.Problem{Data: data, PartitionRowCounts: data.CountPartitionRows()}
}

func fitData(t *testing.T, data traintest.Data, config train.Config) *train.Result {
	t.Helper()
	config.Memory, config.Threads = 1<<30, 2
	result, err := Fit(t.Context(), newProblem(data), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func isConstant(result *train.Result) bool {
	net := result.Nets[0]
	return len(result.Nets) == 1 && net.GetDepth() == 0 && !slices.ContainsFunc(net.Weights[1:], func(w float64) bool { return w != 0 })
}

func TestPureNoiseGivesTheMean(t *testing.T) {
	for seed, rowCount := range []int{40, 200, 200, 1000, 4000, 3500, 3500} {
		data := traintest.NewData(3, rowCount, uint64(seed+1), func(_ []float64, noise float64) float64 { return noise })
		var mean float64
		for _, target := range data.T {
			mean += target[0] / float64(rowCount)
		}
		if result := fitData(t, data, train.Config{}); !isConstant(result) || math.Abs(result.Nets[0].Weights[0]-mean) > 1e-6 {
			t.Errorf("%d rows: got %d networks, the first of %v, expected the constant %v", rowCount, len(result.Nets), result.Nets[0].Shape, mean)
		}
	}
}

func TestSlopeOfSixStandardErrorsIsFound(t *testing.T) {
	for seed, rowCount := range []int{500, 2000, 3000, 3000, 5000, 12000} {
		// The noise is orthogonalised against x, so that the least-squares slope is exactly 6 standard errors.
		data := traintest.NewData(2, rowCount, uint64(seed+1), func(_ []float64, noise float64) float64 { return noise })
		var product, squaredNorm float64
		for row, x := range data.X {
			product, squaredNorm = product+x[0]*data.T[row][0], squaredNorm+x[0]*x[0]
		}
		slope := 6 / math.Sqrt(squaredNorm)
		for row, x := range data.X {
			data.T[row][0] += (slope - product/squaredNorm) * x[0]
		}
		truth := traintest.NewData(2, 200, 99, func(x []float64, _ float64) float64 { return slope * x[0] })
		signal := 6 / math.Sqrt(float64(rowCount))
		if rmse := truth.ComputeRMSE(fitData(t, data, train.Config{}).Ensemble); rmse > 0.7*signal {
			t.Errorf("%d rows: the RMSE against the true line is %.3g, and a constant's %.3g", rowCount, rmse, signal)
		}
	}
}

func TestLinearTargetIsExact(t *testing.T) {
	data := traintest.NewData(3, 200, 2, func(x []float64, _ float64) float64 { return 0.5 + x[0] - 2*x[2] })
	if result := fitData(t, data, train.Config{}); result.Nets[0].GetDepth() != 0 || data.ComputeRMSE(result.Ensemble) > 1e-12 {
		t.Errorf("got hidden layers %v and an RMSE of %g", result.Nets[0].Hidden, data.ComputeRMSE(result.Ensemble))
	}
}

func TestBaggedEnsembleRecoversTheFunctionUnderNoise(t *testing.T) {
	noisy := traintest.NewData(3, 500, 3, func(x []float64, noise float64) float64 { return traintest.ComputeSaddle(x, 0) + 0.2*noise })
	result := fitData(t, noisy, train.Config{Iterations: 30})
	if rmse := traintest.NewData(3, 500, 4, traintest.ComputeSaddle).ComputeRMSE(result.Ensemble); rmse > 0.1 || len(result.Nets) < split.PartitionCount {
		t.Errorf("%d networks have an RMSE of %g, under noise of 0.2", len(result.Nets), rmse)
	}
	var validated split.PartitionMask
	for _, fold := range result.FoldModels {
		if validated&fold.ValidationPartitions != 0 || !slices.Contains(result.Nets, fold.Nets[0]) {
			t.Errorf("the fold model of partitions %b overlaps another, or is not in the model", fold.ValidationPartitions)
		}
		validated |= fold.ValidationPartitions
	}
	if bits.OnesCount16(uint16(validated)) != split.PartitionCount {
		t.Errorf("only partitions %b were validated", validated)
	}
}

func TestPatternsThatLookLikeNoiseAreFound(t *testing.T) {
	for name, test := range map[string]struct {
		rowCount      int
		computeTarget func(float64) float64
		maxRMSE       float64
	}{
		"six periods of a sine": {600, func(x float64) float64 { return math.Sin(11 * x) }, 0.003},
		"ten exact rows":        {10, func(x float64) float64 { return x*x - 1 }, 0.01},
	} {
		newGrid := func(rowCount int) traintest.Data {
			data := traintest.NewData(1, rowCount, 1, func([]float64, float64) float64 { return 0 })
			for i := range rowCount {
				data.X[i][0] = 3.4*float64(i)/float64(rowCount-1) - 1.7
				data.T[i][0] = test.computeTarget(data.X[i][0])
			}
			return data
		}
		if rmse := newGrid(101).ComputeRMSE(fitData(t, newGrid(test.rowCount), train.Config{}).Ensemble); rmse > test.maxRMSE {
			t.Errorf("%s: the RMSE is %g, expected at most %g", name, rmse, test.maxRMSE)
		}
	}
}

func TestMaxWeightsLimitsTheWholeModel(t *testing.T) {
	data := traintest.NewData(3, 300, 5, traintest.ComputeSaddle)
	for maxWeights, maxRMSE := range map[int]float64{4: 0.6, 9: 0.6, 30: 0.15, 200: 0.05} {
		result, weightCount := fitData(t, data, train.Config{MaxWeights: maxWeights, Iterations: 30}), 0
		for _, net := range result.Nets {
			weightCount += net.CountWeights()
		}
		if rmse := data.ComputeRMSE(result.Ensemble); weightCount > maxWeights || rmse > maxRMSE {
			t.Errorf("a limit of %d gave %d weights and an RMSE of %g", maxWeights, weightCount, rmse)
		}
	}
}

func TestFixedDecayIsApplied(t *testing.T) {
	data := traintest.NewData(3, 100, 6, traintest.ComputeSaddle)
	computeRMSE := func(decay float64) float64 {
		return data.ComputeRMSE(fitData(t, data, train.Config{Hidden: []int{5}, Decay: &decay}).Ensemble)
	}
	if strong, weak := computeRMSE(10), computeRMSE(1e-6); strong < 0.3 || weak > 0.1 {
		t.Errorf("strong and weak decay gave RMSEs of %g and %g", strong, weak)
	}
}

func TestEffortScalesTheWork(t *testing.T) {
	data := traintest.NewData(3, 3000, 6, traintest.ComputeSaddle)
	var multiplies, rmses []float64
	for _, effort := range []float64{0.03, 0.3} {
		var total float64
		result := fitData(t, data, train.Config{Effort: effort, Progress: func(p train.Progress) { total = p.Multiplies }})
		multiplies, rmses = append(multiplies, total), append(rmses, data.ComputeRMSE(result.Ensemble))
	}
	if multiplies[1] < 3*multiplies[0] || rmses[1] > rmses[0] || rmses[0] > 0.1 {
		t.Errorf("efforts of 0.03 and 0.3 took %g multiplies for RMSEs of %g", multiplies, rmses)
	}
}

func TestPlainResultHasNoPenalty(t *testing.T) {
	data := traintest.NewData(3, 300, 7, traintest.ComputeSaddle)
	result := fitData(t, data, train.Config{Plain: true, Hidden: []int{6}, Iterations: 2})
	net := result.Nets[0]
	for _, g := range data.ComputeGradient(net)[net.CountHiddenWeights():] {
		if math.Abs(g) > 1e-7 {
			t.Fatalf("the output layer has a gradient of %g, expected 0", g)
		}
	}
	if last := result.History[1].Error; math.Abs(last/data.ComputeError(net)-1) > 1e-9 {
		t.Fatalf("the history ends at %g, but E is %g", last, data.ComputeError(net))
	}
}

func TestLookupTableIsInterpolated(t *testing.T) {
	data := traintest.NewData(2, 4, 8, traintest.ComputeSaddle)
	data.X, data.T = [][]float64{{-1, -1}, {-1, 1}, {1, -1}, {1, 1}}, [][]float64{{-1}, {1}, {1}, {-1}}
	problem := newProblem(data)
	problem.IsExhaustive = true
	result, err := Fit(t.Context(), problem, train.Config{Memory: 1 << 30})
	if err != nil || data.ComputeRMSE(result.Ensemble) > 1e-5 {
		t.Fatalf("XOR: %v, %+v", err, result)
	}
}

func TestInsufficientMemoryNamesAMethodThatFits(t *testing.T) {
	data := traintest.Data{Problem: &evaluatortest.Problem{Net: network.New(network.Shape{Inputs: 256, Outputs: 2})}}
	_, err := Fit(t.Context(), newProblem(data), train.Config{Method: "lm", Plain: true, Hidden: []int{25}, Memory: 256 << 20})
	for _, expected := range []string{"256-25-2", "256 MiB", "adapt-molf"} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("the error %v does not contain %q", err, expected)
		}
	}
}

// A family that the registry lacks takes part in the search with no other change.
func TestNewFamilyIsTrainedAndSelected(t *testing.T) {
	logistic := &Family{
		Name: "logistic", Complexity: Nonlinear, BudgetFraction: 0.05, IsApplicable: (*Profile).choosesShape,
		Propose: func(s State) ([]Candidate, error) {
			if len(s.Own) > 0 {
				return nil, nil
			}
			shape := s.BuildShape(encode.Clipped, []int{7})
			shape.Activation = network.Logistic
			return []Candidate{{Encoding: encode.Clipped, Shape: shape, Spec: train.FullBatch{Decay: 0.01}, Work: s.FamilyBudget}}, nil
		},
	}
	data := traintest.NewData(2, 300, 9, traintest.ComputeSaddle)
	result, err := train.RunSession(t.Context(), newProblem(data), train.Config{Memory: 1 << 30}, func(s *train.Session) (*train.Result, error) {
		return runSearch(s, []*Family{constantFamily, linearFamily, logistic})
	})
	if err != nil || result.Nets[0].Activation != network.Logistic || data.ComputeRMSE(result.Ensemble) > 0.05 {
		t.Fatalf("got %v, %+v", err, result)
	}
}

func TestRareJumpIsFittedToItsFullHeight(t *testing.T) {
	jump := func(x []float64) float64 {
		if x[0] > 2.5 {
			return 10
		}
		return 0
	}
	data := traintest.NewData(1, 3000, 9, func(x []float64, noise float64) float64 { return jump(x) + 0.005*noise })
	truth := traintest.NewData(1, 3, 99, func([]float64, float64) float64 { return 0 })
	for row, x := range []float64{0, 2.8, 3} {
		truth.X[row][0] = x
		truth.T[row][0] = jump(truth.X[row])
	}
	if rmse := truth.ComputeRMSE(fitData(t, data, train.Config{}).Ensemble); rmse > 0.2 {
		t.Errorf("the RMSE on both sides of a jump of 10 is %.3g, expected at most 0.2", rmse)
	}
}
