// Command shapes serves "bench/run shapes". It trains one network with each of
// cg, lbfgs and auto on a generated table, and prints their summaries as JSON.
package main

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"time"

	"github.com/molf-nn/molf"
	"github.com/molf-nn/molf/bench/internal/harness"
)

var (
	rowCount    = flag.Int("rows", 1000, "rows")
	inputCount  = flag.Int("inputs", 8, "inputs")
	hiddenUnits = flag.Int("hidden", 30, "hidden units")
	outputCount = flag.Int("outputs", 1, "outputs")
	noiseStdDev = flag.Float64("noise", 0.02, "standard deviation of the noise in each target")
	timeLimit   = flag.Duration("time", 4*time.Second, "training time of each method")
)

func main() {
	flag.Parse()
	dataset := harness.Must(generateDataset())
	summaries := map[string]*molf.Summary{}
	for _, method := range []string{"cg", "lbfgs", "auto"} {
		options := molf.Options{Method: method, Plain: true, Hidden: []int{*hiddenUnits}, Time: *timeLimit, Iterations: math.MaxInt32}
		_, summary, err := molf.Fit(context.Background(), dataset, options)
		harness.ExitOnError(err)
		summaries[method] = summary
	}
	harness.PrintJSON(summaries)
}

// generateDataset returns y = V·tanh(W·x + b) + noise, for a teacher network of hiddenUnits/3 units.
func generateDataset() (molf.Dataset, error) {
	random := rand.New(rand.NewPCG(1, 1))
	sampleMatrix := func(rowCount, columnCount int, stdDev float64) [][]float64 {
		matrix := make([][]float64, rowCount)
		for i := range matrix {
			for range columnCount {
				matrix[i] = append(matrix[i], stdDev*random.NormFloat64())
			}
		}
		return matrix
	}
	teacherUnits := *hiddenUnits / 3
	inputWeights := sampleMatrix(teacherUnits, *inputCount, 1.5/math.Sqrt(float64(*inputCount)))
	outputWeights := sampleMatrix(teacherUnits, *outputCount, 1/math.Sqrt(float64(teacherUnits)))
	x, y := sampleMatrix(*rowCount, *inputCount, 1), sampleMatrix(*rowCount, *outputCount, *noiseStdDev)
	biases := sampleMatrix(1, teacherUnits, 0.5)[0]
	for row := range x {
		for unit, preactivation := range biases {
			for input, value := range x[row] {
				preactivation += inputWeights[unit][input] * value
			}
			for output := range y[row] {
				y[row][output] += outputWeights[unit][output] * math.Tanh(preactivation)
			}
		}
	}
	return molf.FromRows(x, y)
}
